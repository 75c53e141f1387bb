import { error, type Finding, warning } from '../../model/findings.js';
import { containersOf, type Pod, type PodTemplate } from '../../model/kubernetes.js';
import type { Situation } from './situation.js';

export interface Reference {
  kind: 'ConfigMap' | 'Secret';
  name: string;
  keys: string[];
  /** Where the pod names it. */
  by: string;
  /** The pod may well start without it. */
  mild?: boolean;
}

type Source =
  { name?: string; secretName?: string; optional?: boolean; key?: string; items?: { key: string }[] } | undefined;

/** A kubelet sets up only the volumes that some container uses. */
function volumesInUse(pod: Pod): NonNullable<NonNullable<Pod['spec']>['volumes']> {
  const used = containersOf(pod).flatMap(({ volumeMounts = [], volumeDevices = [] }) => [
    ...volumeMounts,
    ...volumeDevices,
  ]);
  return (pod.spec?.volumes ?? []).filter((volume) => used.some(({ name }) => name === volume.name));
}

/** The ConfigMaps and Secrets that a pod cannot start without. */
export function referencesOf(pod: Pod, { optionalToo = false } = {}): Reference[] {
  const pair = (by: string, configMap: Source, secret: Source): Reference[] =>
    (
      [
        ['ConfigMap', configMap],
        ['Secret', secret],
      ] as const
    ).flatMap(([kind, source]) => {
      const name = source?.secretName ?? source?.name;
      if (!source || !name || (source.optional && !optionalToo)) return [];
      return [
        { kind, name, by, keys: source.key === undefined ? (source.items ?? []).map(({ key }) => key) : [source.key] },
      ];
    });
  return [
    ...containersOf(pod).flatMap(({ name, env = [], envFrom = [] }) => [
      ...env.flatMap((entry) =>
        pair(`env ${entry.name} of container ${name}`, entry.valueFrom?.configMapKeyRef, entry.valueFrom?.secretKeyRef),
      ),
      ...envFrom.flatMap(({ configMapRef, secretRef }) =>
        pair(`envFrom of container ${name}`, configMapRef, secretRef),
      ),
    ]),
    // Admission adds this one, and the cluster itself looks after what is in it.
    ...volumesInUse(pod)
      .filter(({ name }) => !name.startsWith('kube-api-access-'))
      .flatMap((volume) =>
        [volume, ...(volume.projected?.sources ?? [])].flatMap(({ configMap, secret }) =>
          pair(`volume ${volume.name}`, configMap, secret),
        ),
      ),
    ...(pod.spec?.imagePullSecrets ?? [])
      .flatMap((secret) => pair('imagePullSecrets', undefined, secret))
      .map((reference) => ({ ...reference, mild: true })),
  ];
}

/** As `ConfigMap/NAME` and `Secret/NAME`. */
export function configurationReadBy({ spec }: PodTemplate): string[] {
  const pod = { apiVersion: 'v1', kind: 'Pod', metadata: { name: '' }, spec };
  return [...new Set(referencesOf(pod, { optionalToo: true }).map(({ kind, name }) => `${kind}/${name}`))];
}

export function checkReferences({ pod, configuration, hookPods }: Situation): Finding[] {
  return referencesOf(pod).flatMap(({ kind, name, keys, by, mild }) => {
    const present = configuration.get(`${kind}/${name}`);
    const missing = keys.filter((key) => !present?.includes(key));
    if (present === undefined || (present && missing.length === 0)) return [];
    const message = present
      ? `${kind} ${name} has no key ${missing.join(' or ')}, which ${by} needs.`
      : `${kind} ${name} does not exist, and ${by} needs it.`;
    const remedy = present
      ? 'Add the key, or mark the reference optional.'
      : `Create it in namespace ${pod.metadata.namespace ?? ''}, or correct the name.`;
    if (mild) return [warning('ConfigMissing', message, remedy)];
    const brought = kind === 'Secret' && volumesInUse(pod).some(({ csi }) => csi);
    const maker = hookPods.pre ? 'The pre hook' : brought && 'The driver of a CSI volume';
    return [
      maker
        ? warning('ConfigMissing', `${message} ${maker} may create it.`, remedy)
        : error('ConfigMissing', message, remedy),
    ];
  });
}
