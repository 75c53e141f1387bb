// An application that is installed whole starts in no order, and its pods may exit until what they need is there.
import type { Pod } from '../../model/kubernetes.js';
import { hasEnded, isTerminating, statusesOf } from '../scaling/readiness.js';

const timeOf = (text: string | undefined): number => Date.parse(text ?? '') || 0;

/** When each of its containers that keeps failing last started. */
function failedStarts(pod: Pod): number[] {
  return statusesOf(pod).flatMap(({ ready, state, lastState }) => {
    const exit = state?.terminated ?? lastState?.terminated;
    return !ready && exit?.exitCode ? timeOf(state?.running?.startedAt ?? exit.startedAt) : [];
  });
}

/** When it began to serve, or as a Job's pod, finished. */
function arrivalOf(pod: Pod): number | undefined {
  const ready = pod.status?.conditions?.find(({ type }) => type === 'Ready');
  const isTask = ['Never', 'OnFailure'].includes(pod.spec?.restartPolicy ?? '');
  const hasArrived = isTask ? pod.status?.phase === 'Succeeded' : ready?.status === 'True';
  return hasArrived ? timeOf(ready?.lastTransitionTime) : undefined;
}

/**
 * Whether a crash loop among `own` may end by itself: another pod that was created `since` is still starting, or some
 * failing pod has not been tried since the last of them arrived.
 */
export function mayBeWaitingForOthers(own: Pod[], all: Pod[], since: number): boolean {
  const uids = new Set(own.map(({ metadata }) => metadata.uid));
  const others = all.filter(
    (pod) => !uids.has(pod.metadata.uid) && !isTerminating(pod) && timeOf(pod.metadata.creationTimestamp) >= since,
  );
  const toCome = others.filter((pod) => arrivalOf(pod) === undefined && !hasEnded(pod));
  if (toCome.some((pod) => failedStarts(pod).length === 0)) return true;
  const latest = Math.max(0, ...others.flatMap((pod) => arrivalOf(pod) ?? []));
  return [...own, ...toCome].flatMap(failedStarts).some((start) => start <= latest);
}
