// The two copies of a Service, each of which selects one version. Their selectors never change.
import type { KubeApi } from '../../kubernetes/api.js';
import { problem } from '../../model/findings.js';
import { omit, parseJson } from '../../model/json.js';
import type { Split } from '../../model/traffic.js';
import type { Service } from '../../planning/preflight/situation.js';
import { copiesOf } from '../../planning/routing/rules.js';
import type { RouterSession } from '../router.js';

/** A stored format: the `Split` that a copy belongs to. It leads to the route when the lock has been deleted. */
const SPLIT_ANNOTATION = 'rollward/copy-v1';

/** These would make another tool own the copy, publish it, or count its pods twice. */
const NOT_COPIED =
  /^([\w.-]+\.)?(kubectl\.kubernetes\.io|helm\.sh|argoproj\.io|fluxcd\.io|k14s\.io|external-dns\.alpha\.kubernetes\.io|prometheus\.io|rollward)\/|^cloud\.google\.com\/neg/;

export function splitOf({ metadata }: Service): Split | undefined {
  return parseJson(metadata.annotations?.[SPLIT_ANNOTATION]) as Split | undefined;
}

/** It has no address outside the cluster, and none of the labels by which others find the Service. */
export function copyOf({ metadata, spec = {} }: Service, split: Split, side: 'old' | 'new', version: string): Service {
  const { ports, selector, clusterIP, sessionAffinity, sessionAffinityConfig, ipFamilies, ipFamilyPolicy } = spec;
  const annotations = Object.entries(metadata.annotations ?? {}).filter(([name]) => !NOT_COPIED.test(name));
  return {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: {
      name: copiesOf(split.service)[side],
      namespace: metadata.namespace,
      labels: { 'app.kubernetes.io/managed-by': 'rollward' },
      annotations: { ...Object.fromEntries(annotations), [SPLIT_ANNOTATION]: JSON.stringify(split) },
    },
    spec: {
      ...{ sessionAffinity, sessionAffinityConfig, ipFamilies, ipFamilyPolicy },
      trafficDistribution: spec.trafficDistribution,
      clusterIP: clusterIP === 'None' ? clusterIP : undefined,
      ports: ports?.map((port) => omit(port, 'nodePort')),
      selector: { ...selector, [split.label]: version },
    },
  };
}

export async function ensureCopy(
  { fence }: RouterSession,
  split: Split,
  side: 'old' | 'new',
  version: string,
): Promise<void> {
  const service = await fence.live.get<Service>('Service', split.service);
  if (!service)
    throw problem('OtherWriter', `Someone deleted Service ${split.service} during the rollout.`, 'Create it again.');
  const wanted = copyOf(service, split, side, version);
  const live = await fence.live.get<Service>('Service', wanted.metadata.name);
  if (live && live.spec?.selector?.[split.label] === version) return;
  // An attempt of an earlier owner has made it late.
  if (live && splitOf(live)) await fence.api.delete(live);
  await fence.create(wanted);
}

/** Those that exist. A Service of the same name that Rollward has not made is none. */
export async function findCopies(api: KubeApi, namespace: string, { service }: Split): Promise<Service[]> {
  const found = await Promise.all(
    Object.values(copiesOf(service)).map((name) => api.get<Service>('Service', namespace, name)),
  );
  return found.filter((copy): copy is Service => copy !== undefined && splitOf(copy) !== undefined);
}
