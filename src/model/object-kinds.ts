import type { KubeObject } from './kubernetes.js';
import { formatTarget } from './target.js';

type Typed = Pick<KubeObject, 'apiVersion' | 'kind'>;

/** The kinds that `apply` treats in a way of their own, with their API groups. */
const GROUPS = {
  APIService: 'apiregistration.k8s.io',
  ClusterRole: 'rbac.authorization.k8s.io',
  ConfigMap: '',
  CronJob: 'batch',
  CustomResourceDefinition: 'apiextensions.k8s.io',
  Job: 'batch',
  MutatingWebhookConfiguration: 'admissionregistration.k8s.io',
  Namespace: '',
  PersistentVolume: '',
  PersistentVolumeClaim: '',
  Pod: '',
  PodTemplate: '',
  PriorityClass: 'scheduling.k8s.io',
  Role: 'rbac.authorization.k8s.io',
  RuntimeClass: 'node.k8s.io',
  Secret: '',
  Service: '',
  ServiceAccount: '',
  ValidatingWebhookConfiguration: 'admissionregistration.k8s.io',
} as const;

export function apiGroupOf({ apiVersion }: Pick<Typed, 'apiVersion'>): string {
  return apiVersion.slice(0, Math.max(0, apiVersion.indexOf('/')));
}

/** A custom resource that shares a kind's name is not of that kind. */
export function isA(object: Typed, ...kinds: (keyof typeof GROUPS)[]): boolean {
  return kinds.some((kind) => object.kind === kind && apiGroupOf(object) === GROUPS[kind]);
}

/** Deleting one of these deletes all that it holds. */
export function holdsData(object: Typed): boolean {
  return isA(object, 'Namespace', 'CustomResourceDefinition', 'PersistentVolumeClaim', 'PersistentVolume');
}

/** Kubernetes' own groups have no dot, or end in `k8s.io`. */
export function isCustom(object: Typed): boolean {
  const group = apiGroupOf(object);
  return group.includes('.') && !/\.(k8s|openshift)\.io$/.test(group);
}

/** The same for every version of its API. */
export function identityOf(object: KubeObject): string {
  const { name, namespace = '' } = object.metadata;
  return [apiGroupOf(object), object.kind, namespace, name].join('/');
}

export function labelOfObject({ kind, metadata }: KubeObject): string {
  return formatTarget({ kind, name: metadata.name });
}
