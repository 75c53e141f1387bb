import { workflowInfo } from '@temporalio/workflow';
import type { TimedRequest } from '../activities/index.js';
import type { Result } from '../model/result.js';
import { readInput } from './calls.js';
import { REFUSED, roll } from './roll.js';
import { asWorkflow } from './run.js';

export function rollout(input: unknown): Promise<Result> {
  return asWorkflow('rollout', async (journal, steering) => {
    const read = await readInput(input);
    journal.open(read, read.valid ? read.request.digest : null);
    if (!read.valid) return REFUSED;
    const manifest = read.request.manifest ?? (input as Pick<TimedRequest, 'manifest'>).manifest;
    const request = { ...read.request, manifest, requestedAt: workflowInfo().startTime.toISOString() };
    return roll({ request, journal, steering });
  });
}
