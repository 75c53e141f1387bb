import { parseDuration } from '../model/duration.js';

export type PullFailure = 'missing' | 'denied' | 'refused' | 'hangs';

/** How a simulated container acts. Words in its image say so, as in `web:v2-crash-after-3s`. */
export interface Behaviour {
  pull: PullFailure | undefined;
  root: boolean;
  noCommand: boolean;
  postStartFails: boolean;
  failingProbe: 'liveness' | 'startup' | undefined;
  outOfMemory: boolean;
  /** How long it takes as an init container. */
  initMs: number;
  /** When the readiness probe starts to pass, and when it stops. Without a probe, running means ready. */
  readyInMs: number;
  unreadyAfterMs: number;
  exitAfterMs: number;
  exitCode: number;
  stopsInMs: number;
  /** The share of its HTTP requests that it answers with an error. */
  failureRate: number;
}

/** With the value "false", this annotation makes a running pod unready, whatever its image says. */
export const READY_ANNOTATION = 'sandbox.rollward/ready';
/** Gives a pod's containers this image id, as if its tag had moved. */
export const IMAGE_ID_ANNOTATION = 'sandbox.rollward/image-id';

export function behaviourOf(image = ''): Behaviour {
  const tag = image.slice(image.lastIndexOf(':') + 1);
  const after = (words: string): string | undefined => new RegExp(`\\b${words}-([\\da-z.]+)`).exec(tag)?.[1];
  const duration = (words: string): number | undefined => parseDuration(after(words) ?? '');
  const has = (words: string): boolean => new RegExp(`\\b${words}\\b`).test(tag);
  const outOfMemory = has('oom');
  const exits = has('crash') || outOfMemory;
  return {
    pull: has('missing') ? 'missing' : (['denied', 'refused', 'hangs'] as const).find((word) => has(`pull-${word}`)),
    root: has('as-root'),
    noCommand: has('no-command'),
    postStartFails: has('post-start-fails'),
    failingProbe: (['startup', 'liveness'] as const).find((probe) => has(`${probe}-fails`)),
    outOfMemory,
    initMs: duration('done-in') ?? 0,
    readyInMs: has('never-ready') ? Infinity : (duration('ready-in') ?? 1000),
    unreadyAfterMs: duration('unready-after') ?? Infinity,
    exitAfterMs: duration('crash-after') ?? duration('oom-after') ?? (exits ? 0 : Infinity),
    exitCode: outOfMemory ? 137 : Number(/\bcode-(\d+)/.exec(tag)?.[1] ?? 1),
    stopsInMs: duration('stops-in') ?? 0,
    failureRate: Number(/\berrors-(\d+(?:\.\d+)?)/.exec(tag)?.[1] ?? 0) / 100,
  };
}

/** A pod that is not restarted is a task, and its command says how it ends: `sh -c 'sleep 2; exit 3'`. */
export function taskBehaviourOf(image: string | undefined, command: string[] = []): Behaviour {
  const text = command.join(' ');
  const seconds = Number(/\bsleep ([\d.]+)/.exec(text)?.[1] ?? 0.1);
  const exitCode = Number(/\bexit (\d+)/.exec(text)?.[1] ?? (/(^|[\s/])false$/.test(text) ? 1 : 0));
  const behaviour = behaviourOf(image);
  return { ...behaviour, exitAfterMs: seconds * 1000, exitCode: behaviour.outOfMemory ? behaviour.exitCode : exitCode };
}
