import { decide, readFromWorker } from '../../../client/steer.js';
import { error, invalidInput } from '../../../model/findings.js';
import type { JsonObject } from '../../../model/json.js';
import { hasStages } from '../../../model/workflow-contract.js';
import { type CorrectionOptions, readCorrection } from '../../files/correction.js';
import type { SteerOptions } from '../../options.js';
import type { Output } from '../../views/output.js';
import { printDecision } from '../../views/status.js';
import { openRun } from '../shared/open-run.js';

async function steerStage(
  signal: 'retry' | 'skip',
  options: SteerOptions,
  output: Output,
  ref: string,
  fields: { stage: string; with?: JsonObject },
): Promise<number> {
  const reader = await openRun(options, output, ref);
  const { type, id } = await readFromWorker(reader, options.cluster);
  if (!hasStages(type))
    throw invalidInput(`${id ?? ref} is not a pipeline.`, "Give pipeline/NAME, release/NAME, or the workflow's id.");
  return printDecision(output, signal, await decide(reader, signal, options, fields), (message) =>
    error('InvalidInput', message, 'See where each stage stands with rollward status.'),
  );
}

export async function retry(
  options: SteerOptions & CorrectionOptions,
  output: Output,
  ref: string,
  stage: string,
): Promise<number> {
  output.subject = { type: 'pipeline' };
  const { fields, findings } = await readCorrection(options);
  output.keep(findings);
  return steerStage('retry', options, output, ref, { stage, with: fields });
}

export function skip(options: SteerOptions, output: Output, ref: string, stage: string): Promise<number> {
  output.subject = { type: 'pipeline' };
  return steerStage('skip', options, output, ref, { stage });
}
