// A DaemonSet's surge. A pod that is set aside goes on serving, while the controller takes its node for empty.
import { isSetAside, type Pod } from '../../model/kubernetes.js';
import type { Bounds, Sizes } from '../../model/plan.js';
import { surgeOf } from '../scaling/bounds.js';
import { isActive, isReady, readyPods } from '../scaling/readiness.js';
import type { IsNew } from './lineup.js';
import { nodeOf, queueOf } from './nodes.js';

/** A pod that has been set aside, and the one that the controller has made in its place. */
export interface Pair {
  aside: Pod;
  successor?: Pod;
}

export interface Swaps {
  stop: Pod[];
  setAside: Pod[];
}

export function pairsOf(pods: Pod[]): Pair[] {
  const active = pods.filter(isActive);
  const successors = new Map(active.filter((pod) => !isSetAside(pod)).map((pod) => [nodeOf(pod), pod]));
  return active.filter(isSetAside).map((aside) => ({ aside, successor: successors.get(nodeOf(aside)) }));
}

function first<T>(items: T[], most: number): T[] {
  return items.slice(0, Math.max(0, most));
}

/** The pods on the way to one version, and the sizes of the sides that they make up. */
export interface Swapping {
  oldPods: Pod[];
  newPods: Pod[];
  sizes: Sizes;
  minReadySeconds: number;
}

/**
 * The moves towards sizes that `nextMove` has allowed. Counts cannot tell nodes apart, so this may do less: a ready pod
 * stops only for a ready one on its own node.
 */
export function swapsTo(goal: Sizes, swapping: Swapping, bounds: Bounds, now: number): Swaps {
  const { oldPods, newPods, sizes, minReadySeconds } = swapping;
  const queue = queueOf(oldPods);
  const aside = oldPods.filter((pod) => isActive(pod) && isSetAside(pod));
  const served = new Set(readyPods(newPods, { minReadySeconds, settleMs: 0 }, now).map(nodeOf));
  const filled = new Set(newPods.filter(isActive).flatMap((pod) => nodeOf(pod) ?? []));
  // If every place has its new pod, a node without one is no longer the DaemonSet's.
  const isDropped = (pod: Pod): boolean => filled.size >= sizes.new && !filled.has(nodeOf(pod) ?? '');
  // Each of these makes a new pod, which must not take the rollout past its halt.
  const failing = first(
    queue.filter((pod) => !isReady(pod)),
    bounds.replicas - sizes.new,
  );
  const stop = first(
    [
      ...aside.filter((pod) => !isReady(pod)),
      ...failing,
      ...aside.filter((pod) => isReady(pod) && (served.has(nodeOf(pod)) || isDropped(pod))),
    ],
    sizes.old - goal.old,
  );
  const waiting = queue.filter((pod) => !stop.includes(pod));
  const lacking = goal.new - sizes.new - (queue.length - waiting.length);
  return { stop, setAside: first(waiting, Math.min(lacking, surgeOf(bounds) - aside.length)) };
}

/** After a change of course: the pairs that do not lead from another version to the one that is now wanted. */
export function strayPairs(pods: Pod[], isNew: IsNew): Pair[] {
  return pairsOf(pods).filter(({ aside, successor }) => isNew(aside) || (successor !== undefined && !isNew(successor)));
}

/** Leaves a node with one pod: the one that was there first, unless only the other is ready. */
export function dissolution({ aside, successor }: Pair): { handBack?: Pod; stop?: Pod } {
  if (!successor) return { handBack: aside };
  if (isReady(successor) && !isReady(aside)) return { stop: aside };
  // Of two pods on a node the controller keeps the older, and within one second it goes by their names.
  const isOlder = (aside.metadata.creationTimestamp ?? '') < (successor.metadata.creationTimestamp ?? '');
  return isOlder ? { handBack: aside, stop: successor } : { stop: successor };
}

/**
 * The pairs to give up where only `allowed` nodes may have the new version. One that leads there goes before any other
 * surplus pod, since its old pod still serves. One that leads back goes if its new pod is needed after all.
 */
export function pairsPast(pods: Pod[], isNew: IsNew, allowed: number): Pair[] {
  const pairs = pairsOf(pods);
  const idle = pairs.filter(({ aside, successor }) => successor && isNew(aside) === isNew(successor));
  if (idle.length > 0) return idle;
  const progress = ({ successor }: Pair): number => (successor ? Number(isReady(successor)) : -1);
  const onward = pairs.filter(({ aside }) => !isNew(aside)).sort((a, b) => progress(a) - progress(b));
  const made = pods.filter((pod) => isActive(pod) && isNew(pod) && !isSetAside(pod)).length;
  const excess = made + onward.filter(({ successor }) => !successor).length - allowed;
  const backward = pairs.filter(({ aside }) => isNew(aside));
  return excess > 0 ? first(onward, excess) : first(backward, -excess);
}

/** How surplus new pods give way to earlier ones, with no node left unserved. */
export function swapsBack(pods: Pod[], isNew: IsNew, surplus: Pod[], surge: number): Swaps {
  const pairs = pairsOf(pods);
  const done = pairs.filter(
    ({ aside, successor }) => isNew(aside) && (!isReady(aside) || (successor !== undefined && isReady(successor))),
  );
  return {
    stop: [...surplus.filter((pod) => !isReady(pod)), ...done.map(({ aside }) => aside)],
    setAside: first(surplus.filter(isReady), surge - pairs.length),
  };
}
