import { formatDuration } from '../../model/duration.js';
import { DEFAULT_JOB_TIMEOUT_MS, HOOK_CONTAINER, type Hook, hookExit } from '../../model/hooks.js';
import type { Pod } from '../../model/kubernetes.js';
import type { Evidence } from '../diagnosis/evidence.js';
import { diagnoseLonePod } from '../diagnosis/index.js';
import type { HookClock } from '../hooks.js';
import { isTerminating } from '../scaling/readiness.js';
import { conclusive, inconclusive, type Reading } from './reading.js';

/** `undefined` while the pod has more to do. */
export function judgeJob(pod: Pod, job: Hook, clock: HookClock, gathered: Evidence): Reading | undefined {
  const { name, namespace = '' } = pod.metadata;
  const { timeout = DEFAULT_JOB_TIMEOUT_MS } = job;
  const exitCode = hookExit(pod)?.exitCode;
  // A command that is told to stop may exit with any code, 0 included.
  if (wasDisrupted(pod))
    return inconclusive(`Pod ${name} was stopped from outside: ${pod.status?.reason ?? 'it was deleted or evicted'}.`);
  if (exitCode === 0) return conclusive(true, 0, `Pod ${name} exited with code 0.`);
  if (exitCode !== undefined) {
    const logs = `kubectl logs ${name} -n ${namespace} -c ${HOOK_CONTAINER}`;
    return conclusive(false, exitCode, `Pod ${name} exited with code ${exitCode}; see ${logs}.`);
  }
  if (pod.status?.phase === 'Failed')
    return inconclusive(`Pod ${name} ended before its command did: ${pod.status.reason ?? 'no reason is given'}.`);
  if (pod.status?.phase !== 'Running') return judgeUnstarted(pod, job, clock, gathered);

  const startedAt = pod.status.containerStatuses?.find((status) => status.name === HOOK_CONTAINER)?.state?.running
    ?.startedAt;
  if (clock.elapsedMs <= timeout) return undefined;
  // The timeout counts from the pod's creation, and a slow start is not the new version's fault.
  const ranMs = startedAt ? clock.now - Date.parse(startedAt) : 0;
  return ranMs < timeout / 2
    ? inconclusive(`Pod ${name} spent most of its timeout of ${formatDuration(timeout)} in starting.`)
    : conclusive(false, null, `Pod ${name} was still running after ${formatDuration(timeout)}, and was stopped.`);
}

function wasDisrupted(pod: Pod): boolean {
  const { reason = '', conditions = [] } = pod.status ?? {};
  return (
    isTerminating(pod) ||
    ['Evicted', 'Preempting', 'Terminated', 'Shutdown', 'NodeShutdown', 'NodeLost'].includes(reason) ||
    conditions.some(({ type, status }) => type === 'DisruptionTarget' && status === 'True')
  );
}

function judgeUnstarted(pod: Pod, job: Hook, clock: HookClock, gathered: Evidence): Reading | undefined {
  const { finding, final } = diagnoseLonePod(pod, gathered, clock.now);
  const limitMs = Math.min(job.timeout ?? DEFAULT_JOB_TIMEOUT_MS, clock.progressDeadlineMs);
  if (!final && clock.elapsedMs <= limitMs) return undefined;
  const message = `The job did not start${final ? '' : ` in ${formatDuration(limitMs)}`}. ${finding.message}`;
  // What is missing may be what the check's own env refers to.
  const fromTemplate = finding.code === 'ImagePull' || !job.env?.some(({ valueFrom }) => valueFrom);
  return final && fromTemplate ? conclusive(false, null, message) : inconclusive(message);
}
