import type { KubeApi } from '../../kubernetes/api.js';
import { unless } from '../../kubernetes/api-error.js';
import { type Finding, findingsOf } from '../../model/findings.js';
import type { Deployment, PodTemplate } from '../../model/kubernetes.js';
import { checkGoingBack } from '../../scheduler/going-back.js';
import { type LiveSetup, readSetup } from '../../scheduler/live/setup.js';
import type { TimedRequest } from '../../workloads/driver.js';
import { driverFor } from '../../workloads/index.js';

/**
 * The warning of a full stop, if a revision is a scheduler that shares no leader lock with the live one. It is judged
 * from the two templates, so it does not matter what made the upgrade.
 */
export async function fullStopTo(
  api: KubeApi,
  { namespace, target }: TimedRequest,
  revision: string,
): Promise<Finding | undefined> {
  const live = target.kind === 'Deployment' && (await api.get<Deployment>('Deployment', namespace, target.name));
  if (!live) return undefined;
  const revisions = await driverFor(target).history?.revisions(api, namespace, target.name);
  // What cannot be read as a scheduler's setup belongs to some other program.
  const setupOf = async ({ spec }: PodTemplate = {}): Promise<LiveSetup | undefined> =>
    spec && unless([403], readSetup(api, namespace, spec)).catch((thrown: unknown) => void findingsOf(thrown));
  const from = await setupOf(live.spec.template);
  const to = await setupOf(revisions?.find(({ controller }) => controller === revision)?.template);
  return from && to && !from.unreadable && !to.unreadable ? checkGoingBack(from, to) : undefined;
}
