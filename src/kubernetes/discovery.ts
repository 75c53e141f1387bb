import type { KubeObject } from '../model/kubernetes.js';
import { apiGroupOf } from '../model/object-kinds.js';
import type { KubeApi } from './api.js';
import { unless } from './api-error.js';
import type { Kind, Resource } from './resources.js';

export interface Served extends Resource {
  namespaced: boolean;
}

interface ResourceList {
  resources: { name: string; kind: string; namespaced: boolean }[];
}

const FRESH_MS = 30_000;
const recent = new Map<string, Served>();

/** Only a kind that was found is cached, so a new one is seen at once. */
export async function discover(api: KubeApi, { apiVersion, kind }: KubeObject): Promise<Served | undefined> {
  const key = [api.server, apiVersion, kind].join(' ');
  if (recent.has(key)) return recent.get(key);
  const path = `/${apiGroupOf({ apiVersion }) ? 'apis' : 'api'}/${apiVersion}`;
  const list = await unless([404], api.call<ResourceList>({ method: 'GET', path }));
  const found = list?.resources.find((resource) => resource.kind === kind && !resource.name.includes('/'));
  if (!found) return undefined;
  const served = { apiVersion, kind, plural: found.name, namespaced: found.namespaced };
  recent.set(key, served);
  setTimeout(() => recent.delete(key), FRESH_MS).unref();
  return served;
}

/** For an object that was written under a version which the cluster may have dropped since. */
export async function discoverAnyVersion(api: KubeApi, object: KubeObject): Promise<Served | undefined> {
  const [served, group] = [await discover(api, object), apiGroupOf(object)];
  if (served || !group) return served;
  const call = { method: 'GET', path: `/apis/${group}` } as const;
  const { versions = [] } = (await unless([404], api.call<{ versions: { groupVersion: string }[] }>(call))) ?? {};
  for (const { groupVersion: apiVersion } of versions) {
    const other = await discover(api, { ...object, apiVersion });
    if (other) return other;
  }
  return undefined;
}

/** The namespaced kinds that match, each in its group's preferred version or else the first that has it. */
export async function discoverKinds(api: KubeApi, groupNames: RegExp, kinds: RegExp): Promise<Resource[]> {
  const { groups } = await api.call<{ groups: { name: string; versions: { groupVersion: string }[] }[] }>({
    method: 'GET',
    path: '/apis',
  });
  const found = new Map<string, Resource>();
  for (const { name: group, versions } of groups.filter(({ name }) => groupNames.test(name)))
    for (const { groupVersion: apiVersion } of versions) {
      const list = await unless([404], api.call<ResourceList>({ method: 'GET', path: `/apis/${apiVersion}` }));
      for (const { name: plural, kind, namespaced } of list?.resources ?? [])
        if (namespaced && kinds.test(kind) && !plural.includes('/') && !found.has(`${kind}.${group}`))
          found.set(`${kind}.${group}`, { apiVersion, kind, plural });
    }
  return [...found.values()];
}

/** The object without a namespace, if its kind has none. */
export function scoped(object: KubeObject, { namespaced }: Served): KubeObject {
  return namespaced ? object : { ...object, metadata: { ...object.metadata, namespace: undefined } };
}

export function readLive<T extends KubeObject>(api: KubeApi, resource: Resource, like: T): Promise<T | undefined> {
  return api.serving(resource).get<T>(like.kind as Kind, like.metadata.namespace, like.metadata.name);
}
