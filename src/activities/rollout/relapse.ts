import { Problem } from '../../model/findings.js';
import { unhealthyIn } from '../../planning/diagnosis/unhealthy.js';
import { resolveBounds } from '../../planning/scaling/bounds.js';
import type { Observation } from '../../planning/scaling/observation.js';
import { diagnoseRelapse } from '../../planning/scaling/verification.js';
import type { EvidenceReader } from '../shared/evidence.js';
import type { OpenSession } from './session.js';

/** For a rollout that stands still: throws if new pods have restarted and left the workload below its floor. */
export async function failOnRelapse(
  { record }: OpenSession,
  evidenceReader: EvidenceReader,
  observation: Observation,
): Promise<void> {
  const { minAvailable } = resolveBounds(record.pace, observation.ownSize ?? observation.size);
  const rule = { floor: minAvailable, settleMs: record.timing.settleMs };
  const relapse = record.canRollBack
    ? diagnoseRelapse(observation, rule, evidenceReader.gathered, Date.now())
    : undefined;
  if (!relapse) return;
  await evidenceReader.gather(unhealthyIn(observation, evidenceReader.gathered, Date.now(), true));
  throw new Problem(
    evidenceReader.qualify(diagnoseRelapse(observation, rule, evidenceReader.gathered, Date.now()) ?? relapse),
  );
}
