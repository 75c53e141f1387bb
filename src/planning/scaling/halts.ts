import type { Bounds, Size, Sizes } from '../../model/plan.js';
import type { Halt } from '../../model/steps.js';
import { type Observation, sizesOf } from './observation.js';
import { isReady } from './readiness.js';

/** A percentage rounds up, so that a canary always has a pod. */
export function sizeAt(halt: Halt, { replicas, keepOld }: Size, atLeast = 0): Size {
  if ('beside' in halt) return { replicas, keepOld: replicas };
  const total = replicas + keepOld;
  if ('weight' in halt) {
    // Each side rounds up to carry its share, which can take one pod more than the total.
    const fresh = Math.min(replicas, Math.max(1, Math.ceil((total * halt.weight) / 100), atLeast));
    const needed = Math.ceil((total * (100 - halt.weight)) / 100);
    return { replicas: fresh, keepOld: Math.min(total + 1 - fresh, Math.max(total - fresh, needed)), whole: total };
  }
  const wanted = 'replicas' in halt ? halt.replicas : Math.ceil((total * halt.percent) / 100);
  const fresh = Math.min(replicas, Math.max(wanted, atLeast));
  return { replicas: fresh, keepOld: total - fresh };
}

/** The new pods that a rollout took over with a workload that grows itself are not its to remove. */
export function startedNew({ growsItself }: Observation, start: Sizes): number {
  return growsItself ? start.new : 0;
}

/** The old controller that keeps the old side's pods: the healthiest, or where none has a pod, the earlier version's. */
export function stableIndex({ old }: Pick<Observation, 'old'>): number {
  const health = old.map(
    ({ controller, pods, isEarlier }) =>
      pods.filter(isReady).length + Math.sign(controller.spec.replicas) + (isEarlier ? 0.5 : 0),
  );
  return health.lastIndexOf(Math.max(...health));
}

/** The workload as one that ends at the halt. The rest of the planning then needs to know nothing of canaries. */
export function upTo(halt: Halt | undefined, observation: Observation, start: Sizes): Observation {
  const sizes = sizesOf(observation);
  if (!halt || start.old === 0 || observation.old.length === 0) return observation;
  const size = sizeAt(halt, observation.size, observation.staysNew ? sizes.new : startedNew(observation, start));
  const stable = stableIndex(observation);
  const old = observation.old.map((side, index) => ({ ...side, keep: index === stable ? size.keepOld : 0 }));
  return { ...observation, size, old, ownSize: observation.size };
}

/** The workload's own bounds, on the way to a halt. Side by side, each version has the full size. */
export function boundsUpTo(own: Bounds, size: Size): Bounds {
  return { ...own, ...size, maxTotal: Math.max(own.maxTotal, size.replicas + size.keepOld) };
}

/** A workload that grows itself fills up to its ceiling. So the ceiling falls with the old side, or it would overshoot. */
export function ceilingFor({ replicas, keepOld, maxTotal }: Bounds, old: number): number {
  return keepOld > 0 ? Math.min(maxTotal, replicas + Math.max(old, keepOld)) : maxTotal;
}
