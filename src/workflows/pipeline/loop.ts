// What the pipeline's main loop needs: its signals, what wakes it, and continuing as new.
import { makeContinueAsNewFunc } from '@temporalio/workflow';
import type { JsonObject } from '../../model/json.js';
import type { StageStatus } from '../../model/pipeline.js';
import { PipelineState } from '../../pipeline/state.js';
import { stageStatuses } from '../../pipeline/status.js';
import type { StoredPipeline } from '../../pipeline/stored.js';
import { progressOfStages } from '../../planning/standing.js';
import { type Handover, handover, isHistoryLong, type Run, thisWorkflow } from '../shared/run.js';
import { readSender } from '../shared/sender.js';
import { answerVerifying, signalChild } from './children.js';
import { type PipelineRun, Tasks } from './context.js';
import { answerDecisions } from './decisions.js';
import { answerSuccessors, BEING_SUPERSEDED } from './succession.js';
import { BEING_UNDONE, beginUndo } from './undo.js';

/** A stored format: what a pipeline hands on when it continues as new. */
export interface Carried extends Handover {
  board: StoredPipeline;
}

/** What one cluster's watch in a soak can add to the history, or joining a child that `concurrency` does not count. */
const EVENTS_TO_WATCH = 6;

export function open(base: Run, stored: StoredPipeline, input: JsonObject): PipelineRun {
  const { journal, steering, gates } = base;
  const state = new PipelineState(stored, input, thisWorkflow());
  const run = { ...base, state, tasks: new Tasks() };
  gates.declare(stored.stages.map(({ spec }) => spec));
  const stages = (): StageStatus[] => stageStatuses(state, steering.steerable);
  journal.show({ dryRun: stored.dryRun, stages, progress: () => progressOfStages(stages(), state.phase === 'undo') });
  if (state.isStopping) steering.close(state.phase === 'undo' ? BEING_UNDONE : BEING_SUPERSEDED);
  base.notifier.actsIn(() => state.instances().map(({ namespace }) => namespace));
  answerDecisions(run);
  answerSuccessors(run);
  answerVerifying(run);
  return run;
}

/** An abort begins the undo, and a pause or a resume is passed on to the running children. */
export function obeySignals(run: PipelineRun): void {
  const { state, journal, steering } = run;
  if (state.isStopping) return;
  if (steering.aborted) {
    journal.find(...steering.abortion().findings);
    beginUndo(run, readSender(steering.abortPayloads[0]));
  } else if (steering.paused !== (state.stored.childrenPaused ?? false)) {
    state.pausedChildren(steering.paused);
    for (const { child } of state.instances('running'))
      void signalChild(run, child, steering.paused ? 'pause' : 'resume', { actor: 'the pipeline' });
  }
}

/** A value that changes whenever the main loop has something new to look at. */
export function snapshotOfNews(run: PipelineRun): string {
  const { tasks, steering, gates } = run;
  const { paused, aborted, isHeldByBug } = steering;
  return [tasks.ended, paused, aborted, isHeldByBug, gates.opened.length, needsNewRun(run), isVerifying(run)].join();
}

function isVerifying({ gates, signers }: PipelineRun): boolean {
  return !gates.isSettled || !signers.isSettled;
}

export function needsNewRun({ state }: PipelineRun): boolean {
  const soaking = state.stored.stages.flatMap(({ soakUntil, slots }) => (soakUntil ? slots : []));
  const uncounted = state
    .instances()
    .filter((instance) => instance.verifying ?? (instance.state === 'running' && state.specOf(instance).takesNoRoom));
  return isHistoryLong(EVENTS_TO_WATCH * (soaking.length + uncounted.length));
}

/** A child that is being started, or a signal that is being verified, would be lost to the new run, so this may have to wait. A running one is joined again. */
export async function continueAsNew(run: PipelineRun): Promise<void> {
  if (!run.tasks.canContinueAsNew || isVerifying(run)) return;
  const carried: Carried = { ...handover(run), board: run.state.stored };
  await makeContinueAsNewFunc({})(run.state.input, carried);
}
