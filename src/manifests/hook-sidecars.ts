import { omit } from '../model/json.js';
import type { Container, PodTemplate } from '../model/kubernetes.js';

type Marks = Record<string, string> | undefined;
export type Volume = NonNullable<NonNullable<PodTemplate['spec']>['volumes']>[number];

/** The labels and annotations by which a cloud's webhook or agent gives a pod its identity. */
const IDENTITY =
  /^(aadpodidbinding$|(azure\.workload\.identity|eks\.amazonaws\.com|iam\.amazonaws\.com|pod-identity\.alibabacloud\.com|spiffe\.io)\/)/;

export function identityAmong(marks: Marks): Marks {
  return Object.fromEntries(Object.entries(marks ?? {}).filter(([key]) => IDENTITY.test(key)));
}

/**
 * The template's native sidecars, which a kubelet stops when the hook ends, and the volumes that they add to `chosen`.
 * They get no host port and no claim that was not asked for: the app's own pods may hold those.
 */
export function sidecarsOf({ spec }: PodTemplate, chosen: Volume[]): { sidecars: Container[]; volumes: Volume[] } {
  const native = (spec?.initContainers ?? []).filter(({ restartPolicy }) => restartPolicy === 'Always');
  const mounted = native.flatMap(({ volumeMounts = [] }) => volumeMounts.map(({ name }) => name));
  const volumes = (spec?.volumes ?? []).filter(
    (volume) => chosen.includes(volume) || (mounted.includes(volume.name) && !volume.persistentVolumeClaim),
  );
  const isThere = ({ name }: { name: string }): boolean => volumes.some((volume) => volume.name === name);
  const sidecars = native.map((sidecar) => ({
    ...omit(sidecar, 'volumeDevices'),
    ports: sidecar.ports?.map((port) => omit(port, 'hostPort', 'hostIP')),
    volumeMounts: sidecar.volumeMounts?.filter(isThere),
  }));
  return { sidecars, volumes };
}
