import type { Pod } from '../../model/kubernetes.js';
import { isActive, isReady } from '../scaling/readiness.js';
import type { Lineup } from './lineup.js';

/** No ordinal is this high, so every pod that is made has `status.currentRevision`, and none is replaced. */
export const FROZEN_PARTITION = 2147483647;

/** What decides the version of the next pod that the controller makes. With no partition, the strategy is OnDelete. */
export interface Posture {
  template: 'wanted' | 'earlier';
  partition?: number;
}

/** A StatefulSet's places, by index. */
export interface Ordinals {
  places: ('old' | 'new' | 'vacant')[];
  /** The indices that have the new version, and keep it. */
  canaries: number[];
  parallel: boolean;
  /** `status.currentRevision` is the earlier version. The controller moves it on when a shrink leaves no more places than new pods. */
  currentIsEarlier: boolean;
}

/** The lowest canary, if no other place is above it, so that a partition can tell the two apart. */
export function partitionBelow({ places, canaries, currentIsEarlier }: Ordinals): number | undefined {
  const within = canaries.filter((index) => index < places.length);
  const lowest = Math.min(places.length, ...within);
  return currentIsEarlier && lowest + within.length === places.length ? lowest : undefined;
}

/** Every pod that is made is old, but for a canary that has to come back. */
export function ordinalPosture(ordinals: Ordinals): Posture {
  const { places, canaries, parallel, currentIsEarlier } = ordinals;
  const vacant = places.flatMap((place, index) => (place === 'vacant' ? index : []));
  if (vacant.some((index) => canaries.includes(index))) {
    const partition = partitionBelow(ordinals);
    if (partition !== undefined) return { template: 'wanted', partition };
    const next = parallel ? vacant : vacant.slice(0, 1);
    if (next.every((index) => canaries.includes(index))) return { template: 'wanted' };
  }
  const isReliable = currentIsEarlier && places.length > places.filter((place) => place === 'new').length;
  return isReliable ? { template: 'wanted', partition: FROZEN_PARTITION } : { template: 'earlier' };
}

/** The places that have the new version, and then the highest of those that are being filled. */
export function firstCanaries(places: Ordinals['places'], allowed: number): number[] {
  const indicesOf = (kind: string): number[] =>
    places.flatMap((place, index) => (place === kind ? index : [])).reverse();
  return [...indicesOf('new'), ...indicesOf('vacant')].slice(0, allowed);
}

/** The new pods beyond those allowed: the unready first, then the latest. */
export function surplusOf({ newPods }: Lineup, allowed: number): Pod[] {
  const key = (pod: Pod): string =>
    `${isReady(pod) ? 0 : 1} ${pod.metadata.creationTimestamp ?? ''} ${pod.spec?.nodeName ?? '~'}`;
  return newPods
    .filter(isActive)
    .sort((a, b) => (key(a) < key(b) ? -1 : 1))
    .slice(allowed)
    .reverse();
}

/** Those of the surplus that the floor can spare now. */
export function spareOf(surplus: Pod[], { oldPods, newPods }: Lineup, minAvailable: number): Pod[] {
  const room = Math.max(0, [...oldPods, ...newPods].filter(isReady).length - minAvailable);
  return [...surplus.filter((pod) => !isReady(pod)), ...surplus.filter(isReady).slice(0, room)];
}

/** A DaemonSet makes every pod from its template, so it has the earlier one whenever a place is to be filled with that. */
export function nodePosture({ places, oldPods, newPods }: Lineup, allowed: number): Posture {
  const [old, fresh] = [oldPods.filter(isActive).length, newPods.filter(isActive).length];
  return { template: fresh > allowed || (fresh === allowed && old + fresh < places) ? 'earlier' : 'wanted' };
}
