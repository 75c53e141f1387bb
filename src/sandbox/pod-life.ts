import type { Pod } from '../model/kubernetes.js';
import { behaviourOf, READY_ANNOTATION } from './behaviour.js';
import { containerAt, timestamp } from './container-life.js';

type PodStatus = NonNullable<Pod['status']>;

/** The status that a kubelet would write at `now`, and when that next changes. */
export function podAt(pod: Pod, born: number, now: number): { status: PodStatus; until: number } {
  const restarts = pod.spec?.restartPolicy !== 'Never';
  const moments = (pod.spec?.containers ?? []).map((container) => containerAt(container, born, now, restarts));
  const vetoed = pod.metadata.annotations?.[READY_ANNOTATION] === 'false';
  const containerStatuses = moments.map(({ status }) => ({ ...status, ready: status.ready && !vetoed }));
  const ready = containerStatuses.every((status) => status.ready);
  const started = containerStatuses.every(({ imageID }) => imageID !== '');
  const exits = containerStatuses.map(({ state }) => state?.terminated);
  const ended = !restarts && exits.every(Boolean);

  const condition = (type: string, holds: boolean): NonNullable<PodStatus['conditions']>[number] => {
    const status = holds ? 'True' : 'False';
    const before = pod.status?.conditions?.find((candidate) => candidate.type === type && candidate.status === status);
    return {
      type,
      status,
      lastTransitionTime: before?.lastTransitionTime ?? timestamp(now),
      ...(!holds && { reason: 'ContainersNotReady' }),
    };
  };
  return {
    status: {
      phase: ended ? (exits.some((exit) => exit?.exitCode) ? 'Failed' : 'Succeeded') : started ? 'Running' : 'Pending',
      startTime: timestamp(born),
      conditions: [
        condition('Initialized', true),
        condition('Ready', ready),
        condition('ContainersReady', ready),
        condition('PodScheduled', true),
      ],
      containerStatuses,
    },
    until: Math.min(...moments.map(({ until }) => until)),
  };
}

export function shutdownMs(pod: Pod): number {
  const slowest = Math.max(0, ...(pod.spec?.containers ?? []).map(({ image }) => behaviourOf(image).stopsInMs));
  return Math.min(slowest, (pod.metadata.deletionGracePeriodSeconds ?? 0) * 1000);
}
