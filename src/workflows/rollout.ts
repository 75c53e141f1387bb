import { workflowInfo } from '@temporalio/workflow';
import type { TimedRequest } from '../activities/index.js';
import type { Result } from '../model/result.js';
import { readInput } from './calls.js';
import { type Carried, carriedOver } from './continuation.js';
import { goOn, REFUSED, roll } from './roll.js';
import { asWorkflow } from './run.js';

export function rollout(input: unknown, earlier?: Carried): Promise<Result> {
  const carried = carriedOver(earlier);
  return asWorkflow('rollout', carried, async (journal, steering) => {
    if (carried) return goOn({ request: carried.request, journal, steering }, carried.position);
    const read = await readInput(input);
    journal.open(read, read.valid ? read.request.digest : null);
    if (!read.valid) return REFUSED;
    const manifest = read.request.manifest ?? (input as Pick<TimedRequest, 'manifest'>).manifest;
    const request = { ...read.request, manifest, requestedAt: workflowInfo().startTime.toISOString() };
    return roll({ request, journal, steering });
  });
}
