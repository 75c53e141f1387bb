import { apiGroupOf } from '../model/object-kinds.js';
import { WORKLOAD_KINDS, type WorkloadKind } from '../model/target.js';

export interface Resource {
  apiVersion: string;
  kind: string;
  plural: string;
}

function resource(apiVersion: string, kind: string, plural = `${kind.toLowerCase()}s`): Resource {
  return { apiVersion, kind, plural };
}

const WORKLOADS = Object.fromEntries(
  Object.entries(WORKLOAD_KINDS).map(([kind, { apiVersion }]) => [kind, resource(apiVersion, kind)]),
) as Record<WorkloadKind, Resource>;

export const RESOURCES = {
  ...WORKLOADS,
  ControllerRevision: resource('apps/v1', 'ControllerRevision'),
  /** OpenShift's view, from one namespace, of the ClusterResourceQuotas that cover it. */
  AppliedClusterResourceQuota: resource('quota.openshift.io/v1', 'AppliedClusterResourceQuota'),
  ConfigMap: resource('v1', 'ConfigMap'),
  HorizontalPodAutoscaler: resource('autoscaling/v1', 'HorizontalPodAutoscaler'),
  LimitRange: resource('v1', 'LimitRange'),
  PersistentVolume: resource('v1', 'PersistentVolume'),
  PersistentVolumeClaim: resource('v1', 'PersistentVolumeClaim'),
  PodDisruptionBudget: resource('policy/v1', 'PodDisruptionBudget'),
  /** Kubernetes 1.20 has no other. */
  BetaDisruptionBudget: resource('policy/v1beta1', 'PodDisruptionBudget'),
  PriorityClass: resource('scheduling.k8s.io/v1', 'PriorityClass', 'priorityclasses'),
  ResourceQuota: resource('v1', 'ResourceQuota'),
  Secret: resource('v1', 'Secret'),
  Service: resource('v1', 'Service'),
  ServiceAccount: resource('v1', 'ServiceAccount'),
  EndpointSlice: resource('discovery.k8s.io/v1', 'EndpointSlice'),
  Event: resource('v1', 'Event'),
  GRPCRoute: resource('gateway.networking.k8s.io/v1', 'GRPCRoute'),
  HTTPRoute: resource('gateway.networking.k8s.io/v1', 'HTTPRoute'),
  NetworkPolicy: resource('networking.k8s.io/v1', 'NetworkPolicy', 'networkpolicies'),
  Lease: resource('coordination.k8s.io/v1', 'Lease'),
  Namespace: resource('v1', 'Namespace'),
  Node: resource('v1', 'Node'),
  Pod: resource('v1', 'Pod'),
  SelfSubjectAccessReview: resource('authorization.k8s.io/v1', 'SelfSubjectAccessReview'),
};

/** The label selector for objects that Rollward has made for itself. */
export const MANAGED_BY_ROLLWARD = 'app.kubernetes.io/managed-by=rollward';

export type Kind = keyof typeof RESOURCES;

/** Without a namespace, the path is that of a cluster-scoped object, or of a list across namespaces. */
export function pathOf(kind: Kind | Resource, namespace?: string, name?: string): string {
  const { apiVersion, plural } = typeof kind === 'string' ? RESOURCES[kind] : kind;
  const root = apiGroupOf({ apiVersion }) ? 'apis' : 'api';
  const scope = namespace ? `/namespaces/${encodeURIComponent(namespace)}` : '';
  return `/${root}/${apiVersion}${scope}/${plural}${name ? `/${encodeURIComponent(name)}` : ''}`;
}
