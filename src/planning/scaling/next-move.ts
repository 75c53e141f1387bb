import { sum } from '../../model/json.js';
import type { Bounds, Counts, SideCount, Sizes, Step } from '../../model/plan.js';

/**
 * The sizes that each side can safely be given now. They equal the present sizes when the rollout has to wait.
 * The two are safe in either order, or one without the other. With `step`, neither side goes past it.
 *
 * A controller deletes its unready pods first. So the old side may shrink to `minAvailable - new.ready` whatever its
 * health: either it loses only unready pods, or it keeps that many ready ones.
 */
export function nextMove(counts: Counts, bounds: Bounds, step?: Step): Sizes {
  return { old: shrinkOld(counts, bounds, step), new: resizeNew(counts, bounds, step) };
}

function shrinkOld({ old, new: fresh }: Counts, bounds: Bounds, step: Step | undefined): number {
  if (step && fresh.ready < step.needsReady) return old.spec;
  let size = bounds.minAvailable - Math.min(fresh.ready, bounds.replicas);
  // Unready pods hold up no floor. They go last, in case they are only having a bad minute.
  if (fresh.spec >= bounds.replicas) size = Math.min(size, old.ready);
  return Math.min(old.spec, Math.max(size, bounds.keepOld, step?.old ?? 0));
}

function resizeNew({ old, new: fresh }: Counts, bounds: Bounds, step: Step | undefined): number {
  if (fresh.spec > bounds.replicas) {
    // A surplus may go if it is unready, or if the floor holds without it when the old side has shrunk as well.
    const spare = fresh.ready <= bounds.replicas || bounds.replicas + old.ready >= bounds.minAvailable;
    return spare ? bounds.replicas : fresh.spec;
  }
  if (bounds.oldGoneFirst && old.pods > old.spec) return fresh.spec;
  return Math.max(fresh.spec, Math.min(bounds.replicas, bounds.maxTotal - old.spec, step?.new ?? Infinity));
}

export interface OldController extends SideCount {
  /** Its size at the end. */
  keep: number;
}

/**
 * Shares a smaller total among several old controllers: unready pods first, then in the order given.
 * `readyNeeded` is the old side's part of the floor. It binds only where `keep` protects unready pods.
 */
export function shareShrinkage(controllers: OldController[], total: number, readyNeeded: number): number[] {
  let excess = sum(controllers.map(({ spec }) => spec)) - total;
  let spareReady = sum(controllers.map(({ ready }) => ready)) - readyNeeded;
  const take = (most: number): number => {
    const taken = Math.max(0, Math.min(most, excess));
    excess -= taken;
    return taken;
  };
  return controllers
    .map(({ spec, ready, keep }) => ({ keep, size: spec - take(spec - Math.max(keep, ready)) }))
    .map(({ size, keep }) => {
      const taken = take(Math.min(size - keep, spareReady));
      spareReady -= taken;
      return size - taken;
    });
}
