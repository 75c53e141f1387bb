import type { Counts, Direction } from '../../model/plan.js';
import type { Halt } from '../../model/steps.js';
import type { Observation } from '../../planning/scaling/observation.js';
import type { Goal, Verdict, Waiting } from '../../planning/scaling/verdict.js';
import type { Hindrance } from '../../traffic/router.js';
import { followDrains } from './drains.js';
import type { OpenSession } from './session.js';

/** Keeps routes and drains in step with the pods, and says what has to happen before the verdict can be acted on. */
export async function mindTraffic(
  session: OpenSession,
  { direction, goal, halt }: { direction: Direction; goal: Goal; halt?: Halt },
  observation: Observation,
  verdict: Verdict,
): Promise<Hindrance | undefined> {
  // A rollback begins with the traffic, and a new plan with another look.
  if (verdict.kind === 'failed' || verdict.kind === 'resized') return undefined;
  const resizes = 'resizes' in verdict ? verdict.resizes : [];
  const routing = await session.router?.follow?.(session, observation, {
    direction,
    halt,
    resizes,
    isJudged: goal.until === 'ready',
  });
  // A route that someone has put back reaches the pods that drain, too.
  const draining = await followDrains(session, routing?.cause !== undefined, resizes);

  if (resizes.some(({ controller, replicas }) => replicas < controller.spec.replicas)) return routing;
  const isArriving = verdict.kind === 'reached' || (verdict.kind === 'wait' && verdict.lingering !== undefined);
  return isArriving && (goal.until === 'whole' || goal.until === 'drained') ? (routing ?? draining) : undefined;
}

export function hinderedBy({ what, cause, usualMs, lookAgainMs }: Hindrance, counts: Counts): Waiting {
  return { kind: 'wait', counts, what, cause, probationMs: usualMs, lookAgainMs };
}
