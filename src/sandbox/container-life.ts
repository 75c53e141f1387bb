import type { Container, ContainerStatus } from '../model/kubernetes.js';
import { type Behaviour, behaviourOf, taskBehaviourOf } from './behaviour.js';
import { probeFailure, type Run, runOf } from './container-run.js';
import { failingPull, invalidName, type Stuck } from './image-pull.js';
import { type Notice, notice, timestamp } from './notices.js';

export interface Moment {
  status: ContainerStatus;
  notices: Notice[];
  /** When the status next changes. */
  until: number;
}

export interface Setting {
  /** As a kubelet names it in messages. */
  pod: string;
  /** A task is never restarted, and a retried task or an init container only if it fails. */
  role: 'service' | 'task' | 'retried-task' | 'init';
  runAsNonRoot?: boolean;
  /** What is missing for its environment. */
  configError?: string;
}

/** For this long after an exit, a kubelet with no other reason to look still shows `terminated`. */
const BACK_OFF_SHOWN_AFTER_MS = 11_500;

/** A kubelet restarts a container at once the first time, and then after 10 s, 20 s and so on. */
export function backOffSeconds(restarts: number): number {
  return restarts < 1 ? 0 : Math.min(300, 10 * 2 ** (restarts - 1));
}

export function backOffNotice(name: string, { pod }: Setting, at: number, count: number): Notice {
  return notice('BackOff', `Back-off restarting failed container ${name} in pod ${pod}`, at, count);
}

export function crashLoop(name: string, { pod }: Setting, seconds: number): ContainerStatus['state'] {
  const message = `back-off ${seconds}s restarting failed container=${name} pod=${pod}`;
  return { waiting: { reason: 'CrashLoopBackOff', message } };
}

function blankStatus({ name, image = '' }: Container): ContainerStatus {
  return { name, image, imageID: '', restartCount: 0, ready: false, started: false, lastState: {} };
}

export function unmade(container: Container, { waiting, ...rest }: Stuck): Moment {
  return { status: { ...blankStatus(container), state: { waiting } }, ...rest };
}

export function behaviourIn({ image, command = [], args = [] }: Container, role: Setting['role']): Behaviour {
  const behaviour = behaviourOf(image);
  if (role === 'task' || (role === 'retried-task' && behaviour.exitAfterMs === Infinity))
    return taskBehaviourOf(image, [...command, ...args]);
  if (role !== 'init' || behaviour.exitAfterMs < Infinity) return behaviour;
  return { ...behaviour, exitAfterMs: behaviour.initMs, exitCode: 0 };
}

/** What a kubelet would report at `now` for a container that it first tried to start at `born`. */
export function containerAt(container: Container, born: number, now: number, setting: Setting): Moment {
  const { name, image = '' } = container;
  const behaviour = behaviourIn(container, setting.role);
  const unpulled = invalidName(image, born) ?? (behaviour.pull && failingPull(behaviour.pull, image, born, now));
  const stuck = unpulled ?? misconfigured(container, behaviour, setting, now);
  if (stuck) return unmade(container, stuck);

  const run = runOf(container, behaviour, setting.pod);
  // No status is written while a postStart hook runs.
  const unseenMs = run.waiting ? run.lastsMs : 0;
  if (now < born + unseenMs)
    return unmade(container, { waiting: { reason: 'ContainerCreating' }, notices: [], until: born + unseenMs });
  const done = setting.role === 'init' && run.exit.exitCode === 0;
  let lastState: ContainerStatus['lastState'] = {};
  let notices: Notice[] = [];
  for (let restartCount = 0, start = born; ; restartCount++) {
    const exit = start + run.lastsMs;
    const base = { ...blankStatus(container), imageID: `simulated://${image}`, restartCount, lastState };
    if (now < exit) {
      const { ready, until, failures } = readinessAt(container, behaviour, run, start, now);
      const state = { running: { startedAt: timestamp(start) } };
      const status = { ...base, started: run.killedBy !== 'startup', ready: ready && setting.role !== 'init', state };
      return { status, notices: [...notices, ...failures], until: Math.min(until, exit) };
    }
    const terminated = { startedAt: timestamp(start), finishedAt: timestamp(exit), ...run.exit };
    const down = run.waiting
      ? { ...base, state: { waiting: run.waiting }, lastState: { terminated } }
      : { ...base, state: { terminated } };
    notices = run.notices(exit, restartCount + 1);
    if (done || setting.role === 'task' || (setting.role === 'retried-task' && run.exit.exitCode === 0))
      return { status: { ...base, ready: done, state: { terminated } }, notices, until: Infinity };

    // A kill and the next start are one act, so the first kill does not count towards the back-off.
    const seconds = backOffSeconds(run.killedBy ? restartCount - 1 : restartCount);
    const restart = exit + (seconds > 0 ? seconds * 1000 + 2000 : run.killedBy ? 0 : 1000);
    const seen = restart + unseenMs;
    const prompt = container.readinessProbe ?? behaviour.postStartFails;
    const shown = seconds === 0 ? seen : exit + (run.killedBy ? 0 : prompt ? 1000 : BACK_OFF_SHOWN_AFTER_MS);
    if (seconds > 0) notices.push(backOffNotice(name, setting, exit, restartCount));
    if (now < shown) return { status: down, notices, until: shown };
    if (now < seen) {
      const state = crashLoop(name, setting, seconds);
      return { status: { ...base, state, lastState: { terminated } }, notices, until: seen };
    }
    lastState = { terminated };
    start = restart;
  }
}

function misconfigured(container: Container, behaviour: Behaviour, setting: Setting, now: number): Stuck | undefined {
  const { name, securityContext } = container;
  const message =
    behaviour.root && (securityContext?.runAsNonRoot ?? setting.runAsNonRoot)
      ? `container has runAsNonRoot and image will run as root (pod: "${setting.pod}", container: ${name})`
      : setting.configError;
  if (!message) return undefined;
  const waiting = { reason: 'CreateContainerConfigError', message };
  return { waiting, notices: [notice('Failed', `Error: ${message}`, now)], until: Infinity };
}

function readinessAt(
  { readinessProbe }: Container,
  { readyInMs, unreadyAfterMs }: Behaviour,
  { killedBy }: Run,
  start: number,
  now: number,
): { ready: boolean; until: number; failures: Notice[] } {
  if (killedBy === 'startup' || !readinessProbe)
    return { ready: killedBy !== 'startup', until: Infinity, failures: [] };
  const [from, to] = [start + readyInMs, start + unreadyAfterMs];
  // A pod that is only starting gets no Event, so that a healthy one costs no more writes.
  const failing = from === Infinity || now >= to;
  return {
    ready: now >= from && now < to,
    until: Math.min(...[from, to].filter((time) => time > now)),
    failures: failing ? [notice('Unhealthy', probeFailure('Readiness', readinessProbe), now)] : [],
  };
}
