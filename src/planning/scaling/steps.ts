import type { Bounds, Counts, Plan, Sizes, Step } from '../../model/plan.js';
import { nextMove } from './next-move.js';

function healthy(sizes: Sizes, readyNew: number): Counts {
  return {
    old: { spec: sizes.old, ready: sizes.old, pods: sizes.old },
    new: { spec: sizes.new, ready: Math.min(readyNew, sizes.new), pods: sizes.new },
  };
}

/**
 * Predicts the steps by running `nextMove` on pods that all turn ready.
 *
 * A step shrinks the old side and refills the new one together, so that each pod that turns ready can be used at
 * once. Where the refill has to wait for old pods to go, it is a step of its own.
 */
export function planSteps(start: Sizes, bounds: Bounds, { underWay = false } = {}): Plan {
  const steps: Step[] = [];
  for (let from = start; ; ) {
    const { old } = nextMove(healthy(from, from.new), bounds);
    const refilled = nextMove(healthy({ old, new: from.new }, from.new), bounds).new;
    if (old === from.old && refilled === from.new) return { bounds, start, steps };

    // What is already there at the start was not made by this rollout, and may never turn ready.
    const needsReady = bounds.wholeSteps && (underWay || steps.length > 0) ? Math.min(from.new, bounds.replicas) : 0;
    if (bounds.oldGoneFirst && old !== from.old && refilled !== from.new) {
      steps.push({ old, new: from.new, needsReady });
    }
    steps.push({ old, new: refilled, needsReady });
    from = { old, new: refilled };
  }
}

export function isReached(sizes: Sizes, step: Sizes, bounds: Bounds): boolean {
  return sizes.old <= Math.max(step.old, bounds.keepOld) && sizes.new >= Math.min(step.new, bounds.replicas);
}
