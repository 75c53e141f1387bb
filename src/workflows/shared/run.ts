import { CancellationScope } from '@temporalio/workflow';
import type { TimedRequest } from '../../activities/index.js';
import type { Direction } from '../../model/plan.js';
import type { Outcome, Result } from '../../model/result.js';
import type { WorkflowType } from '../../model/workflow-contract.js';
import type { Handover } from '../rollout/continuation.js';
import { Journal } from './journal.js';
import { Steering } from './steering.js';
import type { Act } from '../rollout/turns.js';

/** What a workflow adds to the rollout that it makes. Both run under the rollout's lock, and may be repeated. */
export interface Companion {
  /** Before the new version is brought in. */
  prepare(act: Act): Promise<void>;
  /** When the pods of a direction are ready. It throws if they do not work, and else says what it found. */
  verify(act: Act, direction: Direction): Promise<string>;
}

export interface Run {
  request: TimedRequest;
  journal: Journal;
  steering: Steering;
  companion?: Companion;
}

export interface Conclusion {
  outcome: Outcome;
  message: string;
}

/** Gives a workflow the signals, the query, the memo and the result that all of Rollward's have. */
export function asWorkflow(
  type: WorkflowType,
  carried: Handover | undefined,
  work: (journal: Journal, steering: Steering) => Promise<Conclusion>,
): Promise<Result> {
  const journal = new Journal(type);
  if (carried) journal.restore(carried.journal);
  const steering = new Steering(journal, carried);
  // A cancel is an abort, and an abort has work to do. So `Steering` hears of it, and nothing else does.
  return CancellationScope.nonCancellable(async () => {
    const { outcome, message } = await work(journal, steering);
    return journal.conclude(outcome, message);
  });
}
