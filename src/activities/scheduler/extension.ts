import type { KubeApi } from '../../kubernetes/api.js';
import { unless } from '../../kubernetes/api-error.js';
import { halfWayThrough } from '../../lock/interruptions.js';
import { type Finding, findingsOf, warning } from '../../model/findings.js';
import type { Deployment, PodTemplate, Workload } from '../../model/kubernetes.js';
import { checkGoingBack } from '../../scheduler/going-back.js';
import { type LiveSetup, readSetup } from '../../scheduler/live/setup.js';
import { maskKeys } from '../../scheduler/upgrade-rules.js';
import { replicaSetsOf } from '../../workloads/deployment/observe.js';
import type { TimedRequest } from '../../workloads/driver.js';
import { driverFor } from '../../workloads/index.js';
import type { Extension } from '../rollout/extension.js';
import { preflightUpgrade } from './plan.js';

/** Turns an upgrade into an edit of the scheduler's container. Going back across one is a full stop if the upgrade was. */
export const schedulerRollout: Extension = {
  async resolve({ api, request, resolution, lock, isResumed }) {
    // The live template would not be the one to convert.
    if (request.scheduler && lock && !isResumed) throw halfWayThrough(request, 'another change', 'a scheduler upgrade');
    const findings: Finding[] = [];
    let { scheduler } = resolution;
    if (request.scheduler && !scheduler) {
      const { edit, report, file, findings: found } = await preflightUpgrade(api, request, request.scheduler);
      scheduler = { edit, report: request.dryRun ? { ...report, file: maskKeys(file) } : report };
      findings.push(...found);
    }
    const { revision } = resolution;
    const twoLeaders = revision !== undefined && !isResumed ? await fullStopTo(api, request, revision) : undefined;
    if (twoLeaders) findings.push(twoLeaders);
    const fullStop = twoLeaders
      ? true
      : (request.errand?.fullStop ?? resolution.fullStop ?? scheduler?.report.fullStop);
    return { resolution: { scheduler, fullStop }, findings };
  },

  // The upgrade writes the ConfigMap before any pod needs it.
  amendRequest: (_, { provided = [] }, { scheduler }) =>
    Promise.resolve(
      scheduler
        ? { containerEdit: scheduler.edit, provided: [...provided, `ConfigMap/${scheduler.edit.configMap}`] }
        : {},
    ),

  report: ({ scheduler }) => ({ scheduler: scheduler?.report }),

  /** The workload may go on to use the ConfigMap. */
  async keeps(fence, made) {
    if (made.kind !== 'ConfigMap') return false;
    const mounts = ({ spec }: Workload): boolean =>
      spec.template.spec?.volumes?.some(({ configMap }) => configMap?.name === made.name) ?? false;
    const deployment = await fence.live.get<Deployment>('Deployment', fence.ref.target.name);
    const users = deployment ? (await replicaSetsOf(fence.live, deployment)).filter(mounts) : [];
    if ((deployment && mounts(deployment)) || users.some(({ spec }) => spec.replicas > 0)) return true;
    // Left in the history, such a revision would be where `kubectl rollout undo` goes, and its pods could not start.
    for (const { metadata } of users) await fence.deleteIfEmpty('ReplicaSet', metadata.name);
    return false;
  },

  skippedByRecover({ resolution }) {
    const remedy = 'Check its weights with rollward scheduler inspect, and that it binds pods.';
    const message = 'recover rolls the pods of a scheduler, but does not verify it.';
    return resolution.scheduler ? [warning('Unverified', message, remedy)] : [];
  },
};

/**
 * The warning of a full stop, if a revision is a scheduler that shares no leader lock with the live one. It is judged
 * from the two templates, so it does not matter what made the upgrade.
 */
async function fullStopTo(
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
