import type { Container } from '../model/kubernetes.js';
import type { Behaviour } from './behaviour.js';
import { type Notice, notice } from './notices.js';

/** How each run of a container ends. */
export interface Run {
  lastsMs: number;
  exit: { exitCode: number; reason: string; message?: string; startedAt?: string };
  /** Shown in place of `terminated`, when the container never counted as started. */
  waiting?: { reason: string; message: string };
  killedBy?: 'liveness' | 'startup';
  /** The Events of `count` runs, the last of which ended at `at`. */
  notices: (at: number, count: number) => Notice[];
}

const POST_START_MS = 1000;
/** What a failing container is taken to have printed. */
export const OUTPUT = 'simulated output';

export function probeFailure(kind: string, { exec, httpGet }: NonNullable<Container['livenessProbe']>): string {
  const failed = `${kind} probe failed`;
  if (exec) return `${failed}: ${exec.command?.join(' ') ?? ''}: failed`;
  return `${failed}: ${httpGet ? 'HTTP probe failed with statuscode: 404' : 'dial tcp: connect: connection refused'}`;
}

export function runOf(container: Container, behaviour: Behaviour, pod: string): Run {
  const { name, command = [name] } = container;
  const stopped = { exitCode: 0, reason: 'Completed' };
  if (behaviour.noCommand) {
    const message = `failed to create containerd task: failed to create shim task: OCI runtime create failed: runc create failed: unable to start container process: exec: "${command[0] ?? ''}": executable file not found in $PATH: unknown`;
    return {
      lastsMs: 0,
      exit: { exitCode: 128, reason: 'StartError', message, startedAt: '1970-01-01T00:00:00Z' },
      waiting: { reason: 'RunContainerError', message },
      notices: (at, count) => [notice('Failed', `Error: ${message}`, at, count)],
    };
  }
  if (behaviour.postStartFails) {
    const hook = container.lifecycle?.postStart?.exec?.command?.join(' ') ?? '';
    const message = `Exec lifecycle hook ([${hook}]) for Container "${name}" in Pod "${pod}" failed - error: command '${hook}' exited with 1: , message: "${OUTPUT}"`;
    return {
      lastsMs: POST_START_MS,
      exit: stopped,
      waiting: { reason: 'PostStartHookError', message },
      notices: (at, count) => [
        notice('FailedPostStartHook', 'PostStartHook failed', at, count),
        notice('Killing', 'FailedPostStartHook', at, count),
      ],
    };
  }
  const killedBy = behaviour.failingProbe;
  const probe = killedBy && container[`${killedBy}Probe`];
  if (probe) {
    const { initialDelaySeconds = 0, periodSeconds = 10, failureThreshold = 3 } = probe;
    const failure = probeFailure(killedBy === 'liveness' ? 'Liveness' : 'Startup', probe);
    return {
      lastsMs: (initialDelaySeconds + periodSeconds * failureThreshold) * 1000,
      exit: stopped,
      killedBy,
      notices: (at, count) => [
        notice('Unhealthy', failure, at, count * failureThreshold),
        notice('Killing', `Container ${name} failed ${killedBy} probe, will be restarted`, at, count),
      ],
    };
  }
  const { exitAfterMs, exitCode, outOfMemory } = behaviour;
  const quotesLog = exitCode !== 0 && container.terminationMessagePolicy === 'FallbackToLogsOnError';
  const reason = outOfMemory ? 'OOMKilled' : exitCode === 0 ? 'Completed' : 'Error';
  return { lastsMs: exitAfterMs, exit: { exitCode, reason, ...(quotesLog && { message: OUTPUT }) }, notices: () => [] };
}
