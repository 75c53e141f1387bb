import { error, type Finding } from '../../model/findings.js';
import { REVISION_LABEL, type StatefulSet } from '../../model/in-place.js';
import type { Pod } from '../../model/kubernetes.js';
import { isActive, isReady } from '../scaling/readiness.js';
import { type IsNew, type Lineup, unreadyFirst } from './lineup.js';
import type { Ordinals } from './posture.js';

/** Counted from `spec.ordinals.start`, as the partition is. */
function indexOf({ spec }: StatefulSet, { metadata: { name } }: Pod): number {
  return Number(name.slice(name.lastIndexOf('-') + 1)) - (spec.ordinals?.start ?? 0);
}

function podsByIndex(set: StatefulSet, pods: Pod[]): (Pod | undefined)[] {
  const byIndex = new Map(pods.map((pod) => [indexOf(set, pod), pod]));
  return Array.from({ length: set.spec.replicas }, (_, index) => byIndex.get(index));
}

export function podNameAt({ metadata, spec }: StatefulSet, index: number): string {
  return `${metadata.name}-${index + (spec.ordinals?.start ?? 0)}`;
}

export function placesOf(set: StatefulSet, pods: Pod[], isNew: IsNew): Ordinals['places'] {
  return podsByIndex(set, pods).map((pod) => (!pod || !isActive(pod) ? 'vacant' : isNew(pod) ? 'new' : 'old'));
}

/** With a `partition`, every place below it is old, whatever has become of its pod. */
export function lineUpOrdinals(set: StatefulSet, pods: Pod[], isNew: IsNew, partition?: number): Lineup {
  const places = podsByIndex(set, pods);
  const queue = partition === undefined ? queueByHealth(set, places, isNew) : places.slice(0, partition).reverse();
  const [placed, queued] = [new Set(places), new Set(queue)];
  const isFresh = (pod: Pod): boolean => placed.has(pod) && !queued.has(pod) && isNew(pod);
  // A pod that a shrink is about to remove holds up no floor, but the rollout is not over while it runs.
  const counted = pods.filter((pod) => placed.has(pod) || !isActive(pod) || queue.length === 0);
  return {
    places: places.length,
    queue,
    oldPods: counted.filter((pod) => !isFresh(pod)),
    newPods: counted.filter(isFresh),
    blocked: partition === undefined ? undefined : sickBehindPartition(set, places.slice(0, partition)),
  };
}

/** Under OrderedReady the lowest unready pod goes first, since no place above it is filled until it is ready. */
function queueByHealth(set: StatefulSet, places: (Pod | undefined)[], isNew: IsNew): Lineup['queue'] {
  const old = unreadyFirst(places.filter((pod): pod is Pod => pod !== undefined && !isNew(pod)));
  const unready = old.filter((pod) => !isReady(pod));
  const [lowest] = unready;
  const ordered = set.spec.podManagementPolicy !== 'Parallel';
  const heldBack = lowest && ordered ? places.slice(indexOf(set, lowest)).filter((pod) => !pod) : [];
  return [...unready, ...heldBack, ...old.filter(isReady).reverse()];
}

/** Ordinal order cannot take an unready pod first, so it waits for it, as the controller does. */
function sickBehindPartition(set: StatefulSet, places: (Pod | undefined)[]): Finding | undefined {
  const index = places.slice(0, -1).findIndex((pod) => !pod || !isReady(pod));
  if (index < 0) return undefined;
  const { namespace = '' } = set.metadata;
  const pod = podNameAt(set, index);
  return error(
    'NotReady',
    `Pod ${pod}, of the earlier version, is not ready, so no other pod may stop.`,
    `See why with: kubectl describe pod ${pod} -n ${namespace}`,
  );
}

/**
 * A partition moves only from the top down, and brings a pod below it back at `status.currentRevision`. So it cannot
 * reach a broken pod lower down, and that revision has to be one that is serving: under OnDelete it is never updated.
 */
export function suitsPartition(set: StatefulSet, pods: Pod[], isNew: IsNew): boolean {
  const below = podsByIndex(set, pods).slice(0, firstPartition(set, pods, isNew));
  const current = (pod?: Pod): boolean => pod?.metadata.labels?.[REVISION_LABEL] === set.status?.currentRevision;
  return below.some(current) && below.every((pod) => pod && isReady(pod) && !isNew(pod));
}

/** The partition that moves no pod: it is below only those that have the version already. */
export function firstPartition(set: StatefulSet, pods: Pod[], isNew: IsNew): number {
  const places = podsByIndex(set, pods);
  if (!pods.some(isNew)) return places.length;
  return places.findLastIndex((pod) => pod && isActive(pod) && !isNew(pod)) + 1;
}
