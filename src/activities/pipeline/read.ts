import { type Finding, findingsOf } from '../../model/findings.js';
import { valueAt } from '../../model/json.js';
import type { Pipeline, StageType } from '../../model/pipeline.js';
import { checkStageInput, readPipeline } from '../../pipeline/read.js';
import type { Keys } from '../shared/attempt.js';
import { type ReadInput, withKeyedDigest } from '../shared/read-input.js';

export function readPipelineInput(input: unknown, cluster: string, keys?: Keys): ReadInput<{ pipeline: Pipeline }> {
  const text = (field: string): string | null => {
    const value = valueAt(input, [field]);
    return typeof value === 'string' ? value.slice(0, 100) : null;
  };
  const subject = { namespace: text('namespace') ?? 'default', target: `pipeline/${text('name') ?? ''}` };
  try {
    const pipeline = readPipeline(input, cluster, undefined, keys?.encrypts);
    return { valid: true, ...subject, pipeline: withKeyedDigest(pipeline, keys) };
  } catch (thrown) {
    return { valid: false, ...subject, findings: findingsOf(thrown) };
  }
}

export function vetRetry(type: StageType, input: unknown, keys?: Keys): Finding[] {
  try {
    checkStageInput(type, input, keys?.encrypts);
    return [];
  } catch (thrown) {
    return findingsOf(thrown);
  }
}
