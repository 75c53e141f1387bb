import { type ActivityName, call, type OutcomeOf, type TaskOf } from './calls.js';
import type { Position } from './continuation.js';
import type { Journal } from './journal.js';

/** Calls an activity under the lock. */
export type Act = <N extends ActivityName>(
  name: N,
  summary: string,
  task: Omit<TaskOf<N>, 'lock' | 'step'>,
) => Promise<OutcomeOf<N>>;

/** Each call gets the next fencing step, which is what shuts out the attempts of the calls before it. */
export function takingTurns(journal: Journal, position: Position): Act {
  const { lock } = position.ownership;
  return (name, summary, task) =>
    call(journal, name, summary, { ...task, lock, step: ++position.turn } as TaskOf<typeof name>);
}
