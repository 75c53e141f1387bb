import type { V1Job } from '@kubernetes/client-node';
import { formatDuration } from '../model/duration.js';
import { containerOf, error, type Finding } from '../model/findings.js';
import type { ContainerStatus, KubeObject, Pod, Wire } from '../model/kubernetes.js';
import { describeCommand, type Evidence, eventsOf } from './diagnosis/evidence.js';
import { diagnoseLonePod } from './diagnosis/index.js';
import { hasEnded, statusesOf } from './scaling/readiness.js';

export type Job = KubeObject & Pick<Wire<V1Job>, 'spec' | 'status'>;

/** The key of the stage that started a Job. */
export const STARTED_FOR = 'apply.rollward/key';

export function isStartedFor(job: Job, key: string): boolean {
  return job.metadata.annotations?.[STARTED_FOR] === key;
}

export function endOf({ status }: Job): { type: string; reason?: string; message?: string } | undefined {
  return status?.conditions?.find(({ type, status }) => ['Complete', 'Failed'].includes(type) && status === 'True');
}

export function jobIsBusy(job: Job): Finding {
  const remedy = `Try again when it has finished. See it with: ${describeCommand(job)}`;
  return error('Busy', `Job ${job.metadata.name} from an earlier run has not finished.`, remedy);
}

/** A Job may run as long as it likes. The deadline is for the time in which none of its pods does. */
export function isWorking(pods: Pod[]): boolean {
  const isHeld = ({ state }: ContainerStatus): boolean =>
    state?.waiting !== undefined && state.waiting.reason !== 'PodInitializing';
  // A sidecar that runs beside a container that cannot is no work.
  return pods
    .map(statusesOf)
    .some((statuses) => statuses.some(({ state }) => state?.running) && !statuses.some(isHeld));
}

/** Never quotes a container's message, which may be the end of its log. */
export function explainFailure(job: Job, pods: Pod[]): Finding {
  const { name, namespace = '' } = job.metadata;
  const { reason = 'unknown', message = '' } = endOf(job) ?? {};
  const [exit] = pods
    .flatMap((pod) =>
      statusesOf(pod).flatMap(({ name: container, state, lastState }) => {
        const end = state?.terminated ?? lastState?.terminated;
        return end?.exitCode ? [{ pod: pod.metadata.name, container, end, ref: containerOf(pod, container) }] : [];
      }),
    )
    .sort((a, b) => (b.end.finishedAt ?? '').localeCompare(a.end.finishedAt ?? ''));
  const evidence = [`${reason}: ${message}`];
  if (!exit)
    return error('JobFailed', `Job ${name} failed: ${reason}.`, `See why with: ${describeCommand(job)}`, evidence);
  const finding = error(
    'JobFailed',
    `Job ${name} failed: container ${exit.container} of pod ${exit.pod} exited with code ${exit.end.exitCode}.`,
    `While the pod exists, read all its output with: kubectl logs ${exit.pod} -n ${namespace} -c ${exit.container}`,
    [...evidence, `reason ${exit.end.reason ?? 'unknown'}`],
  );
  return { ...finding, container: exit.ref };
}

/** Why no pod of the Job is running, and whether waiting is in vain. */
export function explainIdleness(
  job: Job,
  pods: Pod[],
  gathered: Evidence,
  now: number,
): { finding: Finding; final: boolean } {
  const pod = pods.find((each) => !hasEnded(each));
  if (pod) {
    const { finding, final } = diagnoseLonePod(pod, gathered, now);
    // How often a container may fail is for the Job's backoffLimit to say.
    const hasRun = statusesOf(pod).some(({ state, restartCount }) => restartCount > 0 || state?.terminated?.exitCode);
    return { finding, final: final && !hasRun };
  }
  const [refusal] = eventsOf(gathered, job, 'FailedCreate');
  const why = job.spec?.suspend
    ? 'It is suspended.'
    : refusal
      ? 'The API server refuses its pods.'
      : 'It has no pod to run.';
  const evidence = refusal?.message ? [refusal.message] : [];
  return { finding: error('JobFailed', why, `See why with: ${describeCommand(job)}`, evidence), final: false };
}

export function didNotStart(job: Job, cause: Finding, afterMs?: number): Finding {
  const what = afterMs === undefined ? 'cannot start' : `had no running pod for ${formatDuration(afterMs)}`;
  return { ...cause, message: `Job ${job.metadata.name} ${what}, and is stopped. ${cause.message}` };
}
