import type { Finding } from '../../model/findings.js';
import type { Pod } from '../../model/kubernetes.js';
import { isActive, isReady } from '../scaling/readiness.js';

/** The places of a StatefulSet or a DaemonSet, which are its ordinals or its nodes, on the way to one version. */
export interface Lineup {
  places: number;
  /** The places that have not had their turn, in the order in which they get it. One may be without a pod. */
  queue: (Pod | undefined)[];
  /** Old pods whose nodes have had their turn, and that serve until the new pod there is ready. */
  setAside?: Pod[];
  /** Pods of other versions, including those that have been told to go. */
  oldPods: Pod[];
  newPods: Pod[];
  blocked?: Finding;
  remarks?: Finding[];
}

export type IsNew = (pod: Pod) => boolean;

/** The bounds assume, as of a ReplicaSet, that the pods which hold up no floor go first. */
export function unreadyFirst(pods: Pod[]): Pod[] {
  const active = pods.filter(isActive);
  return [...active.filter((pod) => !isReady(pod)), ...active.filter(isReady)];
}

/** The size of the old side. */
export function oldSizeOf({ queue, setAside = [] }: Lineup): number {
  return queue.length + setAside.length;
}

/** The pods to delete so that `remaining` places are left in the queue. */
export function nextToGo({ queue }: Lineup, remaining: number): Pod[] {
  return queue.slice(0, Math.max(0, queue.length - remaining)).filter((pod) => pod !== undefined);
}
