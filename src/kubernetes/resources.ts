import { apiGroupOf } from '../model/object-kinds.js';
import { WORKLOAD_KINDS, type WorkloadKind } from '../model/target.js';

export interface Resource {
  apiVersion: string;
  kind: string;
  plural: string;
}

const WORKLOADS = Object.fromEntries(
  Object.entries(WORKLOAD_KINDS).map(([kind, { apiVersion }]) => [
    kind,
    { apiVersion, kind, plural: `${kind.toLowerCase()}s` },
  ]),
) as Record<WorkloadKind, Resource>;

export const RESOURCES = {
  ...WORKLOADS,
  ControllerRevision: { apiVersion: 'apps/v1', kind: 'ControllerRevision', plural: 'controllerrevisions' },
  /** OpenShift's view, from one namespace, of the ClusterResourceQuotas that cover it. */
  AppliedClusterResourceQuota: {
    apiVersion: 'quota.openshift.io/v1',
    kind: 'AppliedClusterResourceQuota',
    plural: 'appliedclusterresourcequotas',
  },
  ConfigMap: { apiVersion: 'v1', kind: 'ConfigMap', plural: 'configmaps' },
  HorizontalPodAutoscaler: {
    apiVersion: 'autoscaling/v1',
    kind: 'HorizontalPodAutoscaler',
    plural: 'horizontalpodautoscalers',
  },
  LimitRange: { apiVersion: 'v1', kind: 'LimitRange', plural: 'limitranges' },
  PersistentVolume: { apiVersion: 'v1', kind: 'PersistentVolume', plural: 'persistentvolumes' },
  PersistentVolumeClaim: { apiVersion: 'v1', kind: 'PersistentVolumeClaim', plural: 'persistentvolumeclaims' },
  PodDisruptionBudget: { apiVersion: 'policy/v1', kind: 'PodDisruptionBudget', plural: 'poddisruptionbudgets' },
  /** Kubernetes 1.20 has no other. */
  BetaDisruptionBudget: { apiVersion: 'policy/v1beta1', kind: 'PodDisruptionBudget', plural: 'poddisruptionbudgets' },
  PriorityClass: { apiVersion: 'scheduling.k8s.io/v1', kind: 'PriorityClass', plural: 'priorityclasses' },
  ResourceQuota: { apiVersion: 'v1', kind: 'ResourceQuota', plural: 'resourcequotas' },
  Secret: { apiVersion: 'v1', kind: 'Secret', plural: 'secrets' },
  Service: { apiVersion: 'v1', kind: 'Service', plural: 'services' },
  ServiceAccount: { apiVersion: 'v1', kind: 'ServiceAccount', plural: 'serviceaccounts' },
  EndpointSlice: { apiVersion: 'discovery.k8s.io/v1', kind: 'EndpointSlice', plural: 'endpointslices' },
  Event: { apiVersion: 'v1', kind: 'Event', plural: 'events' },
  Lease: { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', plural: 'leases' },
  Namespace: { apiVersion: 'v1', kind: 'Namespace', plural: 'namespaces' },
  Node: { apiVersion: 'v1', kind: 'Node', plural: 'nodes' },
  Pod: { apiVersion: 'v1', kind: 'Pod', plural: 'pods' },
  SelfSubjectAccessReview: {
    apiVersion: 'authorization.k8s.io/v1',
    kind: 'SelfSubjectAccessReview',
    plural: 'selfsubjectaccessreviews',
  },
} as const satisfies Record<string, Resource>;

/** The label selector for objects that Rollward has made for itself. */
export const MANAGED_BY_ROLLWARD = 'app.kubernetes.io/managed-by=rollward';

export type Kind = keyof typeof RESOURCES;

function resourceOf(kind: Kind | Resource): Resource {
  return typeof kind === 'string' ? RESOURCES[kind] : kind;
}

export function groupOf(kind: Kind | Resource): string {
  return apiGroupOf(resourceOf(kind));
}

/** Without a namespace, the path is that of a cluster-scoped object, or of a list across namespaces. */
export function pathOf(kind: Kind | Resource, namespace?: string, name?: string): string {
  const { apiVersion, plural } = resourceOf(kind);
  const scope = namespace ? `/namespaces/${encodeURIComponent(namespace)}` : '';
  return `/${groupOf(kind) ? 'apis' : 'api'}/${apiVersion}${scope}/${plural}${name ? `/${encodeURIComponent(name)}` : ''}`;
}
