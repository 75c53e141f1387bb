import { error, type Finding, warning } from '../../model/findings.js';
import type { DaemonSet } from '../../model/in-place.js';
import { isSetAside, type Pod } from '../../model/kubernetes.js';
import { count } from '../../model/wording.js';
import { hasEnded, isActive } from '../scaling/readiness.js';
import { type IsNew, type Lineup, unreadyFirst } from './lineup.js';

const MOST_NAMED = 10;

/** The controller ties a pod to its node by an affinity, and leaves the rest to the scheduler. */
export function nodeOf({ spec }: Pod): string | undefined {
  const [term] = spec?.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms ?? [];
  return spec?.nodeName ?? term?.matchFields?.find(({ key }) => key === 'metadata.name')?.values?.[0];
}

/** The old pods whose nodes have not had their turn, in the order in which they get it. */
export function queueOf(oldPods: Pod[]): Pod[] {
  const waiting = oldPods.filter((pod) => !isSetAside(pod));
  return unreadyFirst(waiting.sort((a, b) => (a.spec?.nodeName ?? '').localeCompare(b.spec?.nodeName ?? '')));
}

function nodesOf(pods: Pod[]): Set<string> {
  return new Set(pods.flatMap(({ spec }) => spec?.nodeName ?? []));
}

/** When a kubelet falls silent, the node controller turns Ready off, and leaves the rest of the status as it was. */
function isOnSilentNode({ status }: Pod): boolean {
  const [pod, containers] = ['Ready', 'ContainersReady'].map((name) =>
    status?.conditions?.find(({ type }) => type === name),
  );
  return pod?.status === 'False' && containers?.status === 'True' && pod.reason !== 'ReadinessGatesNotReady';
}

export function silentNodes(pods: Pod[]): string[] {
  return [...nodesOf(pods.filter(isOnSilentNode))];
}

/**
 * A node that is down is no place: its pod could neither stop nor start. One that goes down under the new version
 * still counts, as unready, because that version may be what took it down.
 */
export function lineUpNodes(set: DaemonSet, pods: Pod[], isNew: IsNew, downNodes: string[]): Lineup {
  const controlled = pods.filter((pod) => !isSetAside(pod));
  // In the rollback of a surge, it may be the earlier pod beside it that shows the silence.
  const behind = nodesOf(controlled.filter((pod) => !isNew(pod)));
  const lost = silentNodes(pods).filter((node) => behind.has(node) && !downNodes.includes(node));
  const leftOut = new Set([...downNodes, ...lost]);
  const isStranded = (pod: Pod): boolean => leftOut.has(pod.spec?.nodeName ?? '');
  const reachable = pods.filter((pod) => !isStranded(pod));
  const oldPods = reachable.filter((pod) => !isNew(pod));
  const queue = queueOf(oldPods);
  // A pod stays on a node that has been tainted since, which the controller counts as misscheduled.
  const { desiredNumberScheduled = 0, numberMisscheduled = 0 } = set.status ?? {};
  const places = desiredNumberScheduled + numberMisscheduled - nodesOf(pods.filter(isStranded)).size;
  return {
    places: Math.max(places, queue.length),
    queue,
    setAside: oldPods.filter((pod) => isActive(pod) && isSetAside(pod)),
    oldPods,
    newPods: reachable.filter(isNew),
    blocked: uncounted(set, controlled),
    remarks: lost.length > 0 ? [leftOutNodes(lost)] : [],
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

export function describeDownNodes(nodes: string[]): string {
  const more = nodes.length > MOST_NAMED ? ` and ${nodes.length - MOST_NAMED} more` : '';
  return `${count(nodes.length, 'node')} ${nodes.length === 1 ? 'is' : 'are'} down: ${nodes.slice(0, MOST_NAMED).join(', ')}${more}.`;
}

export function leftOutNodes(nodes: string[]): Finding {
  const remedy = "When a node returns, the DaemonSet's own updateStrategy decides when its pod is replaced.";
  return warning('NodeDown', `${describeDownNodes(nodes)} The rollout leaves the pods there as they are.`, remedy);
}
