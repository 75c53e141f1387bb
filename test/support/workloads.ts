export const V1 = 'web:v1-ready-in-100ms';
export const V2 = 'web:v2-ready-in-300ms';
export const V3 = 'web:v3-ready-in-100ms';
export const SLOW = 'web:v2-ready-in-1500ms';
export const NEVER_READY = 'web:bad-never-ready';
/** Fails a rollout at once, with no deadline or crash loop to wait for. */
export const MISNAMED = 'Web:bad';

export const BARE_KINDS = ['ReplicationController', 'ReplicaSet'];
export const KINDS = ['Deployment', 'DeploymentConfig', ...BARE_KINDS];
/** Both bare kinds have the one driver, so most scenarios need only one of them. */
export const ONE_KIND_A_DRIVER = KINDS.filter((kind) => kind !== 'ReplicaSet');

/** They have no surge, so most of their scenarios have other numbers. */
export const IN_PLACE_KINDS = ['StatefulSet', 'DaemonSet'];

const API_VERSIONS = { ReplicationController: 'v1', DeploymentConfig: 'apps.openshift.io/v1' };

export const ONE_BY_ONE = { maxSurge: 1, maxUnavailable: 0 };
/** Long enough that a rollback on a busy machine is never taken for a stall. */
export const SHORT_DEADLINE = { progressDeadline: '6s' };

export const ONE_PER_NODE = {
  podAntiAffinity: {
    requiredDuringSchedulingIgnoredDuringExecution: [
      { topologyKey: 'kubernetes.io/hostname', labelSelector: { matchLabels: { app: 'web' } } },
    ],
  },
};

export interface WorkloadOptions {
  name?: string;
  replicas?: number;
  image?: string;
  probe?: boolean;
  labels?: Record<string, string>;
  spec?: object;
  podSpec?: object;
  container?: object;
}

export function manifestOf(kind: string, options: WorkloadOptions = {}): any {
  const { name = 'web', replicas = 3, image = V1, probe = true } = options;
  const labels = { app: 'web', ...options.labels };
  const container = {
    name: 'app',
    image,
    ...(probe && { readinessProbe: { tcpSocket: { port: 80 } } }),
    ...options.container,
  };
  return {
    apiVersion: API_VERSIONS[kind] ?? 'apps/v1',
    kind,
    metadata: { name },
    spec: {
      replicas,
      selector: kind in API_VERSIONS ? labels : { matchLabels: labels },
      template: { metadata: { labels: { ...labels } }, spec: { containers: [container], ...options.podSpec } },
      ...options.spec,
    },
  };
}

export function rollingUpdate(maxSurge: number | string, maxUnavailable: number | string) {
  return { strategy: { type: 'RollingUpdate', rollingUpdate: { maxSurge, maxUnavailable } } };
}
