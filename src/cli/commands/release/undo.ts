import { releaseWork } from '../../../client/shared/work.js';
import { readReleaseRequest } from '../../../manifests/release-request.js';
import { invalidInput } from '../../../model/findings.js';
import { omit } from '../../../model/json.js';
import { gatherInput, type InputOptions } from '../../files/input.js';
import { type ReleaseOptions, releaseFields } from '../../files/release-spec.js';
import type { Output } from '../../views/output.js';
import { type EmbeddedOptions, withServers } from '../shared/embedded.js';
import { type LaunchOptions, startAndFollow } from '../shared/start-run.js';

const OF_THE_RELEASE = [
  'namespace',
  'toRevision',
  'onFailure',
  'onConflict',
  'force',
  'verifyFor',
  'actor',
  'reason',
  'labels',
];

/** The worker finds the revision in the cluster, so this needs no kubeconfig. A rollout's flags hold for every workload. */
export async function undoRelease(
  options: LaunchOptions & InputOptions & EmbeddedOptions,
  output: Output,
  name: string,
): Promise<number> {
  output.subject = { type: 'release' };
  const own = (['dryRun', 'replicas'] as const).find((flag) => options[flag] !== undefined);
  if (own) throw invalidInput(`--${own === 'dryRun' ? 'dry-run' : own} does not apply to a release.`, 'Leave it out.');
  const { fields } = await releaseFields(options as ReleaseOptions, name);
  const flags = omit(await gatherInput({ ...options, spec: undefined }, undefined), ...OF_THE_RELEASE);
  const input = {
    ...fields,
    defaults: { ...(fields.defaults as object), ...flags },
    toRevision: options.toRevision ?? 0,
  };
  const work = releaseWork(input, readReleaseRequest(input).request);
  return withServers(options, output, (served) => startAndFollow(served, output, work));
}
