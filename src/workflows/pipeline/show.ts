import { isFinished } from '../../model/ordering.js';
import type { WaitingFor } from '../../model/result.js';
import type { Board, Unit } from './board.js';

const MOST_NAMES = 10;

/** Says in one line what the pipeline is doing. It is held only when nothing is running that could still end. */
export function showState(board: Board): void {
  const { state, journal } = board;
  journal.held = !state.undoing && board.units('running').length === 0 && board.units('failed').length > 0;
  journal.doing(...describe(board));
}

function describe(board: Board): [WaitingFor, string] {
  const { state, journal, steering } = board;
  const names = (...states: Unit['state'][]): string =>
    [...new Set(board.units(...states).map((unit) => board.stageOf(unit).spec.name))].slice(0, MOST_NAMES).join(', ');
  if (state.undoing) return ['pods', `Undoing: ${names('undoing', 'running')}.`];
  if (journal.held) return ['resume', `Held after ${names('failed')} failed, for retry, skip or abort.`];
  if (steering.paused) return ['resume', 'Paused.'];
  const gated = state.stages.find((stage) => stage.waitingFor && !isFinished(stage));
  if (names('running') || !gated?.waitingFor) return ['pods', `Running: ${names('running')}.`];
  const what = gated.waitingFor === 'delay' ? 'soak' : gated.waitingFor;
  return [gated.waitingFor, `Stage ${gated.spec.name} waits for its ${what}.`];
}
