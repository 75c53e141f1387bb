import { setTimeout as sleep } from 'node:timers/promises';
import { ApplicationFailure, Context as ActivityContext } from '@temporalio/activity';
import type { KubeApi } from '../kubernetes/api.js';
import { ApiError } from '../kubernetes/api-error.js';
import { BusyWithPod, LockLost, Superseded } from '../kubernetes/interruptions.js';
import type { WatchCache } from '../kubernetes/watch-cache.js';
import { error, type Finding, Problem } from '../model/findings.js';
import type { Sample } from '../model/plan.js';
import type { Progress } from '../model/result.js';
import type { WorkerConfig } from '../model/worker-config.js';
import { withSample } from '../planning/samples.js';
import type { Context } from './context.js';

export interface Runtime {
  api: KubeApi;
  cache: WatchCache;
  identity: string;
  /** The only namespaces in which the worker may act. */
  namespaces?: string[];
  config: WorkerConfig;
}

/** Which worker did the work, and at which try. From these a rollout knows that it has been taken up again. */
export interface Attempted {
  worker: string;
  attempt: number;
  samples?: Sample[];
}

const MOST_DENIALS = 20;

/** Runs an operation as an activity: it heartbeats, stops when cancelled, and says which failures to retry. */
export function asActivity<Task, Outcome extends object>(
  { api, cache, identity, namespaces }: Runtime,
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
    let samples: Sample[] | undefined;
    const sample = (latest: Sample): void => {
      samples = withSample(samples ?? [], latest);
    };
    try {
      const context = { api: api.until(signal), cache, signal, report, sample, earlier };
      const { lock, request } = task as Partial<Record<'lock' | 'request', { namespace: string }>>;
      const { namespace } = lock ?? request ?? {};
      // Retried, since another worker on the same queue has let the rollout in.
      if (namespace && namespaces && !namespaces.includes(namespace))
        throw new Error(`This worker may not act in namespace ${namespace}.`);
      const outcome = await (lock
        ? outwaitingDenial(context, () => operation(context, task))
        : operation(context, task));
      return { ...outcome, worker: identity, attempt: info.attempt, samples };
    } catch (thrown) {
      if (activity.cancellationDetails?.workerShutdown) throw handingOver();
      throw signal.aborted ? (signal.reason as Error) : toFailure(thrown, samples);
    } finally {
      clearInterval(pulse);
    }
  };
}

/** Left to the retry policy, an activity that has outlived several workers would wait out its longest delay. */
function handingOver(): ApplicationFailure {
  return ApplicationFailure.create({
    type: 'WorkerShutdown',
    message: 'Its worker was stopped.',
    nextRetryDelay: 1,
    category: 'BENIGN',
  });
}

/** An API server that has just restarted denies everyone for a moment, until it has loaded its roles. */
async function outwaitingDenial<T>({ signal, report }: Context, operation: () => Promise<T>): Promise<T> {
  for (let denials = 0; ; denials++) {
    try {
      return await operation();
    } catch (thrown) {
      if (!(thrown instanceof ApiError) || thrown.toFinding().code !== 'Forbidden' || denials === MOST_DENIALS)
        throw thrown;
      report({ message: `Retrying: ${thrown.message}` });
      await sleep(1000, undefined, { signal });
    }
  }
}

function toFailure(thrown: unknown, samples: Sample[] = []): unknown {
  const final = (type: string, findings: Finding[]): ApplicationFailure => {
    const message = findings.map((finding) => finding.message).join(' ');
    return ApplicationFailure.create({ type, message, details: [findings, samples], nonRetryable: true });
  };
  if (thrown instanceof Problem) return final('Problem', thrown.findings);
  if (thrown instanceof Superseded || thrown instanceof LockLost) return final(thrown.name, [thrown.finding]);
  if (thrown instanceof BusyWithPod) return final('Superseded', [error('OtherWriter', thrown.message)]);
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
