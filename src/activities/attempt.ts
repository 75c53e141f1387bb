import { ApplicationFailure, Context as ActivityContext } from '@temporalio/activity';
import type { KubeApi } from '../kubernetes/api.js';
import { ApiError } from '../kubernetes/api-error.js';
import { LockLost, Superseded } from '../kubernetes/interruptions.js';
import type { WatchCache } from '../kubernetes/watch-cache.js';
import { error, type Finding, Problem } from '../model/findings.js';
import type { Progress } from '../model/result.js';
import type { Context } from './context.js';

export interface Runtime {
  api: KubeApi;
  cache: WatchCache;
  identity: string;
}

/** Which worker did the work, and at which try. From these a rollout knows that it has been taken up again. */
export interface Attempted {
  worker: string;
  attempt: number;
}

/** Runs an operation as an activity: it heartbeats, stops when cancelled, and says which failures to retry. */
export function asActivity<Task, Outcome extends object>(
  { api, cache, identity }: Runtime,
  operation: (context: Context, task: Task) => Promise<Outcome>,
): (task: Task) => Promise<Outcome & Attempted> {
  return async (task) => {
    const activity = ActivityContext.current();
    const { info, cancellationSignal: signal } = activity;
    const earlier = info.heartbeatDetails as Progress | undefined;
    let progress = earlier && { ...earlier, message: '' };
    // On a timer, so that a slow API server is not taken for a dead worker.
    const pulse = setInterval(
      () => {
        activity.heartbeat(progress);
      },
      (info.heartbeatTimeoutMs ?? 2000) / 8,
    );
    const report = (latest: Progress): void => {
      progress = latest;
    };
    try {
      const outcome = await operation({ api: api.until(signal), cache, signal, report, earlier }, task);
      return { ...outcome, worker: identity, attempt: info.attempt };
    } catch (thrown) {
      // Temporal retries an activity that was cancelled by its worker's shutdown, and not by its workflow.
      throw signal.aborted ? (signal.reason as Error) : toFailure(thrown);
    } finally {
      clearInterval(pulse);
    }
  };
}

function final(type: string, findings: Finding[]): ApplicationFailure {
  const message = findings.map((finding) => finding.message).join(' ');
  return ApplicationFailure.create({ type, message, details: [findings], nonRetryable: true });
}

function toFailure(thrown: unknown): unknown {
  if (thrown instanceof Problem) return final('Problem', thrown.findings);
  if (thrown instanceof Superseded || thrown instanceof LockLost) return final(thrown.name, [thrown.finding]);
  if (thrown instanceof ApiError) {
    const findings = [thrown.toFinding()];
    return thrown.isPassing
      ? ApplicationFailure.create({ type: 'ClusterTrouble', message: thrown.message, details: [findings] })
      : final('Problem', findings);
  }
  if (thrown instanceof TypeError || thrown instanceof RangeError) {
    const evidence = thrown.stack
      ?.split('\n')
      .slice(1, 4)
      .map((line) => line.trim());
    return final('Problem', [
      error('Unexpected', `Rollward failed: ${thrown.message}`, 'Please report this.', evidence),
    ]);
  }
  return thrown;
}
