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
import type { Journal } from './journal.js';
import type { Steering } from './steering.js';
import { bugIn } from './stops.js';

type LocalName = { [N in ActivityName]: (typeof ACTIVITIES)[N]['policy'] extends 'local' ? N : never }[ActivityName];
export type RemoteName = Exclude<ActivityName, LocalName>;
export type TaskOf<N extends ActivityName> = Parameters<Activities[N]>[0];
export type OutcomeOf<N extends ActivityName> = Awaited<ReturnType<Activities[N]>>;

const RETRY = { initialInterval: '100ms', backoffCoefficient: 1.5, maximumInterval: '2s' } as const;

const WRITING: ActivityOptions = {
  startToCloseTimeout: '3650d',
  retry: RETRY,
  // The default would let a rollback race the step that it undoes.
  cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
};
const PREPARING: ActivityOptions = { ...WRITING, retry: { ...RETRY, maximumAttempts: 15 } };

const POLICIES: Record<Exclude<ActivitySpec['policy'], 'local'>, ActivityOptions> = {
  preparing: PREPARING,
  writing: WRITING,
  moving: WRITING,
  watching: { ...WRITING, heartbeatTimeout: '20s', cancellationType: ActivityCancellationType.TRY_CANCEL },
  planning: { ...PREPARING, heartbeatTimeout: '20s', scheduleToStartTimeout: '10s' },
  // A cluster that has lost its worker must not keep a pipeline from ending.
  tidying: { ...PREPARING, scheduleToStartTimeout: '1m' },
};

/** Every activity is called through here. One that fails on a bug holds the run, and is called again at a resume. */
export class Calls {
  readonly #journal: Journal;
  readonly #steering: Steering;
  /** How soon a dead worker is noticed. Each activity says what its worker can afford for the next. */
  #heartbeatTimeout = heartbeatTimeoutAmong(0);

  constructor(journal: Journal, steering: Steering) {
    this.#journal = journal;
    this.#steering = steering;
  }

  /** `summary` is the activity's line in the history. With `cluster`, that cluster's worker runs it. */
  readonly call = async <N extends RemoteName>(
    name: N,
    summary: string,
    task: TaskOf<N>,
    cluster?: string,
  ): Promise<OutcomeOf<N>> => {
    for (;;) {
      if (this.#steering.isHeldByBug) await condition(() => !this.#steering.isHeldByBug);
      try {
        const outcome = await scheduleActivity<Attempted & { names?: { new: string } }>(name, [task], {
          heartbeatTimeout: this.#heartbeatTimeout,
          ...POLICIES[ACTIVITIES[name].policy],
          taskQueue: cluster && taskQueueOf(cluster),
          summary: summary.slice(0, 380),
        });
        this.#heartbeatTimeout = outcome.heartbeatTimeoutMs ?? this.#heartbeatTimeout;
        if (cluster === undefined) this.#journal.sawAttempt(outcome.worker, outcome.attempt, outcome.names?.new);
        return outcome as OutcomeOf<N>;
      } catch (thrown) {
        const bug = bugIn(thrown);
        if (!bug) throw thrown;
        await this.#steering.holdForBug(bug);
      }
    }
  };

  readonly callLocal = async <N extends LocalName>(
    name: N,
    ...args: Parameters<Activities[N]>
  ): Promise<OutcomeOf<N>> => {
    for (;;) {
      try {
        return await scheduleLocalActivity<OutcomeOf<N>>(name, args, {
          startToCloseTimeout: '10s',
          summary: 'read the input',
        });
      } catch (thrown) {
        const bug = bugIn(thrown);
        if (!bug) throw thrown;
        await this.#steering.holdForBug(bug);
      }
    }
  };
}
