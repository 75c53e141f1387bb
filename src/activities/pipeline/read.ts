import { type Finding, findingsOf } from '../../model/findings.js';
import { valueAt } from '../../model/json.js';
import type { Pipeline, StageType } from '../../model/pipeline.js';
import { checkStageInput, readPipeline } from '../../pipeline/read.js';
import type { ReadInput } from '../read-input.js';

export function readPipelineInput(input: unknown, cluster: string): ReadInput<{ pipeline: Pipeline }> {
  const text = (field: string): string | null => {
    const value = valueAt(input, [field]);
    return typeof value === 'string' ? value.slice(0, 100) : null;
  };
  const subject = { namespace: text('namespace') ?? 'default', target: `pipeline/${text('name') ?? ''}` };
  try {
    return { valid: true, ...subject, pipeline: readPipeline(input, cluster) };
  } catch (thrown) {
    return { valid: false, ...subject, findings: findingsOf(thrown) };
  }
}

export function vetRetry(type: StageType, input: unknown): Finding[] {
  try {
    checkStageInput(type, input);
    return [];
  } catch (thrown) {
    return findingsOf(thrown);
  }
}
