// A pipeline, from its input to its outcome. `src/pipeline` has its state and its decisions.
import { condition, workflowInfo } from '@temporalio/workflow';
import type { JsonObject } from '../../model/json.js';
import type { Result } from '../../model/result.js';
import { count } from '../../model/wording.js';
import { clusterOf } from '../../model/workflow-contract.js';
import { afterSuccess, afterUndo, describeWait, type Ending } from '../../pipeline/status.js';
import { startingState } from '../../pipeline/stored.js';
import { asWorkflow, type Conclusion, REFUSED } from '../shared/run.js';
import type { PipelineRun } from './context.js';
import { goingForward } from './forward.js';
import { planAndLock, unlock } from './lock.js';
import { type Carried, continueAsNew, needsNewRun, obeySignals, open, snapshotOfNews } from './loop.js';
import { reviewing } from './review.js';
import { handOver } from './succession.js';
import { tidyUp } from './tidy-up.js';
import { undoing } from './undo.js';

export function pipeline(input: unknown, continued?: Carried): Promise<Result> {
  return asWorkflow('pipeline', input, continued, async (run, carried) => {
    if (carried) return carryOut(open(run, carried.board, input as JsonObject));
    const { journal, steering, callLocal } = run;

    const read = await callLocal('readPipelineInput', input, clusterOf(workflowInfo().taskQueue));
    journal.open(read, read.valid ? read.pipeline.digest : null);
    run.gates.setUp(read);
    if (!read.valid) return REFUSED;
    const { stages, concurrency } = read.pipeline;
    const pipeline = open(run, startingState(read.pipeline), input as JsonObject);

    // The run may end here: it is a dry run, a stage's plan has an error, or another pipeline is in the way.
    const early = await planAndLock(pipeline);
    if (early) {
      steering.close('the pipeline is ending');
      await unlock(pipeline);
      return early;
    }
    journal.remember({ owner: true, ...(!pipeline.state.isFromFirstRelease && { reserves: true }) });
    journal.record('planned', `Plan: ${count(stages.length, 'stage')}, at most ${concurrency} at once.`);
    return carryOut(pipeline);
  });
}

async function carryOut(run: PipelineRun): Promise<Conclusion> {
  return tidyUp(run, await runStages(run));
}

/**
 * Each turn starts what is due. All that takes time runs beside this loop, and wakes it. A stage's failure, an abort or a
 * later run of the pipeline changes the phase. `beforeUndo` runs once, between the running stages' going back and the
 * finished ones'.
 */
export async function runStages(run: PipelineRun, beforeUndo?: () => Promise<void>): Promise<Ending> {
  const { state, journal, steering } = run;
  const [forward, undo] = [goingForward(run), undoing(run)];
  const review = reviewing(run, undo);
  for (;;) {
    const seen = snapshotOfNews(run);
    obeySignals(run);

    if (needsNewRun(run)) await continueAsNew(run);
    else if (state.phase === 'forward') forward.startWhatIsDue();
    else if (state.phase === 'review-config') review.start();
    else if (state.phase === 'undo') {
      if (beforeUndo && !state.stored.undoPrepared && state.isIdle) await beforeUndo().then(() => state.preparedUndo());
      if (!beforeUndo || state.stored.undoPrepared) undo.startWhatIsDue();
    }

    if (state.isIdle && !steering.isHeldByBug && !needsNewRun(run)) {
      if (state.isFinished) return afterSuccess(state);
      if (state.phase === 'undo') return afterUndo(state);
      if (state.phase === 'hand-over') {
        const superseded = await handOver(run);
        if (superseded) return superseded;
        continue;
      }
    }
    journal.doing(...describeWait(state, steering.paused), state.isHeld);
    await condition(() => snapshotOfNews(run) !== seen);
  }
}
