// Which pods a controller has to lose before a smaller size stops nothing but stand-ins.
import type { Pod } from '../../model/kubernetes.js';
import { isReady, readyCondition } from '../scaling/readiness.js';

const DELETION_COST = 'controller.kubernetes.io/pod-deletion-cost';

/** As a controller would choose: those with no node, the unready, the cheapest, and those ready for the shortest time. */
function firstToGo(a: Pod, b: Pod): number {
  const progress = (pod: Pod): number => (isReady(pod) ? 2 : pod.spec?.nodeName ? 1 : 0);
  const cost = ({ metadata }: Pod): number => Number(metadata.annotations?.[DELETION_COST] ?? 0);
  const since = (pod: Pod): string => readyCondition(pod)?.lastTransitionTime ?? '';
  return progress(a) - progress(b) || cost(a) - cost(b) || since(b).localeCompare(since(a));
}

export function surplusOf(pods: Pod[], replicas: number): Pod[] {
  return [...pods].sort(firstToGo).slice(0, Math.max(0, pods.length - replicas));
}
