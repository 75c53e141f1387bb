// Which objects a release has, and which of them a revision no longer has.
import pLimit from 'p-limit';
import type { KubeApi } from '../../kubernetes/api.js';
import { discoverAnyVersion, readLive, type Served, scoped } from '../../kubernetes/discovery.js';
import { inNamespace } from '../../manifests/apply-request.js';
import { isHook } from '../../manifests/helm-hooks.js';
import { type Finding, warning } from '../../model/findings.js';
import type { KubeObject } from '../../model/kubernetes.js';
import { labelOfObject } from '../../model/object-kinds.js';
import { type ObjectRef, type ReleaseName, refTo, stubOf } from '../../model/release.js';
import { findKind, isBare } from '../../model/target.js';
import { type Need, needsOf, provides } from '../../planning/dependencies.js';
import { type Content, renderedObjects } from '../../release/content.js';
import { type History, lastGood } from '../../release/history.js';
import { reasonNotToPrune } from '../../release/marks.js';
import { placed } from '../apply/object-preflight.js';
import { faultsOf } from '../apply/preview.js';
import { keyOf } from '../pipeline/reservations.js';
import { lookIfThere } from '../pipeline/workload-snapshot.js';
import { reasonToKeep } from '../shared/volume-owners.js';
import { readRecord } from './helm-store.js';

export function distinct(refs: ObjectRef[]): ObjectRef[] {
  return [...new Map(refs.map((ref) => [keyOf(stubOf(ref)), ref])).values()];
}

export function membersOf({ objects, chart }: Content): KubeObject[] {
  return objects.slice(chart?.crds ?? 0).filter((object) => !isHook(object));
}

export async function refsOf(api: KubeApi, objects: KubeObject[]): Promise<ObjectRef[]> {
  return (await placed(api, objects)).map(refTo);
}

/** What the ledger has, and what Helm may have written: its latest good revision, and each that it has tried since. */
export async function readInventory(api: KubeApi, history: History): Promise<ObjectRef[]> {
  const since = lastGood(history)?.number ?? 0;
  const refs = [...(history.ledger?.inventory ?? [])];
  for (const { number } of history.helm.filter((entry) => entry.number >= since && entry.status !== 'uninstalled')) {
    const { manifest = '' } = (await readRecord(api, history, number)) ?? {};
    const objects = renderedObjects(manifest).map(({ value }) =>
      inNamespace(value as unknown as KubeObject, history.namespace),
    );
    refs.push(...(await refsOf(api, objects)));
  }
  return distinct(refs);
}

/** An object of the inventory that the revision does not have, and that still exists. */
export interface Stray {
  ref: ObjectRef;
  found?: { resource: Served; live: KubeObject };
  /** Why it is left. */
  reason?: string;
  /** It stays in the inventory, so that a later deploy looks at it again. */
  isDeferred?: boolean;
}

export async function findStrays(
  api: KubeApi,
  release: ReleaseName,
  inventory: ObjectRef[],
  wanted: ObjectRef[],
  users: KubeObject[],
): Promise<Stray[]> {
  const kept = new Set(wanted.map((ref) => keyOf(stubOf(ref))));
  const gone = inventory.filter((ref) => !kept.has(keyOf(stubOf(ref))));
  const neededBy = needersAmong(gone.length > 0 ? users : []);
  const look = async (ref: ObjectRef): Promise<Stray[]> => {
    const resource = await discoverAnyVersion(api, stubOf(ref));
    const live = resource && (await readStray(api, resource, ref));
    if (!resource || !live || live.metadata.deletionTimestamp || kept.has(keyOf(live))) return [];
    const reason = reasonNotToPrune(live, release) ?? (await reasonToKeep(api, live));
    const user = reason ? undefined : neededBy(live);
    return [
      {
        ref,
        found: { resource, live },
        reason: user ? `${labelOfObject(user)} still needs it` : reason,
        isDeferred: Boolean(user),
      },
    ];
  };
  const strays = await pLimit(8).map(gone, (ref) =>
    look(ref).catch((thrown: unknown) => [
      { ref, reason: faultsOf(stubOf(ref), thrown)[0]?.message, isDeferred: true },
    ]),
  );
  return strays.flat();
}

/** A bare controller may live on in a successor, under another name. */
async function readStray(api: KubeApi, resource: Served, ref: ObjectRef): Promise<KubeObject | undefined> {
  const live = await readLive(api, resource, scoped(stubOf(ref), resource));
  const kind = !live && isBare(ref) && findKind(ref.kind);
  return kind ? (await lookIfThere(api, ref.namespace ?? '', { kind, name: ref.name }))?.live : live;
}

/** Gives the first of `users` whose pods need an object, or the Secret that is made from it. */
export function needersAmong(users: KubeObject[]): (object: KubeObject) => KubeObject | undefined {
  const needs = users.flatMap((user) => needsOf(user).map((need): [KubeObject, Need] => [user, need]));
  return (object) => needs.find(([user, need]) => provides(object, need, user.metadata.namespace))?.[0];
}

export function leftFinding({ ref, reason = '', isDeferred }: Stray): Finding {
  const message = `${labelOfObject(stubOf(ref))} is no longer in the release, and is left: ${reason.replace(/\.$/, '')}.`;
  return warning(
    'NotPruned',
    message,
    isDeferred ? 'A later deploy looks at it again.' : 'Delete it yourself, if it may go.',
  );
}
