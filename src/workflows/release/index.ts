// A release, from its input to its outcome. Its stages are a pipeline's, and come from its plan.
import type { JsonObject } from '../../model/json.js';
import type { Result } from '../../model/result.js';
import { startingState } from '../../pipeline/stored.js';
import type { PipelineRun } from '../pipeline/context.js';
import { parentContextIn } from '../shared/this-workflow.js';
import { runStages } from '../pipeline/index.js';
import { type Carried, open } from '../pipeline/loop.js';
import { tidyUp } from '../pipeline/tidy-up.js';
import { asWorkflow, type Conclusion, REFUSED } from '../shared/run.js';
import { passOnApprovals } from './approvals.js';
import { begin } from './begin.js';
import { briefOf } from './brief.js';
import { closeRevision, prune, rollbackHooks } from './end.js';

export function release(input: unknown, continued?: Carried, fromParent?: unknown): Promise<Result> {
  return asWorkflow('release', input, continued, async (run, carried) => {
    if (carried) return carryOut(open(run, carried.board, input as JsonObject));
    const read = await run.callLocal('readReleaseInput', input);
    run.journal.open(read, read.valid ? read.request.digest : null);
    run.gates.setUp(read, parentContextIn(fromParent)?.permit);
    if (!read.valid) return REFUSED;

    const { request } = read;
    if (read.isInline)
      ({ stored: request.stored } = await run.call('storeManifests', 'store the manifests', { release: input }));
    const { concurrency, onFailure, onConflict, digest } = request;
    const settings = { name: `release/${request.name}`, concurrency, onFailure, onConflict, digest };
    const pipeline = open(run, startingState({ ...settings, allOrNothing: true, dryRun: false, stages: [] }), {});

    // Plans, locks, and opens the revision. The run may end here: nothing has to change, or it is refused.
    const early = await begin(pipeline, request, input as JsonObject, parentContextIn(fromParent));
    return early ?? carryOut(pipeline);
  });
}

async function carryOut(run: PipelineRun): Promise<Conclusion> {
  const { change, report } = briefOf(run);
  run.journal.show({ change });
  run.journal.showReports({ release: report });
  passOnApprovals(run);

  let ending = await runStages(run, () => rollbackHooks(run, 'pre'));
  run.steering.close('the release is ending');
  if (ending.outcome === 'rolled-back' || ending.outcome === 'aborted') await rollbackHooks(run, 'post');
  const pruned = ending.outcome === 'succeeded' || ending.outcome === 'unchanged' ? await prune(run) : undefined;
  ending = await closeRevision(run, ending, pruned);
  return tidyUp(run, ending);
}
