import type { WorkloadFacts } from '../facts.js';
import { countsOf, type Observation, sizesOf } from './observation.js';
import { isWhole } from './verdict.js';

type Tally = Pick<WorkloadFacts, 'size' | 'start' | 'sizeNow' | 'ready' | 'minReadySeconds' | 'growsItself'>;

/** The facts of a workload that follow from an observation alone, and whether the workload is whole already. */
export function tallyOf(observation: Observation, now: number): { tally: Tally; whole: boolean } {
  const { size, minReadySeconds, growsItself } = observation;
  const counts = countsOf(observation, { settleMs: 0, minReadySeconds }, now);
  const start = sizesOf(observation);
  const ready = counts.old.ready + counts.new.ready;
  return {
    tally: { size, start, sizeNow: start.old + start.new, ready, minReadySeconds, growsItself },
    whole: isWhole(observation, counts),
  };
}
