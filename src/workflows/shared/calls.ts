import {
  ActivityCancellationType,
  type ActivityOptions,
  proxyLocalActivities,
  scheduleActivity,
} from '@temporalio/workflow';
import type { Activities, Attempted } from '../../activities/index.js';
import { heartbeatTimeoutAmong } from '../../model/heartbeat.js';
import { taskQueueOf } from '../../model/workflow-contract.js';
import type { Journal } from './journal.js';

type Local = 'readInput' | 'readApplyInput' | 'readSchedulerInput' | 'readPipelineInput' | 'findOpening' | 'vetRetry';
type Name = Exclude<keyof Activities, Local>;
export type TaskOf<N extends Name> = Parameters<Activities[N]>[0];
export type OutcomeOf<N extends Name> = Awaited<ReturnType<Activities[N]>>;
export type { Name as ActivityName };

const RETRY = { initialInterval: '100ms', backoffCoefficient: 1.5, maximumInterval: '2s' } as const;

/** Once a rollout has begun, it outwaits any outage. */
const WRITING: ActivityOptions = {
  startToCloseTimeout: '3650d',
  retry: RETRY,
  // The default would let a rollback race the step that it undoes.
  cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
};

/** Before anything has changed, giving up is safe, and better than hanging. */
const PREPARING: ActivityOptions = { ...WRITING, retry: { ...RETRY, maximumAttempts: 15 } };

/** These write nothing and may last for days, so they heartbeat seldom and nobody waits for them to stop. */
const WATCHING: ActivityOptions = {
  ...WRITING,
  heartbeatTimeout: '20s',
  cancellationType: ActivityCancellationType.TRY_CANCEL,
};

const OPTIONS: Partial<Record<Name, ActivityOptions>> = {
  checkCluster: PREPARING,
  plan: PREPARING,
  takeLock: PREPARING,
  checkSchedulerAccess: PREPARING,
  locateScheduler: PREPARING,
  noteSchedulers: PREPARING,
  awaitWeights: WATCHING,
  vetChecks: PREPARING,
  checkApply: PREPARING,
  measure: WATCHING,
  planStages: { ...PREPARING, heartbeatTimeout: '20s', scheduleToStartTimeout: '10s' },
  awaitChild: WATCHING,
  watchSoak: WATCHING,
  // A cluster that has lost its worker must not keep the pipeline from ending.
  forgetStages: { ...PREPARING, scheduleToStartTimeout: '1m' },
  reserve: PREPARING,
  unreserve: { ...PREPARING, scheduleToStartTimeout: '1m' },
  awaitRival: WATCHING,
  awaitOwner: WATCHING,
  keepWatch: WATCHING,
};

export const { readInput, readApplyInput, readSchedulerInput, readPipelineInput, findOpening, vetRetry } =
  proxyLocalActivities<Pick<Activities, Local>>({
    startToCloseTimeout: '10s',
    summary: 'read the input',
  });

/** How soon a dead worker is noticed. Each activity says what its worker can afford for the next. */
let heartbeatTimeout = heartbeatTimeoutAmong(0);

/** The summary is the activity's line in the history. */
export async function call<N extends Name>(
  journal: Journal,
  name: N,
  summary: string,
  task: TaskOf<N>,
  cluster?: string,
): Promise<OutcomeOf<N>> {
  const outcome = await scheduleActivity<Attempted & { names?: { new: string } }>(name, [task], {
    heartbeatTimeout,
    ...(OPTIONS[name] ?? WRITING),
    taskQueue: cluster && taskQueueOf(cluster),
    summary: summary.slice(0, 380),
  });
  heartbeatTimeout = outcome.heartbeatTimeoutMs ?? heartbeatTimeout;
  if (outcome.names?.new) journal.controller = outcome.names.new;
  if (cluster === undefined) journal.sawAttempt(outcome.worker, outcome.attempt);
  return outcome as OutcomeOf<N>;
}
