import { type PodView, viewOf } from '../../support/referee.js';
import type { Entry } from './ledger.js';

/** An event, the object as it was before, and the namespace after it. */
export interface Frame extends Entry {
  before?: any;
  objects: any[];
  /** Those that are not terminating. */
  pods: PodView[];
}

/** The time for which one rollout held the lock. It ends when the rollout has reached its verdict, or is replaced. */
export interface Tenure {
  id: string;
  frames: Frame[];
}

export const imageOf = (object: any): string => (object.data ?? object).spec.template.spec.containers[0].image;

export function replay(entries: Entry[]): Frame[] {
  const objects = new Map<string, any>();
  return entries.map((entry) => {
    const { uid } = entry.object.metadata;
    const before = objects.get(uid);
    if (entry.deleted) objects.delete(uid);
    else objects.set(uid, entry.object);
    const all = [...objects.values()];
    const pods = all.filter(({ kind }) => kind === 'Pod').map(viewOf);
    return { ...entry, before, objects: all, pods: pods.filter(({ terminating }) => !terminating) };
  });
}

/** The pod as it was, if this event is the one that told it to go. */
export function removalIn({ object, before, deleted }: Frame) {
  if (before?.kind !== 'Pod' || before.metadata.deletionTimestamp) return undefined;
  return deleted || object.metadata.deletionTimestamp ? viewOf(before) : undefined;
}

export function tenuresIn(frames: Frame[]): Tenure[] {
  const tenures: Tenure[] = [];
  for (const frame of frames) {
    const locks = frame.objects.flatMap(({ kind, metadata }) =>
      kind === 'Lease' ? JSON.parse(metadata.annotations['rollward/lock']) : [],
    );
    const id = locks.find(({ owner, ending }) => owner && !ending)?.owner.workflowId;
    if (!id) continue;
    if (tenures.at(-1)?.id !== id) tenures.push({ id, frames: [] });
    tenures.at(-1)!.frames.push(frame);
  }
  return tenures;
}
