import { type Finding, warning } from '../../model/findings.js';
import type { Bounds, Direction, Pace, Plan } from '../../model/plan.js';
import { count } from '../../model/wording.js';
import { boundsForRollback, resolveBounds, surgeOf } from './bounds.js';
import { boundsUpTo } from './halts.js';
import { type Observation, sizesOf } from './observation.js';
import { planSteps } from './steps.js';
import type { Goal, Verdict } from './verdict.js';

/** A pod on a dead node never finishes shutting down. That is no reason to fail a rollout that is otherwise done. */
const LINGER_MS = 30_000;

/** How long a wait may see no progress. */
export function patience({ lingering, probationMs }: Verdict & { kind: 'wait' }, deadlineMs: number): number {
  return lingering ? Math.min(LINGER_MS, deadlineMs) : deadlineMs + probationMs;
}

/** A watch is quick, but a verdict that ends the rollout, or a step after a delay, rests on the API server's word. */
export function needsFreshRead({ kind }: Verdict, { goal, bounds }: { goal: Goal; bounds: Bounds }): boolean {
  if (kind === 'reached') return goal.until === 'whole' || goal.until === 'drained';
  return kind === 'scale' ? bounds.wholeSteps : kind !== 'wait';
}

/** The plan from where things stand. A workload that grows itself keeps the surge that it was given, unless that can be steered. */
export function replan(record: { pace: Pace; bounds: Bounds }, observation: Observation, direction: Direction): Plan {
  const { growsItself, ceiling, ownSize: size = observation.size } = observation;
  const sameTotal = size.replicas + size.keepOld === record.bounds.replicas + record.bounds.keepOld;
  const surge = (growsItself && ceiling === undefined) || sameTotal ? surgeOf(record.bounds) : undefined;
  const own = (direction === 'back' && !observation.inPlace ? boundsForRollback : resolveBounds)(
    record.pace,
    size,
    surge,
  );
  const bounds = boundsUpTo(own, observation.size);
  return planSteps(sizesOf(observation), bounds, { underWay: direction === 'forward' });
}

export function lingeringFinding(pods: string[], cause: Finding | undefined): Finding {
  if (cause?.code === 'NodeDown') return { ...cause, severity: 'warning' };
  return warning(
    'SlowTermination',
    `${count(pods.length, 'replaced pod')} had not finished shutting down when the rollout ended.`,
    'If that lasts beyond the grace period, look at their nodes and finalizers.',
    pods.slice(0, 10),
  );
}
