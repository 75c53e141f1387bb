// Which share of a route's requests each version gets.
import type { Sizes } from '../../model/plan.js';
import type { Header, WeightSince } from '../../model/traffic.js';
import type { Push } from '../scaling/stand.js';

const KEPT_WEIGHTS = 30;
const MOST_OVERWRITES = 4;
const CONTEST_MS = 5 * 60_000;
const SIDES = ['old', 'new'] as const;

/** A stored format, in the lock: what is asked of a route, and how far it has followed. */
export interface Routed {
  version: 1;
  /** The weight that the steps have come to. It only rises, and in a rollback only falls. */
  asked: number;
  headers: Header[];
  back?: boolean;
  /** The version label of the new pods, once the canary Service exists. */
  canary?: string;
  /** Since when each side has had a ready pod among its Service's endpoints. */
  servingSince: Partial<Record<keyof Sizes, number>>;
  /** What was last written to the route, or is about to be. */
  shares?: Shares;
  /** When the gateway was seen to have accepted `shares`. */
  acceptedAt?: number;
  /** Who has last undone the split, and the latest times at which anyone has. */
  overwritten?: Push;
  overwrittenAt?: number[];
  weights: WeightSince[];
}

export interface Shares {
  weight: number;
  headers: Header[];
  /** The canary is among the backends, if only at weight 0. */
  hasCanary: boolean;
}

/**
 * The new version's weight: what is asked, as far as its ready pods can carry that. A pod carries its part of the
 * workload's size, or more where pods are lacking on both sides. A loss of old pods never raises the weight past a step,
 * unless no old pod is left.
 */
export function weightFor(asked: number, ready: Sizes, size: number): number {
  if (ready.new === 0) return 0;
  if (ready.old === 0) return 100;
  return Math.min(asked, Math.floor((100 * ready.new) / Math.max(1, Math.min(size, ready.old + ready.new))));
}

/** The least weight that leaves the old side no more than this many pods can carry. */
export function leastWeight(oldPods: number, size: number): number {
  return oldPods >= size ? 0 : Math.ceil((100 * (size - oldPods)) / size);
}

/** The weight that a rollout needs before its old side shrinks to this many pods. */
export function weightToShrink(oldPods: number, size: number): number {
  return oldPods >= size ? 0 : Math.floor((100 * (size - oldPods)) / size);
}

/** Someone puts the route back as often as it is split, as Argo CD's self-heal does. */
export function isContested({ overwrittenAt = [] }: Routed): boolean {
  return (overwrittenAt.at(-1) ?? 0) - (overwrittenAt.at(-MOST_OVERWRITES) ?? -Infinity) < CONTEST_MS;
}

export function withOverwrite(routed: Routed, overwritten: Push, now: number): Routed {
  return { ...routed, overwritten, overwrittenAt: [...(routed.overwrittenAt ?? []), now].slice(-MOST_OVERWRITES) };
}

export interface Scene {
  ready: Sizes;
  /** The same, but with none for a side whose Service has no ready endpoint yet. */
  listed: Sizes;
  size: number;
  propagationMs: number;
  now: number;
}

/** The next state of a route. `isEarly` says that it would differ if the gateway knew of every side's pods. */
export function nextRouted(before: Routed, scene: Scene): { routed: Routed; isEarly: boolean } {
  const { ready, listed, size, propagationMs, now } = scene;
  const servingSince = Object.fromEntries(
    SIDES.flatMap((side) => (listed[side] > 0 ? [[side, before.servingSince[side] ?? now]] : [])),
  ) as Routed['servingSince'];
  const hasWeight = { old: (before.shares?.weight ?? 100) < 100, new: (before.shares?.weight ?? 0) > 0 };
  // Traffic for a side whose endpoints the gateway has not seen yet would get errors, unless it is getting them anyway.
  const isKnown = (side: keyof Sizes, other: keyof Sizes): boolean =>
    hasWeight[side] ||
    (hasWeight[other] && ready[other] === 0) ||
    (listed[side] > 0 && now - (servingSince[side] ?? now) >= propagationMs);
  const known = { old: isKnown('old', 'new') ? ready.old : 0, new: isKnown('new', 'old') ? ready.new : 0 };

  const askedOf = (pods: Sizes): number =>
    before.back ? Math.min(before.asked, leastWeight(pods.old, size)) : before.asked;
  const sharesOf = (pods: Sizes): Shares => ({
    weight: weightFor(askedOf(pods), pods, size),
    headers: pods.new > 0 && !before.back ? before.headers : [],
    hasCanary: before.canary !== undefined,
  });
  const [possible, ideal] = [sharesOf(known), sharesOf(ready)];
  const isFirstTooSoon = !before.shares && SIDES.some((side) => known[side] !== ready[side]);
  const isEarly =
    isFirstTooSoon || possible.weight !== ideal.weight || possible.headers.length !== ideal.headers.length;
  const routed = { ...before, asked: askedOf(known), servingSince };
  if (isFirstTooSoon) return { routed, isEarly };

  const isNews = possible.weight !== before.shares?.weight;
  const weights = isNews
    ? [...before.weights, { at: new Date(now).toISOString(), weight: possible.weight }]
    : before.weights;
  return { routed: { ...routed, shares: possible, weights: weights.slice(-KEPT_WEIGHTS) }, isEarly };
}
