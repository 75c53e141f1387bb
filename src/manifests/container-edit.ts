import type { Container, PodTemplate } from '../model/kubernetes.js';

export const PROBES = ['livenessProbe', 'readinessProbe', 'startupProbe'] as const;

/** A container's image, command line and configuration, changed together. Making it twice changes nothing more. */
export interface ContainerEdit extends Pick<Container, 'name' | 'image' | 'command' | 'args'> {
  volume: string;
  configMap: string;
  /** Set when the volume is new. */
  mountPath?: string;
  /** These move to HTTPS on this port. */
  probes?: { names: (typeof PROBES)[number][]; port: number };
}

export function editContainer(template: PodTemplate, edit: ContainerEdit): PodTemplate {
  const { name, image, command, args, volume, configMap, mountPath } = edit;
  const { containers = [], volumes = [] } = template.spec ?? {};
  const mounts = ({ volumeMounts = [] }: Container): Container['volumeMounts'] =>
    mountPath === undefined || volumeMounts.some((mount) => mount.name === volume)
      ? volumeMounts
      : [...volumeMounts, { name: volume, mountPath, readOnly: true }];
  const all = volumes.some((existing) => existing.name === volume) ? volumes : [...volumes, { name: volume }];
  return {
    ...template,
    spec: {
      ...template.spec,
      containers: containers.map((container) =>
        container.name === name
          ? { ...container, image, command, args, volumeMounts: mounts(container), ...movedProbes(container, edit) }
          : container,
      ),
      volumes: all.map((existing) =>
        existing.name === volume ? { ...existing, configMap: { ...existing.configMap, name: configMap } } : existing,
      ),
    },
  };
}

function movedProbes(container: Container, { probes }: ContainerEdit): Partial<Container> {
  const moved = probes?.names.map((name) => {
    const { httpGet, tcpSocket, ...rest } = container[name] ?? {};
    const { port } = probes;
    return [
      name,
      { ...rest, httpGet: httpGet && { ...httpGet, port, scheme: 'HTTPS' }, tcpSocket: tcpSocket && { port } },
    ];
  });
  return Object.fromEntries(moved ?? []) as Partial<Container>;
}
