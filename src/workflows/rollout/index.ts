import { workflowInfo } from '@temporalio/workflow';
import type { TimedRequest } from '../../activities/index.js';
import type { ParentContext } from '../../model/pipeline.js';
import type { Result } from '../../model/result.js';
import { readInput } from '../shared/calls.js';
import { type Carried, carriedOver, withErrand } from './continuation.js';
import { goOn, REFUSED, roll } from './roll.js';
import { asWorkflow, type Run } from '../shared/run.js';
import { withCompanion } from '../scheduler-upgrade/index.js';

export function rollout(input: unknown, earlier?: Carried, errand?: ParentContext): Promise<Result> {
  const carried = carriedOver(earlier);
  return asWorkflow('rollout', carried, async (journal, steering) => {
    if (carried) return goOn(verifying({ request: carried.request, journal, steering }), carried.position);
    // An undo's input names no change, since that is in the cluster's memory.
    const undoes = withErrand({ digest: '' }, errand).errand?.undo;
    const read = await readInput(undoes ? { ...(input as object), restart: true } : input);
    journal.open(read, read.valid ? read.request.digest : null);
    if (!read.valid) return REFUSED;
    const manifest = read.request.manifest ?? (input as Pick<TimedRequest, 'manifest'>).manifest;
    const request = {
      ...read.request,
      ...(undoes && { restart: undefined }),
      manifest,
      requestedAt: workflowInfo().startTime.toISOString(),
    };
    return roll(verifying({ request: withErrand(request, errand), journal, steering }));
  });
}

/** The undo of a scheduler upgrade is a rollout, and is verified as the upgrade's own rollback would be. */
function verifying(run: Run): Run {
  return run.request.errand?.scheduler ? withCompanion(run) : run;
}
