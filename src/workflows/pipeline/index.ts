import { condition, makeContinueAsNewFunc, workflowInfo } from '@temporalio/workflow';
import { error, warning } from '../../model/findings.js';
import type { JsonObject } from '../../model/json.js';
import { isFinished } from '../../pipeline/ordering.js';
import type { Result } from '../../model/result.js';
import { count } from '../../model/wording.js';
import { clusterOf } from '../../model/workflow-contract.js';
import { call, readPipelineInput } from '../shared/calls.js';
import { carriedOver, type Handover, handover, isLong } from '../rollout/continuation.js';
import { REFUSED } from '../rollout/roll.js';
import { asWorkflow, type Conclusion } from '../shared/run.js';
import { asStop } from '../shared/stops.js';
import { Board, type BoardState, newBoard, type Unit } from './board.js';
import { heedVerifying, signalChild } from './children.js';
import { answerDecisions } from './decisions.js';
import { Forward } from './forward.js';
import { planAndLock, unlock } from './lock.js';
import { Review } from './review.js';
import { showState } from './show.js';
import { answerSuccessors, handOver, isBequeathed } from './succession.js';
import { beginUndo, Undo } from './undo.js';

interface Carried extends Handover {
  board: BoardState;
}

/** What one cluster's watch in a soak can add to the history, or joining a child that `concurrency` does not count. */
const EVENTS_TO_WATCH = 6;

export function pipeline(input: unknown, earlier?: Carried): Promise<Result> {
  const carried = carriedOver(earlier);
  return asWorkflow('pipeline', carried, async (journal, steering) => {
    const open = (state: BoardState): Board => {
      const board = new Board(state, input as JsonObject, journal, steering);
      answerDecisions(board);
      answerSuccessors(board);
      heedVerifying(board);
      return board;
    };
    if (carried) return conduct(open(carried.board));

    const read = await readPipelineInput(input, clusterOf(workflowInfo().taskQueue));
    journal.open(read, read.valid ? read.pipeline.digest : null);
    if (!read.valid) return REFUSED;
    const board = open(newBoard(read.pipeline));
    steering.gates.state.names = read.pipeline.stages.flatMap(({ approval }) => approval ?? []);
    journal.isDryRun = read.pipeline.dryRun;
    const early = await planAndLock(board);
    if (early ?? read.pipeline.dryRun) journal.committed = 'the pipeline is ending';
    if (early) return unlock(board).then(() => early);
    if (read.pipeline.dryRun) return { outcome: 'unchanged', message: 'This was a dry run, and nothing was changed.' };
    journal.remember({ owner: true, ...(!board.isFromFirstRelease && { reserves: true }) });
    journal.note(`Plan: ${count(read.pipeline.stages.length, 'stage')}, at most ${read.pipeline.concurrency} at once.`);
    return conduct(board);
  });
}

/** The main loop. All that takes time runs beside it, and wakes it. */
async function conduct(board: Board): Promise<Conclusion> {
  const { state, journal, steering } = board;
  if (state.undoing) journal.committed = 'the pipeline is being undone';
  if (state.successor) journal.committed = 'the pipeline is being superseded';
  const [forward, undo] = [new Forward(board), new Undo(board)];
  const review = new Review(board, undo);
  const watches = (): number => board.soaking() + board.units().filter(({ verifying }) => verifying).length;
  const isTooLong = (): boolean => isLong(EVENTS_TO_WATCH * watches());
  const news = (): string =>
    [board.changes, steering.paused, steering.aborted, steering.gates.state.opened.length, isTooLong()].join();

  for (;;) {
    const seen = news();
    if (steering.aborted && !state.undoing && !state.successor) {
      journal.find(error('Aborted', `Aborted${steering.abortedBy ?? ''}.`));
      beginUndo(board, 'abort');
    }
    if (steering.paused !== (state.childrenPaused ?? false) && !state.undoing && !state.successor) {
      const paused = (state.childrenPaused = steering.paused);
      for (const { child } of board.units('running'))
        void signalChild(board, child, paused ? 'pause' : 'resume', { actor: 'the pipeline' });
    }

    if (isTooLong()) await continueWhenSettled(board);
    else if (state.undoing) undo.advance();
    else if (!state.successor) (state.unreviewed ? review : forward).advance();

    const idle = board.units('running', 'undoing').length === 0 && !isTooLong();
    if (idle && state.undoing) return tidyUp(board, undo.conclude());
    if (idle && state.successor) {
      const conclusion = await handOver(board, state.successor);
      if (conclusion) return tidyUp(board, conclusion);
      continue;
    }
    if (idle && !state.unreviewed && state.stages.every(isFinished)) return tidyUp(board, describeSuccess(board));
    showState(board);
    await condition(() => news() !== seen);
  }
}

/** A child that is being started would be lost to the new run. One that is running is joined again. */
async function continueWhenSettled(board: Board): Promise<void> {
  if (board.unsettled > 0) return;
  const carried: Carried = { ...handover(board), board: board.state };
  await makeContinueAsNewFunc({})(board.input, carried);
}

function describeSuccess(board: Board): Conclusion {
  const own = (...states: Unit['state'][]): Unit[] => board.units(...states).filter((unit) => !board.isInherited(unit));
  const skipped = own('skipped');
  for (const unit of skipped) board.report(unit, [warning('StageFailed', `It was skipped. ${unit.message}`)]);
  const done = count(own('done').length, 'stage');
  const changed = skipped.length > 0 || own().some((unit) => unit.outcome !== 'unchanged');
  return {
    outcome: changed ? 'succeeded' : 'unchanged',
    message: `${done} finished${skipped.length > 0 ? `, and ${skipped.length} skipped` : ''}.`,
  };
}

async function tidyUp(board: Board, conclusion: Conclusion): Promise<Conclusion> {
  const { journal, state } = board;
  const isKept = (unit: Unit): boolean =>
    unit.state === 'left' || (state.successor !== undefined && isBequeathed(unit));
  journal.committed ??= 'the pipeline is ending';
  journal.held = false;
  journal.doing('lock', 'Deleting what was kept for an undo.');
  const clusters = new Set(board.units().flatMap(({ cluster, memories }) => (memories.length > 0 ? [cluster] : [])));
  const forget = async (cluster: string): Promise<void> => {
    const refs = board.units().flatMap((unit) => (unit.cluster === cluster && !isKept(unit) ? unit.memories : []));
    await call(journal, 'forgetStages', `forget what was replaced on ${cluster}`, { refs }, cluster).catch(
      (thrown: unknown) => {
        const evidence = asStop(thrown).findings.map(({ message }) => message);
        journal.find(
          warning(
            'NotUndone',
            `The Secrets rollward-undo-${board.token}-* are left on ${cluster}.`,
            'Delete them.',
            evidence,
          ),
        );
      },
    );
  };
  await Promise.all([...[...clusters].map(forget), unlock(board, state.successor)]);
  return conclusion;
}
