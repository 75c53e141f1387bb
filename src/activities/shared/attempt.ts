import { Context as ActivityContext, ApplicationFailure } from '@temporalio/activity';
import type { KubeApi } from '../../kubernetes/api.js';
import type { WatchCache } from '../../kubernetes/watch-cache.js';
import type { ClusterIdentity } from '../../model/cluster-identity.js';
import { heartbeatInterval, heartbeatTimeoutAmong, isResting, WORKER_SHUTDOWN } from '../../model/heartbeat.js';
import type { Sample } from '../../model/plan.js';
import type { Demand } from '../../model/policy.js';
import type { Progress } from '../../model/result.js';
import type { WorkerConfig } from '../../model/worker-config.js';
import { withSample } from '../../planning/scaling/samples.js';
import { ApprovalNeeded, PolicyGuard } from '../approvals/policy-guard.js';
import { notifying } from '../notify/index.js';
import type { ClusterGuard } from './cluster-guard.js';
import type { Context } from './context.js';
import { outwaitingDenial } from './denial.js';
import { NotForThisWorker, toFailure } from './failures.js';

/** What activities need to know of the payloads' encryption. */
export interface Keys {
  encrypts: boolean;
  keyed(digest: string): string[];
}

export interface Runtime {
  api: KubeApi;
  cache: WatchCache;
  identity: string;
  /** The only namespaces in which the worker may act. */
  namespaces?: string[];
  config: WorkerConfig;
  keys?: Keys;
  /** Absent for an activity that does not touch the cluster. */
  guard?: ClusterGuard;
}

/** Which worker did the work, and at which try. From these a rollout knows that it has been taken up again. */
export interface Attempted {
  worker: string;
  attempt: number;
  samples?: Sample[];
  /** The heartbeat timeout that the worker's load calls for, in the next activity. */
  heartbeatTimeoutMs?: number;
  /** A policy has stopped the activity, which then has no other result. `workflows/shared/calls.ts` deals with it. */
  approvalNeeded?: Demand;
}

/** The activities of this process that heartbeat often. */
const underWay = new Set<ActivityContext>();

/** Runs an operation as an activity: it heartbeats, stops when cancelled, and says which failures to retry. */
export function asActivity<Task, Outcome extends object>(
  { api, cache, identity, namespaces, guard, keys, config }: Runtime,
  operation: (context: Context, task: Task) => Promise<Outcome>,
): (task: Task, began?: ClusterIdentity) => Promise<Outcome & Attempted> {
  return async (task, began) => {
    const activity = ActivityContext.current();
    const { info, cancellationSignal: signal } = activity;
    const { heartbeatTimeoutMs = heartbeatTimeoutAmong(0) } = info;
    const earlier = info.heartbeatDetails as Progress | undefined;
    let progress = earlier && { ...earlier, message: '' };
    // On a timer, so that a slow API server is not taken for a dead worker.
    const beating = setInterval(() => {
      activity.heartbeat(progress);
    }, heartbeatInterval(heartbeatTimeoutMs));
    if (!isResting(heartbeatTimeoutMs)) underWay.add(activity);
    const report = (latest: Progress): void => {
      const isNews = latest.message !== progress?.message;
      progress = latest;
      if (isNews) activity.heartbeat(progress);
    };
    let samples: Sample[] | undefined;
    const sample = (latest: Sample): void => {
      samples = withSample(samples ?? [], latest);
    };
    try {
      const context: Context = {
        api: api.until(signal),
        cache,
        signal,
        report,
        sample,
        earlier,
        showsLogs: keys?.encrypts,
      };
      const { approvals, consoleUrl } = config;
      const keyed = (plain: string): string[] => keys?.keyed(plain) ?? [];
      if (approvals?.policies.length)
        context.policies = new PolicyGuard({ api: context.api, approvals, consoleUrl, keyed }, task as object);
      const { lock, request } = task as Partial<Record<'lock' | 'request', { namespace: string }>>;
      const { namespace } = lock ?? request ?? {};
      if (namespace && namespaces && !namespaces.includes(namespace))
        throw new NotForThisWorker(`This worker may not act in namespace ${namespace}.`);
      const checked = async (): Promise<Outcome> => {
        await context.policies?.checkCaller();
        return operation(context, task);
      };
      const work = (): Promise<Outcome> => (lock ? outwaitingDenial(context, checked) : checked());
      const outcome = await (guard?.run(context.api, task, began, work) ?? work());
      return {
        ...outcome,
        ...notifying(config),
        worker: identity,
        attempt: info.attempt,
        samples,
        heartbeatTimeoutMs: heartbeatTimeoutAmong(underWay.size),
      };
    } catch (thrown) {
      if (thrown instanceof ApprovalNeeded)
        return { approvalNeeded: thrown.demand, worker: identity, attempt: info.attempt } as Outcome & Attempted;
      if (activity.cancellationDetails?.workerShutdown) throw handingOver();
      throw signal.aborted ? (signal.reason as Error) : toFailure(thrown, samples);
    } finally {
      clearInterval(beating);
      underWay.delete(activity);
    }
  };
}

/** The same for a local activity, which is too short to need a heartbeat. */
export function asLocalActivity<Args extends unknown[], Outcome>(
  operation: (...args: Args) => Outcome | Promise<Outcome>,
): (...args: Args) => Promise<Outcome> {
  return async (...args) => {
    try {
      return await operation(...args);
    } catch (thrown) {
      throw toFailure(thrown);
    }
  };
}

/** Left to the retry policy, an activity that has outlived several workers would wait out its longest delay. */
function handingOver(): ApplicationFailure {
  return ApplicationFailure.create({
    type: WORKER_SHUTDOWN,
    message: 'Its worker was stopped.',
    nextRetryDelay: 1,
    category: 'BENIGN',
  });
}
