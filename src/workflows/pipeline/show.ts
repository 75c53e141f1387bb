import { isFinished } from '../../pipeline/ordering.js';
import type { WaitingFor } from '../../model/result.js';
import type { Board, Unit } from './board.js';

const MOST_NAMES = 10;

/** Says in one line what the pipeline is doing. It is held only when nothing is running that could still end. */
export function showState(board: Board): void {
  const { journal } = board;
  journal.held = isHeld(board);
  journal.doing(...describe(board));
}

export function isHeld(board: Board): boolean {
  const { undoing, unreviewed, successor } = board.state;
  return (
    !undoing && !unreviewed && !successor && board.units('running').length === 0 && board.units('failed').length > 0
  );
}

function describe(board: Board): [WaitingFor, string] {
  const { state, journal, steering } = board;
  const names = (...states: Unit['state'][]): string =>
    [...new Set(board.units(...states).map((unit) => board.stageOf(unit).spec.name))].slice(0, MOST_NAMES).join(', ');
  if (state.undoing) return ['pods', `Undoing: ${names('undoing', 'running')}.`];
  if (state.successor) return ['pods', `Stopping ${names('undoing', 'running')}, to hand over.`];
  if (state.unreviewed && !names('running'))
    return ['pods', `Going back with the configuration${names('undoing') && `: ${names('undoing')}`}.`];
  if (journal.held) return ['resume', `Held after ${names('failed')} failed, for retry, skip or abort.`];
  if (steering.paused) return ['resume', 'Paused.'];
  const gated = state.stages.find((stage) => stage.waitingFor && !isFinished(stage));
  if (names('running') || !gated?.waitingFor) return ['pods', `Running: ${names('running')}.`];
  const what = gated.waitingFor === 'delay' ? 'soak' : gated.waitingFor;
  return [gated.waitingFor, `Stage ${gated.spec.name} waits for its ${what}.`];
}
