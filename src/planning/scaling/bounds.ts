import type { Amount, Bounds, Pace, Size } from '../../model/plan.js';

/** A number as it is, or a percentage of `total`. */
export function resolveAmount(amount: Amount, total: number, round: (value: number) => number): number {
  return typeof amount === 'number' ? amount : round((Number.parseInt(amount, 10) * total) / 100);
}

/** As in Kubernetes: surge rounds up, unavailable rounds down, and 0 and 0 become 0 and 1. */
export function fenceposts(maxSurge: Amount, maxUnavailable: Amount, total: number): Fenceposts {
  const surge = resolveAmount(maxSurge, total, Math.ceil);
  const unavailable = resolveAmount(maxUnavailable, total, Math.floor);
  return { surge, unavailable: surge === 0 && unavailable === 0 ? 1 : unavailable };
}

export interface Fenceposts {
  surge: number;
  unavailable: number;
}

export function fencepostsOf(pace: Pace, total: number): Fenceposts {
  switch (pace.style) {
    case 'recreate':
      return { surge: 0, unavailable: total };
    case 'rolling':
      return fenceposts(pace.maxSurge, pace.maxUnavailable, total);
    case 'batches': {
      const batch = resolveAmount(`${Math.abs(pace.updatePercent)}%`, total, Math.ceil);
      return pace.updatePercent > 0 ? { surge: batch, unavailable: 0 } : { surge: 0, unavailable: batch };
    }
  }
}

/**
 * The floor and ceiling for a size. `surge` replaces the pace's own where one is already in use.
 *
 * There is always room to move. A request that leaves none is refused beforehand, but a size can also change under
 * a running rollout, or differ in a rollback; then the floor gives way by one pod.
 */
export function resolveBounds(pace: Pace, size: Size, surge?: number): Bounds {
  const total = size.replicas + size.keepOld;
  const posts = fencepostsOf(pace, total);
  const maxTotal = total + (surge ?? posts.surge);
  const floor = Math.max(total - posts.unavailable, pace.minimumReplicas);
  return {
    replicas: size.replicas,
    keepOld: size.keepOld,
    minAvailable: Math.max(0, Math.min(floor, total, maxTotal - 1)),
    maxTotal,
    wholeSteps: pace.style !== 'rolling' || pace.wholeSteps,
    oldGoneFirst: pace.style === 'recreate' || (pace.style === 'batches' && pace.updatePercent < 0),
  };
}

/** A rollback to a size that equals the minimum needs one pod of surge. The growth that it undoes had that pod. */
export function boundsForRollback(pace: Pace, size: Size, surge?: number): Bounds {
  const bounds = resolveBounds(pace, size, surge);
  const tight = pace.minimumReplicas > 0 && pace.minimumReplicas >= bounds.maxTotal;
  return tight ? resolveBounds(pace, size, 1) : bounds;
}

export function surgeOf({ maxTotal, replicas, keepOld }: Bounds): number {
  return maxTotal - replicas - keepOld;
}
