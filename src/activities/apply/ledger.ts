import type { KubeApi } from '../../kubernetes/api.js';
import type { Resource } from '../../kubernetes/resources.js';
import type { Write } from '../../manifests/undoing.js';
import { digest, sameValue } from '../../model/digest.js';
import { problem } from '../../model/findings.js';
import type { KubeObject } from '../../model/kubernetes.js';
import { identityOf } from '../../model/object-kinds.js';
import type { SnapshotRef } from '../../model/pipeline.js';
import { readSnapshot, saveSnapshot } from '../shared/undo-snapshot.js';
import type { Bridge } from '../../model/release.js';

/** A stored format: what an `apply` stage keeps of one object. A snapshot is immutable, so later ones add to the first. */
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

/** A stored format: one undo snapshot for several objects. */
interface Batch {
  version: 1;
  entries: Entry[];
}

/** One object of a stage. `slot` counts the snapshots of the objects before it. */
export interface ObjectTask {
  request: { namespace: string; progressDeadline: number };
  key: string;
  slot: number;
  object: KubeObject;
  bridges?: Bridge[];
  force?: boolean;
}

export type BatchTask = Omit<ObjectTask, 'object'>;

export function refOf({ request, key }: Pick<ObjectTask, 'request' | 'key'>): SnapshotRef {
  return { namespace: request.namespace, key };
}

export function entryFor(manifest: KubeObject, resource: Resource, { apiVersion, kind, metadata }: KubeObject): Entry {
  const object = { apiVersion, kind, metadata: { name: metadata.name, namespace: metadata.namespace } };
  return { resource, object, manifest: digest(manifest), after: [], at: Date.now() };
}

/** Gives false if the slot is taken. */
export function saveEntries(api: KubeApi, ref: SnapshotRef, slot: number, entries: Entry[]): Promise<boolean> {
  const [only] = entries;
  return saveSnapshot(api, ref, slot, only && entries.length === 1 ? only : ({ version: 1, entries } satisfies Batch));
}

/** The snapshots that earlier attempts at this task have saved. */
export async function earlierSnapshots(api: KubeApi, task: BatchTask, manifests: KubeObject[]): Promise<Entry[][]> {
  const snapshots = await snapshotsFrom(api, refOf(task), task.slot);
  const digests = new Set(snapshots.length > 0 ? manifests.map(digest) : []);
  const end = snapshots.findIndex((entries) => entries.some(({ manifest }) => !digests.has(manifest)));
  if (end !== 0) return end < 0 ? snapshots : snapshots.slice(0, end);
  throw problem('Unexpected', `The key ${task.key} has already served another apply.`, 'Start the stage again.');
}

async function snapshotsFrom(api: KubeApi, ref: SnapshotRef, first: number): Promise<Entry[][]> {
  const snapshots: Entry[][] = [];
  for (let saved: Entry | Batch | undefined; (saved = await readSnapshot(api, ref, first + snapshots.length)); )
    snapshots.push('entries' in saved ? saved.entries : [saved]);
  return snapshots;
}

/** One entry for each object, the latest first. */
export async function readLedger(api: KubeApi, ref: SnapshotRef): Promise<Entry[]> {
  const objects = new Map<string, Entry>();
  for (const entry of (await snapshotsFrom(api, ref, 0)).flat()) {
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
  for (let slot = (await snapshotsFrom(api, ref, 0)).length; ; slot++) {
    await saveSnapshot(api, ref, slot, mark);
    if (sameValue(await readSnapshot(api, ref, slot), mark)) return;
  }
}
