import type { Finding } from '../../model/findings.js';
import { containersOf, type Pod, type PodTemplate } from '../../model/kubernetes.js';
import { count } from '../../model/wording.js';
import type { Evidence } from '../diagnosis/evidence.js';
import { troubledPods } from '../diagnosis/index.js';
import { type Observation, sizesOf } from './observation.js';
import { isActive, isReady, type ReadinessRule, readyCondition, runningFor, statusesOf } from './readiness.js';

const LEAST_DEFAULT_MS = 15_000;
const MOST_DEFAULT_MS = 300_000;

/** Long enough for a liveness probe that fails from the start to have restarted its container. */
export function defaultVerifyFor(template: PodTemplate): number {
  const untilKilled = containersOf(template).flatMap(({ livenessProbe }) => {
    if (!livenessProbe) return [];
    const { initialDelaySeconds = 0, failureThreshold = 3, periodSeconds = 10 } = livenessProbe;
    return (initialDelaySeconds + (failureThreshold + 1) * periodSeconds) * 1000;
  });
  return Math.min(MOST_DEFAULT_MS, Math.max(LEAST_DEFAULT_MS, ...untilKilled));
}

/** How much longer the oldest pod must run. A restart begins its time again. Pods of the same second all count. */
export function timeToVerify(pods: Pod[], verifyForMs: number, now: number): number {
  const active = pods.filter(isActive);
  const [first] = active.map(({ metadata }) => metadata.creationTimestamp).sort();
  const oldest = active.filter(({ metadata }) => metadata.creationTimestamp === first);
  return Math.max(0, verifyForMs - runningFor(oldest.flatMap(statusesOf), now));
}

/** Whether a pod is down after a run in which it counted as ready. One that never was has no later transition. */
function hasRelapsed(pod: Pod, { settleMs, minReadySeconds }: ReadinessRule): boolean {
  if (isReady(pod)) return false;
  const unreadySince = Date.parse(readyCondition(pod)?.lastTransitionTime ?? '');
  return statusesOf(pod).some(({ state, lastState, ready }) => {
    const exit = state?.terminated ?? lastState?.terminated;
    const readyForMs = unreadySince - Date.parse(exit?.startedAt ?? '');
    return !ready && readyForMs > 0 && readyForMs >= Math.max(settleMs, minReadySeconds * 1000);
  });
}

/**
 * Old pods were stopped on the word of new ones. If those then restart and leave the workload below its floor, waiting
 * for a crash loop to show would only make the outage longer.
 */
export function diagnoseRelapse(
  observation: Observation,
  { floor, settleMs }: { floor: number; settleMs: number },
  gathered: Evidence,
  now: number,
): Finding | undefined {
  const ready = observation.new?.pods.filter(isReady).length ?? 0;
  if (observation.old.length === 0 || sizesOf(observation).old + ready >= floor) return undefined;
  const rule = { settleMs, minReadySeconds: observation.minReadySeconds };
  const finding = troubledPods(observation, gathered, now).find(({ pod }) => hasRelapsed(pod, rule))?.cause.finding;
  const fall = `It had been ready, and the workload is now below its floor of ${count(floor, 'ready pod')}.`;
  return finding && { ...finding, message: `${finding.message} ${fall}` };
}
