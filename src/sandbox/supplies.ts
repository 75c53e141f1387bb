import type { KubeApi } from '../kubernetes/api.js';
import { unless } from '../kubernetes/api-error.js';
import { type Container, containersOf, type Pod } from '../model/kubernetes.js';

interface Reference {
  kind: 'configmap' | 'secret';
  name?: string;
  keys: string[];
  optional?: boolean;
}

interface Stored {
  data?: Record<string, string>;
  binaryData?: Record<string, string>;
  spec?: { accessModes?: string[]; volumeName?: string };
}

export type Volume = NonNullable<NonNullable<Pod['spec']>['volumes']>[number];

export function read(api: KubeApi, { metadata }: Pod, kind: string, name = ''): Promise<Stored | undefined> {
  const path = `/api/v1/namespaces/${metadata.namespace ?? ''}/${kind}s/${encodeURIComponent(name)}`;
  return unless([404], api.call<Stored>({ method: 'GET', path }));
}

async function firstMissing(
  api: KubeApi,
  pod: Pod,
  references: Reference[],
  noKey: (reference: Reference, key: string) => string,
): Promise<string | undefined> {
  for (const reference of references.filter(({ optional }) => !optional)) {
    const stored = await read(api, pod, reference.kind, reference.name);
    if (!stored) return `${reference.kind} "${reference.name ?? ''}" not found`;
    const key = reference.keys.find((wanted) => !(wanted in { ...stored.data, ...stored.binaryData }));
    if (key) return noKey(reference, key);
  }
  return undefined;
}

function referencesTo(
  configMap: { name?: string; optional?: boolean; key?: string; items?: { key: string }[] } | undefined,
  secret: typeof configMap,
): Reference[] {
  return (['configmap', 'secret'] as const).flatMap((kind) => {
    const source = kind === 'secret' ? secret : configMap;
    return source
      ? [{ ...source, kind, keys: source.key ? [source.key] : (source.items ?? []).map(({ key }) => key) }]
      : [];
  });
}

/** Names a ConfigMap, Secret or key that the container's environment lacks, in a kubelet's words. */
export function missingForEnvironment(api: KubeApi, pod: Pod, container: Container): Promise<string | undefined> {
  const { env = [], envFrom = [] } = container;
  const references = [
    ...envFrom.flatMap(({ configMapRef, secretRef }) => referencesTo(configMapRef, secretRef)),
    ...env.flatMap(({ valueFrom }) => referencesTo(valueFrom?.configMapKeyRef, valueFrom?.secretKeyRef)),
  ];
  const noKey = ({ kind, name = '' }: Reference, key: string): string =>
    `couldn't find key ${key} in ${kind === 'secret' ? 'Secret' : 'ConfigMap'} ${pod.metadata.namespace ?? ''}/${name}`;
  return firstMissing(api, pod, references, noKey);
}

function referencesOf({ configMap, secret, projected }: Volume): Reference[] {
  return [
    ...referencesTo(configMap, secret && { ...secret, name: secret.secretName }),
    ...(projected?.sources ?? []).flatMap((source) => referencesTo(source.configMap, source.secret)),
  ];
}

export async function missingForVolumes(api: KubeApi, pod: Pod): Promise<string | undefined> {
  // A kubelet sets up only the volumes that a container mounts.
  const mounted = containersOf(pod).flatMap(({ volumeMounts = [] }) => volumeMounts.map(({ name }) => name));
  // The service account's volume also needs a ConfigMap with the cluster's CA, which nothing publishes here.
  const volumes = (pod.spec?.volumes ?? []).filter(({ name }) => !name.startsWith('kube-api-access-'));
  for (const volume of volumes.filter(({ name }) => mounted.includes(name))) {
    const missing = await firstMissing(api, pod, referencesOf(volume), ({ kind }, key) =>
      kind === 'secret'
        ? `references non-existent secret key: ${key}`
        : `configmap references non-existent config key: ${key}`,
    );
    if (missing) return `MountVolume.SetUp failed for volume "${volume.name}" : ${missing}`;
  }
  return undefined;
}

/** The names of the pod's persistent volumes that can be attached to only one node. */
export async function singleNodeVolumes(api: KubeApi, pod: Pod): Promise<string[]> {
  const volumes = pod.spec?.volumes ?? [];
  const names = volumes.flatMap(({ persistentVolumeClaim }) => persistentVolumeClaim?.claimName ?? []);
  const claims = await Promise.all(names.map((name) => read(api, pod, 'persistentvolumeclaim', name)));
  return claims.flatMap((claim) =>
    claim?.spec?.accessModes?.some((mode) => mode.endsWith('Many')) ? [] : (claim?.spec?.volumeName ?? []),
  );
}
