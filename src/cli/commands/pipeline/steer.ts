import { error, invalidInput } from '../../../model/findings.js';
import type { JsonObject } from '../../../model/json.js';
import { type CorrectionOptions, readCorrection } from '../../files/correction.js';
import { askWorker, decide } from '../shared/decide.js';
import type { Output } from '../../views/output.js';
import type { SteerOptions } from '../steer.js';

async function steerStage(
  signal: 'retry' | 'skip',
  options: SteerOptions,
  output: Output,
  ref: string,
  fields: { stage: string; with?: JsonObject },
): Promise<number> {
  const asked = await askWorker(options, output, ref);
  const { type, id } = asked.before;
  if (type !== 'pipeline')
    throw invalidInput(`${id ?? ref} is not a pipeline.`, "Give pipeline/NAME, or the pipeline's workflow id.");
  return decide(asked, signal, fields, (message) =>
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
