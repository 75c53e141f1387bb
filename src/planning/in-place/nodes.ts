import { error, type Finding } from '../../model/findings.js';
import type { DaemonSet } from '../../model/in-place.js';
import type { Pod } from '../../model/kubernetes.js';
import { hasEnded } from '../readiness.js';
import { type IsNew, type Lineup, unreadyFirst } from './lineup.js';

function nodesOf(pods: Pod[]): Set<string> {
  return new Set(pods.flatMap(({ spec }) => spec?.nodeName ?? []));
}

/** When a kubelet falls silent, the node controller turns Ready off, and leaves the rest of the status as it was. */
function isOnSilentNode(set: DaemonSet, { status }: Pod): boolean {
  const condition = (type: string): string | undefined =>
    status?.conditions?.find((candidate) => candidate.type === type)?.status;
  const gated = (set.spec.template.spec?.readinessGates ?? []).length > 0;
  return !gated && condition('Ready') === 'False' && condition('ContainersReady') === 'True';
}

/** A node that is down is no place: its pod could neither stop nor start. */
export function lineUpNodes(set: DaemonSet, pods: Pod[], isNew: IsNew, downNodes: string[]): Lineup {
  const isStranded = (pod: Pod): boolean => downNodes.includes(pod.spec?.nodeName ?? '') || isOnSilentNode(set, pod);
  const reachable = pods.filter((pod) => !isStranded(pod));
  const oldPods = reachable.filter((pod) => !isNew(pod));
  const queue = unreadyFirst(
    oldPods.toSorted((a, b) => (a.spec?.nodeName ?? '').localeCompare(b.spec?.nodeName ?? '')),
  );
  // A pod stays on a node that has been tainted since, which the controller counts as misscheduled.
  const { desiredNumberScheduled = 0, numberMisscheduled = 0 } = set.status ?? {};
  const places = desiredNumberScheduled + numberMisscheduled - nodesOf(pods.filter(isStranded)).size;
  return {
    places: Math.max(places, queue.length),
    queue,
    oldPods,
    newPods: reachable.filter(isNew),
    blocked: uncounted(set, pods),
  };
}

/** The pod of a node that has left looks ready until it is collected, and must not be counted on. */
function uncounted({ metadata, status }: DaemonSet, pods: Pod[]): Finding | undefined {
  const counted = (status?.currentNumberScheduled ?? 0) + (status?.numberMisscheduled ?? 0);
  if (nodesOf(pods.filter((pod) => !hasEnded(pod))).size <= counted) return undefined;
  return error(
    'NotReady',
    `daemonset/${metadata.name} has pods on nodes that its controller does not count: they have just joined, or left.`,
    `Compare kubectl get nodes with: kubectl get pods -o wide -n ${metadata.namespace ?? ''}`,
  );
}
