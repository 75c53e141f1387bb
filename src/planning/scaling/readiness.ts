import type { ContainerStatus, Pod } from '../../model/kubernetes.js';
import type { SideCount } from '../../model/plan.js';

export interface ReadinessRule {
  minReadySeconds: number;
  settleMs: number;
}

/** The old side counts as its controller counts, because that decides which pods a scale-down removes. */
export const AS_REPORTED = 'as-reported';

/** A crashing app without a probe is Ready on every start, so a pod that has restarted must prove itself. */
const RUN_AFTER_RESTART_MS = 10_000;
/** The API cuts timestamps to whole seconds. */
const TIMESTAMP_PRECISION_MS = 1000;

export function isTerminating(pod: Pod): boolean {
  return pod.metadata.deletionTimestamp !== undefined;
}

export function hasEnded(pod: Pod): boolean {
  return pod.status?.phase === 'Succeeded' || pod.status?.phase === 'Failed';
}

export function isActive(pod: Pod): boolean {
  return !isTerminating(pod) && !hasEnded(pod);
}

/** A terminating pod stays Ready while it shuts down, but has already left its Services. */
export function isReady(pod: Pod): boolean {
  return isActive(pod) && readyCondition(pod)?.status === 'True';
}

export function statusesOf(pod: Pod): ContainerStatus[] {
  return [...(pod.status?.initContainerStatuses ?? []), ...(pod.status?.containerStatuses ?? [])];
}

export function readyCondition(pod: Pod): { status: string; lastTransitionTime?: string } | undefined {
  return pod.status?.conditions?.find(({ type }) => type === 'Ready');
}

/** The least time for which every container is known to have run. Init containers that finished do not count. */
export function runningFor(statuses: ContainerStatus[], now: number): number {
  const starts = statuses.flatMap(({ state }) =>
    state?.running?.startedAt ? [Date.parse(state.running.startedAt)] : [],
  );
  return now - Math.max(...starts) - TIMESTAMP_PRECISION_MS;
}

function isProven(pod: Pod, { minReadySeconds }: ReadinessRule, now: number): boolean {
  const readyFor = now - Date.parse(readyCondition(pod)?.lastTransitionTime ?? '');
  if (minReadySeconds > 0 && !(readyFor >= minReadySeconds * 1000)) return false;
  const restarted = statusesOf(pod).filter(({ restartCount }) => restartCount > 0);
  return runningFor(restarted, now) >= RUN_AFTER_RESTART_MS;
}

function hasSettled(pod: Pod, settleMs: number, now: number): boolean {
  const statuses = pod.status?.containerStatuses ?? [];
  return statuses.length > 0 && statuses.every(({ state }) => state?.running) && runningFor(statuses, now) >= settleMs;
}

export function readyPods(pods: Pod[], rule: ReadinessRule | typeof AS_REPORTED, now: number): Pod[] {
  const ready = pods.filter(isReady);
  if (rule === AS_REPORTED) return ready;
  if (rule.settleMs > 0 && !pods.some((pod) => isActive(pod) && hasSettled(pod, rule.settleMs, now))) return [];
  return ready.filter((pod) => isProven(pod, rule, now));
}

/** The longest that a Ready pod can take to count as ready. That time is not held against the deadline. */
export function longestProbation({ minReadySeconds, settleMs }: ReadinessRule): number {
  return Math.max(settleMs, minReadySeconds * 1000) + TIMESTAMP_PRECISION_MS;
}

export function countSide(spec: number, pods: Pod[], rule: ReadinessRule | typeof AS_REPORTED, now: number): SideCount {
  return {
    spec,
    // Pods above `spec` are about to be deleted.
    ready: Math.min(spec, readyPods(pods, rule, now).length),
    pods: pods.filter((pod) => !hasEnded(pod)).length,
  };
}
