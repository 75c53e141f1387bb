import { type Finding, warning } from '../../model/findings.js';
import type { Bounds, Counts, Size, Sizes } from '../../model/plan.js';
import type { Halt } from '../../model/steps.js';
import { count } from '../../model/wording.js';
import { sizeAt } from './halts.js';

/** A stored format, in the lock: where the pods are to stay while a rollout waits. */
export interface Stand {
  /** The fencing step at which it was taken up. */
  step: number;
  /** The halt that the rollout is at, or on its way to. */
  halt?: Halt;
  /** Set short of a halt, as in a pause: the sizes of the sides then, and the workload's. */
  midway?: { sizes: Sizes; size: number };
  /** The workload's size, when that was last reported. */
  size: number;
  /** How many stages are done, which says where the Services point. */
  stage?: number;
  /** Set until a push has been put back, so that it is reported once. */
  push?: Push & { step: number };
}

/** What someone else has done to a workload that must not go past a step. */
export interface Push {
  /** Absent where Kubernetes has recorded no field manager. */
  by?: string;
  /** Completes "Someone ...", such as "changed the size of deployment/web". */
  what: string;
  /** Taken from the count of pods, which an earlier push may explain as well. */
  inferred?: boolean;
  /** How many pods were new, and how many may be, if there were too many. */
  excess?: { found: number; allowed: number };
  /** Pods that stay new, since they have run on their volumes. */
  kept?: string[];
}

export function wholeOf({ replicas, keepOld }: Size): number {
  return replicas + keepOld;
}

/** The sizes that a stand comes to for a workload of this size. Whatever the workload has grown by is old. */
export function sizesAt({ halt, midway }: Pick<Stand, 'halt' | 'midway'>, size: Size, startedNew: number): Sizes {
  const step = halt ? sizeAt(halt, size, startedNew) : size;
  if (!midway) return { old: step.keepOld, new: step.replicas };
  const whole = wholeOf(size);
  const fresh = Math.min(midway.sizes.new, step.replicas);
  const total = midway.sizes.old + midway.sizes.new + whole - midway.size;
  return { old: Math.max(0, Math.min(whole, total - fresh)), new: fresh };
}

/** Putting back makes no new pod: that is a step of the rollout's. Old pods stand in for those that are lacking. */
export function withoutGrowth(allowed: Sizes, present: number, whole: number): Sizes {
  const fresh = Math.min(allowed.new, present);
  return { old: Math.min(whole, allowed.old + allowed.new - fresh), new: fresh };
}

/**
 * The next change of one side's size on the way back to `goal`, or none if it has to wait. Unready new pods hold up no
 * floor, and a controller deletes those first. Below a total of `leastTotal`, a Deployment would make new pods again.
 */
export function moveBack(
  { old, new: fresh }: Counts,
  goal: Sizes,
  { minAvailable, maxTotal }: Pick<Bounds, 'minAvailable' | 'maxTotal'>,
  leastTotal = 0,
): Partial<Sizes> {
  const needed = Math.min(fresh.ready, minAvailable - Math.min(old.ready, goal.old));
  const shrunk = Math.max(goal.new, needed, leastTotal - old.spec);
  if (shrunk < fresh.spec) return { new: shrunk };
  if (old.spec > goal.old) return { old: goal.old };
  const grown = Math.min(goal.old, Math.max(maxTotal, leastTotal + 1, goal.old + goal.new) - fresh.spec);
  return grown > old.spec ? { old: grown } : {};
}

export function excessOver(allowed: Sizes, found: number): Push['excess'] {
  return found > allowed.new ? { found, allowed: allowed.new } : undefined;
}

/** Whether a push is worth a finding, while `open` is still being put back. */
export function isNews(push: Push, open: Push | undefined): boolean {
  if (!open || push.kept) return true;
  return !push.inferred && (push.by !== open.by || push.what !== open.what);
}

export function describePush({ by, what, excess, kept }: Push): Finding {
  const deed = `${by ? `Field manager ${by}` : 'Someone'} ${what}`;
  const effect = excess
    ? `${deed}, which took it past its step: ${count(excess.found, 'new pod')}, where ${excess.allowed} may be.`
    : `${deed}.`;
  if (kept)
    return warning(
      'OtherWriter',
      `${effect} Not put back, since the new version may have written to the volumes: ${kept.slice(0, 10).join(', ')}.`,
      'If the earlier version can read that data, rollward abort brings it back.',
    );
  return warning(
    'OtherWriter',
    `${effect} Rollward puts it back.`,
    'To move the rollout, use rollward approve, resume or abort.',
  );
}
