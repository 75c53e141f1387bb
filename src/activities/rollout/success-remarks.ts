import { type Finding, warning } from '../../model/findings.js';
import type { ChangeSummary } from '../../model/plan.js';
import type { Observation } from '../../planning/scaling/observation.js';
import type { OpenSession } from './session.js';
import { remarkOnSpread } from './spread.js';

/** What a success has to admit, now that the pods are as they will stay. */
export async function remarkOnSuccess({ record, fence }: OpenSession, observation: Observation): Promise<Finding[]> {
  const spread = await remarkOnSpread(fence.api, fence.ref.namespace, observation);
  return [...untested(record.change, observation.size.replicas), ...spread];
}

export function untested({ images, fields }: ChangeSummary, replicas: number): Finding[] {
  const changesPods = images.length > 0 || fields.some((path) => path.startsWith('spec.template'));
  if (replicas > 0 || !changesPods) return [];
  const message = 'The workload has no pods, so none has tested the new version.';
  return [warning('Untested', message, 'Watch it when it is next scaled up.')];
}
