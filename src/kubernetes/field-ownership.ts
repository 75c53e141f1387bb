import { hasManagersNoted, withFieldsReturned } from '../manifests/ownership/loan.js';
import { sameValue } from '../model/digest.js';
import type { KubeObject } from '../model/kubernetes.js';
import type { KubeApi } from './api.js';
import { unless } from './api-error.js';
import type { Kind } from './resources.js';

/**
 * A write by Rollward takes fields from their managers, whose next server-side apply would then conflict. This restores
 * `managedFields` in a separate write, since a write that changes a value takes its field again. It changes no value, so
 * it needs no lock. `isDue` is asked again after each conflict.
 */
export async function returnFields(
  api: KubeApi,
  object: KubeObject | undefined,
  isDue: (live: KubeObject) => boolean,
  reassign: (live: KubeObject) => KubeObject = withFieldsReturned,
): Promise<void> {
  for (let live = object; live && isDue(live); ) {
    const { kind, metadata } = live;
    const returned = reassign(live);
    if (sameValue(byManager(returned), byManager(live)) || (await unless([404, 409], api.replace(returned)))) return;
    live = await api.get(kind as Kind, metadata.namespace, metadata.name);
  }
}

function byManager({ metadata: { managedFields = [] } }: KubeObject): unknown {
  return managedFields.toSorted((a, b) => (a.manager ?? '').localeCompare(b.manager ?? ''));
}

/** For an object that is written once, with `withManagersNoted`. It also makes up for an attempt that died in between. */
export async function returnNotedFields(api: KubeApi, { kind, metadata }: KubeObject): Promise<void> {
  await returnFields(api, await api.get(kind as Kind, metadata.namespace, metadata.name), hasManagersNoted);
}
