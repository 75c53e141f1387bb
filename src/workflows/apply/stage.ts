// What an `apply` does alike for objects of its input and for a part of a release.
import { condition } from '@temporalio/workflow';
import type { ObjectTask } from '../../activities/apply/ledger.js';
import { someOf } from '../../model/wording.js';
import { type INTERRUPTED, unless } from '../shared/interrupt.js';
import type { Conclusion, Run } from '../shared/run.js';
import { asWarnings } from '../shared/stops.js';

export interface Apply extends Run {
  /** What every activity is told. */
  base: Pick<ObjectTask, 'request' | 'key'>;
}

export const UNCHANGED: Conclusion = { outcome: 'unchanged', message: 'Every object is already as its manifest says.' };

export async function mayGoOn({ journal, steering }: Apply): Promise<void> {
  if (steering.paused) {
    journal.doing('resume', 'Paused.');
    await condition(() => !steering.paused || steering.aborted);
  }
  if (steering.aborted) throw steering.abortion();
}

/** A write that is cancelled may still arrive after the undo has looked, so an abort first gives it time to finish. */
const ABORT_GRACE = '5s';

export async function withGrace<T>({ steering }: Run, write: () => Promise<T>): Promise<T | typeof INTERRUPTED> {
  const state = { settled: false, overdue: false };
  const writing = unless(() => state.overdue, write);
  const settle = (): void => {
    state.settled = true;
  };
  writing.then(settle, settle);
  await condition(() => state.settled || steering.aborted);
  if (!state.settled) state.overdue = !(await condition(() => state.settled, ABORT_GRACE));
  return writing;
}

export function finish({ steering }: Run, changed: string[], onlyWaited: boolean): Conclusion {
  if (steering.aborted) throw steering.abortion();
  steering.close('every object has been applied');
  if (changed.length > 0) return { outcome: 'succeeded', message: `Applied ${listed(changed)}.` };
  return onlyWaited ? { outcome: 'unchanged', message: 'Every object is ready.' } : UNCHANGED;
}

/** A failure to tidy up does not change the outcome. */
export async function tidy({ journal }: Run, work: Promise<unknown>): Promise<void> {
  await work.catch((thrown: unknown) => {
    journal.find(...asWarnings(thrown));
  });
}

export function listed(labels: string[]): string {
  return someOf(labels, 5);
}
