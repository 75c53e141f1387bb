import type { Container, ContainerStatus } from '../model/kubernetes.js';
import { behaviourOf, taskBehaviourOf } from './behaviour.js';

export interface Moment {
  status: ContainerStatus;
  /** When the status next changes. */
  until: number;
}

/** A kubelet restarts a container at once the first time, and then after 10 s, 20 s and so on. */
function backOffMs(restarts: number): number {
  return restarts === 0 ? 1000 : Math.min(300_000, 10_000 * 2 ** (restarts - 1)) + 2000;
}

/** For this long after an exit, a kubelet still shows `terminated` and not `CrashLoopBackOff`. */
const BACK_OFF_SHOWN_AFTER_MS = 11_500;
const PULL_BACK_OFF_SHOWN_AFTER_MS = 13_000;

export function timestamp(time: number): string {
  return new Date(time).toISOString().replace(/\.\d+Z$/, 'Z');
}

/** What a kubelet would report at `now` for a container whose pod it took on at `born`. */
export function containerAt(container: Container, born: number, now: number, restarts: boolean): Moment {
  const { name, image = '' } = container;
  const behaviour = restarts
    ? behaviourOf(image)
    : taskBehaviourOf(image, [...(container.command ?? []), ...(container.args ?? [])]);
  const base = { name, image, imageID: '', restartCount: 0, ready: false, started: false, lastState: {} };
  if (behaviour.missing) {
    const backingOff = now >= born + PULL_BACK_OFF_SHOWN_AFTER_MS;
    const waiting = {
      reason: backingOff ? 'ImagePullBackOff' : 'ErrImagePull',
      message: `failed to pull image "${image}": not found`,
    };
    return {
      status: { ...base, state: { waiting } },
      until: backingOff ? Infinity : born + PULL_BACK_OFF_SHOWN_AFTER_MS,
    };
  }

  let lastState: ContainerStatus['lastState'] = {};
  for (let restartCount = 0, start = born; ; restartCount++) {
    const exit = start + behaviour.exitAfterMs;
    const run = { ...base, imageID: `simulated://${image}`, restartCount, lastState };
    if (now < exit) {
      const [from, to] = container.readinessProbe
        ? [start + behaviour.readyInMs, start + behaviour.unreadyAfterMs]
        : [start, Infinity];
      const status = {
        ...run,
        started: true,
        ready: now >= from && now < to,
        state: { running: { startedAt: timestamp(start) } },
      };
      return { status, until: Math.min(...[from, to, exit].filter((time) => time > now)) };
    }
    const { exitCode } = behaviour;
    const terminated = {
      exitCode,
      reason: exitCode === 0 ? 'Completed' : 'Error',
      startedAt: timestamp(start),
      finishedAt: timestamp(exit),
    };
    if (!restarts) return { status: { ...run, state: { terminated } }, until: Infinity };
    const [shown, restart] = [exit + BACK_OFF_SHOWN_AFTER_MS, exit + backOffMs(restartCount)];
    if (now < Math.min(shown, restart))
      return { status: { ...run, state: { terminated } }, until: Math.min(shown, restart) };
    if (now < restart) {
      const waiting = { reason: 'CrashLoopBackOff', message: `back-off restarting failed container=${name}` };
      return { status: { ...run, state: { waiting }, lastState: { terminated } }, until: restart };
    }
    lastState = { terminated };
    start = restart;
  }
}
