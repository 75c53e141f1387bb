import {
  ActivityCancellationType,
  type ActivityOptions,
  condition,
  scheduleActivity,
  scheduleLocalActivity,
} from '@temporalio/workflow';
import type { Activities, Attempted } from '../../activities/index.js';
import { ACTIVITIES, type ActivityName, type ActivitySpec } from '../../model/activities.js';
import { heartbeatTimeoutAmong } from '../../model/heartbeat.js';
import { taskQueueOf } from '../../model/workflow-contract.js';
import type { Gates } from './gates.js';
import type { Journal } from './journal.js';
import { awaitPolicies } from './policy-gates.js';
import type { Steering } from './steering.js';
import { bugOrRethrow } from './stops.js';
import type { WeightSince } from '../../model/traffic.js';

type LocalName = { [N in ActivityName]: (typeof ACTIVITIES)[N]['policy'] extends 'local' ? N : never }[ActivityName];
export type RemoteName = Exclude<ActivityName, LocalName>;
export type TaskOf<N extends ActivityName> = Parameters<Activities[N]>[0];
export type OutcomeOf<N extends ActivityName> = Awaited<ReturnType<Activities[N]>>;

const RETRY = { initialInterval: '100ms', backoffCoefficient: 1.5, maximumInterval: '2s' } as const;

const LOCAL = { startToCloseTimeout: '10s', summary: 'read the input' } as const;
const WRITING: Readonly<ActivityOptions> = {
  startToCloseTimeout: '3650d',
  retry: RETRY,
  // The default would let a rollback race the step that it undoes.
  cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
};
const PREPARING: Readonly<ActivityOptions> = { ...WRITING, retry: { ...RETRY, maximumAttempts: 15 } };

const POLICIES: Readonly<Record<Exclude<ActivitySpec['policy'], 'local'>, ActivityOptions>> = {
  preparing: PREPARING,
  writing: WRITING,
  moving: WRITING,
  watching: { ...WRITING, heartbeatTimeout: '20s', cancellationType: ActivityCancellationType.TRY_CANCEL },
  planning: { ...PREPARING, heartbeatTimeout: '20s', scheduleToStartTimeout: '10s' },
  // A cluster that has lost its worker must not keep a pipeline from ending.
  tidying: { ...PREPARING, scheduleToStartTimeout: '1m' },
};

export interface Calls {
  /** `summary` is the activity's line in the history. With `cluster`, that cluster's worker runs it. */
  call: <N extends RemoteName>(name: N, summary: string, task: TaskOf<N>, cluster?: string) => Promise<OutcomeOf<N>>;
  callLocal: <N extends LocalName>(name: N, ...args: Parameters<Activities[N]>) => Promise<OutcomeOf<N>>;
}

/**
 * Every activity but those of notifications is called through here. One that fails on a bug holds the run, and is called
 * again at a resume. One that a policy stops makes the run wait at a gate, and is called again with the approvals.
 */
export function callsOf(
  journal: Journal,
  steering: Steering,
  gates: () => Gates,
  onResult: (result: unknown) => void,
): Calls {
  /** How soon a dead worker is noticed. Each activity says what its worker can afford for the next. */
  let heartbeatTimeout = heartbeatTimeoutAmong(0);
  return {
    async call(name, summary, task, cluster) {
      for (;;) {
        if (steering.isHeldByBug) await condition(() => !steering.isHeldByBug);
        // A lock is taken with the permit, and then stands in for it.
        const permit = 'lock' in task ? undefined : gates().permits.current;
        try {
          const outcome = await scheduleActivity<
            Attempted & { names?: { new: string }; trafficWeights?: WeightSince[] }
          >(name, [permit ? { ...task, permit } : task], {
            heartbeatTimeout,
            ...POLICIES[ACTIVITIES[name].policy],
            taskQueue: cluster && taskQueueOf(cluster),
            summary: summary.slice(0, 380),
          });
          heartbeatTimeout = outcome.heartbeatTimeoutMs ?? heartbeatTimeout;
          if (cluster === undefined) journal.sawAttempt(outcome.worker, outcome.attempt, outcome.names?.new);
          if (outcome.trafficWeights) journal.sawWeights(outcome.trafficWeights);
          onResult(outcome);
          if (!outcome.approvalNeeded) return outcome as never;
          await awaitPolicies({ journal, steering, gates: gates() }, [{ ...outcome.approvalNeeded, cluster }]);
        } catch (thrown) {
          await steering.holdForBug(bugOrRethrow(thrown));
        }
      }
    },
    async callLocal(name, ...args) {
      for (;;) {
        try {
          const outcome = await scheduleLocalActivity<unknown>(name, args, LOCAL);
          onResult(outcome);
          return outcome as never;
        } catch (thrown) {
          await steering.holdForBug(bugOrRethrow(thrown));
        }
      }
    },
  };
}
