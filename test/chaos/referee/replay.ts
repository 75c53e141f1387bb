import { type PodView, viewOf } from '../../support/referee.js';
import type { Entry } from './ledger.js';

/** An event, the object as it was before, and the namespace after it. */
export interface Frame extends Entry {
  before?: any;
  objects: any[];
  /** Those that are neither terminating nor draining. */
  pods: (PodView & { place: string })[];
}

/** The time for which one rollout held the lock. It ends when the rollout has reached its verdict, or is replaced. */
export interface Tenure {
  id: string;
  /** False if the lock was lost or given back before its owner had touched the workload. */
  wrote: boolean;
  frames: Frame[];
}

export const imageOf = (object: any): string => (object.data ?? object).spec.template.spec.containers[0].image;

/** A DaemonSet's pod is tied to its node before it has been scheduled. Any other pod's place is its name. */
const placeOf = ({ metadata, spec }: any): string => JSON.stringify(spec.affinity?.nodeAffinity ?? metadata.name);

/** The pod of a hook, a check, a Job or a trial. */
export const isTask = ({ kind, spec }: any) => kind === 'Pod' && spec.restartPolicy === 'Never';

export const isDraining = ({ metadata }: any) => metadata.labels?.['rollward/draining'] !== undefined;

/** It leaves out the pods that are not the workload's. */
export function replay(entries: Entry[]): Frame[] {
  const objects = new Map<string, any>();
  return entries
    .filter(({ object }) => !isTask(object))
    .map((entry) => {
      const { uid } = entry.object.metadata;
      const before = objects.get(uid);
      if (entry.deleted) objects.delete(uid);
      else objects.set(uid, entry.object);
      const all = [...objects.values()];
      const pods = all
        .filter((pod) => pod.kind === 'Pod' && !isDraining(pod))
        .map((pod) => ({ ...viewOf(pod), place: placeOf(pod) }));
      return { ...entry, before, objects: all, pods: pods.filter(({ terminating }) => !terminating) };
    });
}

/** The pod as it was, if this event is the one that told it to go, or began its drain. */
export function removalIn({ object, before, deleted }: Frame) {
  if (before?.kind !== 'Pod' || before.metadata.deletionTimestamp || isDraining(before)) return undefined;
  const goes = deleted || object.metadata.deletionTimestamp || isDraining(object);
  return goes ? { ...viewOf(before), place: placeOf(before) } : undefined;
}

export function tenuresIn(frames: Frame[]): Tenure[] {
  const tenures: Tenure[] = [];
  let holder: string | undefined;
  for (const frame of frames) {
    const locks = frame.objects.flatMap(({ kind, metadata }) =>
      kind === 'Lease' ? JSON.parse(metadata.annotations['rollward/lock'] ?? '[]') : [],
    );
    const lock = locks.find(({ owner, ending }) => owner && !ending);
    const before = holder;
    holder = lock && `${lock.id}/${lock.epoch}/`;
    if (!holder) continue;
    // `recover` ends the rollout that it finds, so the tenure goes on.
    if (holder !== before && lock.owner.type !== 'recover')
      tenures.push({ id: lock.owner.workflowId, wrote: false, frames: [] });
    const tenure = tenures.at(-1)!;
    tenure.frames.push(frame);
    if (frame.object.metadata.annotations?.['rollward/fence']?.startsWith(holder)) tenure.wrote = true;
  }
  return tenures;
}
