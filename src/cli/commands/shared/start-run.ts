import type { Client } from '@temporalio/client';
import { RunReader } from '../../../client/shared/run-reader.js';
import { placeOf } from '../../../client/shared/wording.js';
import type { Work } from '../../../client/shared/work.js';
import { type Launched, launch, StartInDoubt } from '../../../client/start.js';
import { type Finding, invalidInput } from '../../../model/findings.js';
import { EXIT, exitCode } from '../../../model/result.js';
import { connect } from '../../../temporal/connection.js';
import { type ClientOptions, durationFlag, type FollowOptions } from '../../options.js';
import { interruption } from '../../signals.js';
import type { Output } from '../../views/output.js';
import { type Following, showProgress } from '../../views/progress.js';
import { printStatus } from '../../views/status.js';

export interface LaunchOptions extends ClientOptions, FollowOptions {
  id?: string;
  again?: boolean;
}

const ANNOUNCEMENTS = {
  started: 'Started workflow',
  attached: 'The same request is already running. Attached to workflow',
  recorded: 'This id has run before; --again runs it anew. Showing the recorded result of workflow',
};

export function checkLaunchOptions({ id, again, waitTimeout }: LaunchOptions): void {
  durationFlag('--wait-timeout', waitTimeout);
  if (id !== undefined && (id === '' || id.length > 255))
    throw invalidInput('--id is not valid.', 'Give 1 to 255 characters.');
  if (again && id === undefined)
    throw invalidInput('--again has no meaning without --id.', 'Leave it out: every start runs anew.');
}

/** `findings` are the command's own, from reading its files. */
export async function startAndFollow(
  options: LaunchOptions,
  output: Output,
  work: Work,
  findings: Finding[] = [],
): Promise<number> {
  output.subject = { type: work.type, cluster: options.cluster, namespace: work.namespace, target: work.target };
  const client = await connect(options);
  const following = { interrupted: interruption(), timeoutMs: durationFlag('--wait-timeout', options.waitTimeout) };
  return followRun(await startRun(client, options, output, work, findings), options, output, following);
}

interface Started extends Pick<Launched, 'how'> {
  reader: RunReader;
}

export async function startRun(
  client: Client,
  options: LaunchOptions,
  output: Output,
  work: Work,
  findings: Finding[],
): Promise<Started> {
  const { cluster, id, again } = options;
  const { type, namespace, target } = work;
  output.subject = { type, cluster, namespace, target };
  output.say(`Cluster ${placeOf(cluster, namespace)}, ${work.title}`);
  output.keep(findings);
  const run = await launch(client, { ...work, cluster, id, again }).catch((thrown: unknown) => {
    if (thrown instanceof StartInDoubt) output.subject = { ...output.subject, id: thrown.workflowId };
    throw thrown;
  });
  output.subject = { ...output.subject, id: run.workflowId, runId: run.runId };
  output.say(`${ANNOUNCEMENTS[run.how]} ${run.workflowId}`);
  return { how: run.how, reader: new RunReader(client, run) };
}

export async function followRun(
  { how, reader }: Started,
  options: LaunchOptions,
  output: Output,
  following: Following,
): Promise<number> {
  if (!options.detach || how === 'recorded') return showProgress(reader, output, following);

  // Even with --detach, wait the moment that it takes to learn whether the request was refused.
  const status = await reader.readWhen(
    ({ outcome, journal, attachedTo, message }) =>
      Boolean(outcome ?? attachedTo) || journal.length > 0 || message.startsWith('Waiting for'),
  );
  printStatus(output, status);
  return status.outcome ? exitCode(status) : EXIT.ok;
}
