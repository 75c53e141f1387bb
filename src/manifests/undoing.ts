import { error, type Finding } from '../model/findings.js';
import type { KubeObject } from '../model/kubernetes.js';
import { holdsData, labelOfObject } from '../model/object-kinds.js';
import { fingerprintOf } from './apply-merge.js';

/** A write that a stage was about to make. It may or may not have happened. */
export interface Write {
  /** Absent if the stage creates the object. */
  before?: KubeObject;
  /** The fingerprints that the write may have left. */
  after: string[];
}

/** `foreign`: someone else has changed or deleted it since. */
export type Undoing = 'done' | 'restore' | 'delete' | 'keep' | 'foreign';

export function undoingOf({ before, after }: Write, live: KubeObject | undefined): Undoing {
  if (!live) return before ? 'foreign' : 'done';
  const now = fingerprintOf(live);
  if (before) return after.includes(now) ? 'restore' : now === fingerprintOf(before) ? 'done' : 'foreign';
  if (holdsData(live)) return 'keep';
  return after.includes(now) || live.metadata.deletionTimestamp ? 'delete' : 'foreign';
}

export function changedByOther(object: KubeObject, live: KubeObject | undefined): Finding {
  const { namespace } = object.metadata;
  const subject = `${labelOfObject(object)}${namespace ? ` in namespace ${namespace}` : ''}`;
  const [latest] = (live?.metadata.managedFields ?? []).toSorted((a, b) => (b.time ?? '').localeCompare(a.time ?? ''));
  return error(
    'OtherWriter',
    `Someone else has ${live ? 'changed' : 'deleted'} ${subject} since the stage came to it, so it is left as it is.`,
    'Decide which version should stand, and apply that.',
    latest?.manager && latest.manager !== 'rollward' ? [`last written by ${latest.manager}`] : [],
  );
}
