import type { KubeApi } from '../../kubernetes/api.js';
import type { Resource } from '../../kubernetes/resources.js';
import type { Write } from '../../manifests/undoing.js';
import { digest, sameValue } from '../../model/digest.js';
import { problem } from '../../model/findings.js';
import type { KubeObject } from '../../model/kubernetes.js';
import { identityOf } from '../../model/object-kinds.js';
import type { SnapshotRef } from '../../model/pipeline.js';
import { readSnapshot, saveSnapshot } from '../shared/undo-snapshot.js';

/** A stored format: one undo snapshot of an `apply` stage. It is immutable, so later ones add to an object's first. */
export interface Entry extends Write {
  resource: Resource;
  /** Only its apiVersion, kind, name and namespace. */
  object: KubeObject;
  /** A digest of the manifest. */
  manifest: string;
  /** Of a Job, once it is known to have been created. */
  uid?: string;
  /** It was put back ahead of the rest of the stage. */
  restored?: true;
  /** When this snapshot was saved, in milliseconds. */
  at?: number;
}

/** One object of a stage. `slot` counts the snapshots of the objects before it. */
export interface ObjectTask {
  request: { namespace: string; progressDeadline: number };
  key: string;
  slot: number;
  object: KubeObject;
}

export function refOf({ request, key }: Pick<ObjectTask, 'request' | 'key'>): SnapshotRef {
  return { namespace: request.namespace, key };
}

export function entryFor(task: ObjectTask, resource: Resource, { apiVersion, kind, metadata }: KubeObject): Entry {
  const object = { apiVersion, kind, metadata: { name: metadata.name, namespace: metadata.namespace } };
  return { resource, object, manifest: digest(task.object), after: [], at: Date.now() };
}

/** What earlier attempts at this task have saved. */
export async function earlierEntries(api: KubeApi, task: ObjectTask): Promise<Entry[]> {
  const entries = await entriesFrom(api, refOf(task), task.slot);
  const end = entries.findIndex(({ manifest }) => manifest !== digest(task.object));
  if (end !== 0) return end < 0 ? entries : entries.slice(0, end);
  throw problem('Unexpected', `The key ${task.key} has already served another apply.`, 'Start the stage again.');
}

async function entriesFrom(api: KubeApi, ref: SnapshotRef, first: number): Promise<Entry[]> {
  const entries: Entry[] = [];
  for (let entry: Entry | undefined; (entry = await readSnapshot<Entry>(api, ref, first + entries.length)); )
    entries.push(entry);
  return entries;
}

/** One entry for each object, the latest first. */
export async function readLedger(api: KubeApi, ref: SnapshotRef): Promise<Entry[]> {
  const objects = new Map<string, Entry>();
  for (const entry of await entriesFrom(api, ref, 0)) {
    const known = objects.get(identityOf(entry.object));
    objects.set(identityOf(entry.object), { ...known, ...entry, after: [...(known?.after ?? []), ...entry.after] });
  }
  return [...objects.values()].reverse();
}

/** An earlier stage may put the object back further still, which this one's undo must not take for a stranger's change. */
export async function markRestored(
  api: KubeApi,
  ref: SnapshotRef,
  { resource, object, manifest }: Entry,
): Promise<void> {
  const mark: Entry = { resource, object, manifest, after: [], restored: true, at: Date.now() };
  // Two rollouts may be going back at once, and want the same slot.
  for (let slot = (await entriesFrom(api, ref, 0)).length; ; slot++) {
    await saveSnapshot(api, ref, slot, mark);
    if (sameValue(await readSnapshot(api, ref, slot), mark)) return;
  }
}
