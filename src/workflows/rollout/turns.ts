import { type ActivityName, call, type OutcomeOf, type TaskOf } from '../shared/calls.js';
import type { Position } from './continuation.js';
import type { Run } from '../shared/run.js';

/** Calls an activity under the lock. */
export type Act = <N extends ActivityName>(
  name: N,
  summary: string,
  task: Omit<TaskOf<N>, 'lock' | 'step'>,
) => Promise<OutcomeOf<N>>;

/** The moves forward that no wait of their own makes interruptible. Each is retried for as long as the cluster fails it. */
const ABORTABLE: ActivityName[] = [
  'rememberWorkload',
  'writeSchedulerConfig',
  'begin',
  'planLeg',
  'moveTraffic',
  'park',
  'unpark',
];

/** Each call gets the next fencing step, which is what shuts out the attempts of the calls before it. */
export function takingTurns({ journal, steering }: Pick<Run, 'journal' | 'steering'>, position: Position): Act {
  const { lock } = position.ownership;
  return (name, summary, task) => {
    const act = (): Promise<OutcomeOf<typeof name>> =>
      call(journal, name, summary, { ...task, lock, step: ++position.turn } as TaskOf<typeof name>);
    return ABORTABLE.includes(name) && journal.committed === undefined ? steering.untilAborted(act) : act();
  };
}
