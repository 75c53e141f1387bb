import { Problem } from '../model/findings.js';
import { resolveBounds } from '../planning/bounds.js';
import type { Observation } from '../planning/observation.js';
import { suspectsOf } from '../planning/suspects.js';
import { diagnoseRelapse } from '../planning/verification.js';
import type { OpenSession } from './context.js';
import type { Inquiry } from './inquiry.js';

/** For a rollout that stands still: throws if new pods have restarted and left the workload below its floor. */
export async function failOnRelapse(
  { record }: OpenSession,
  inquiry: Inquiry,
  observation: Observation,
): Promise<void> {
  const { minAvailable } = resolveBounds(record.pace, observation.ownSize ?? observation.size);
  const rule = { floor: minAvailable, settleMs: record.timing.settleMs };
  const relapse = record.canRollBack ? diagnoseRelapse(observation, rule, inquiry.clues, Date.now()) : undefined;
  if (!relapse) return;
  await inquiry.gather(suspectsOf(observation, inquiry.clues, Date.now(), true));
  throw new Problem(inquiry.qualify(diagnoseRelapse(observation, rule, inquiry.clues, Date.now()) ?? relapse));
}
