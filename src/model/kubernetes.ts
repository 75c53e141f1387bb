import type {
  V1Container,
  V1ContainerStatus,
  V1Deployment,
  V1LabelSelector,
  V1ObjectMeta,
  V1Pod,
  V1PodTemplateSpec,
  V1ReplicaSet,
} from '@kubernetes/client-node';

/** The client library's types as they are on the wire, where a timestamp is text. */
export type Wire<T> = T extends Date ? string : T extends object ? { [K in keyof T]: Wire<T[K]> } : T;

export type Metadata = Wire<V1ObjectMeta> & { name: string };
export type Container = Wire<V1Container>;
export type ContainerStatus = Wire<V1ContainerStatus>;
export type PodTemplate = Wire<V1PodTemplateSpec>;
export type LabelSelector = Wire<V1LabelSelector>;

export interface KubeObject {
  apiVersion: string;
  kind: string;
  metadata: Metadata;
}

export interface Workload extends KubeObject {
  spec: { replicas: number; minReadySeconds?: number; template: PodTemplate };
}

export interface Pod extends KubeObject {
  spec?: Wire<V1Pod['spec']>;
  status?: Wire<V1Pod['status']>;
}

export interface ConfigMap extends KubeObject {
  data?: Record<string, string>;
  binaryData?: Record<string, string>;
  immutable?: boolean;
}

export interface Deployment extends Workload {
  spec: Workload['spec'] & NonNullable<Wire<V1Deployment['spec']>>;
  status?: Wire<V1Deployment['status']>;
}

/** A ReplicaSet or a ReplicationController. Only the form of the selector differs. */
export interface Controller extends Workload {
  spec: Workload['spec'] & { selector: LabelSelector | Record<string, string> };
  status?: Wire<V1ReplicaSet['status']>;
}

export const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';
/** Tells the versions of a bare controller apart. */
export const HASH_LABEL = 'rollout-template-hash';
export const CHANGE_CAUSE = 'kubernetes.io/change-cause';

export function controllerOf(object: KubeObject): { kind: string; name: string; uid: string } | undefined {
  return object.metadata.ownerReferences?.find((owner) => owner.controller);
}

export function isControlledBy(object: KubeObject, owner: KubeObject): boolean {
  return owner.metadata.uid !== undefined && controllerOf(object)?.uid === owner.metadata.uid;
}

/** Whether a rollout's Lease stands in as the pod's controller, so that its DaemonSet makes another beside it. */
export function isSetAside(pod: KubeObject): boolean {
  return controllerOf(pod)?.kind === 'Lease';
}

/** The uid of an object's controller, or of the workload that it has been set aside from. */
export function ownerUidOf(object: KubeObject): string | undefined {
  const owner = isSetAside(object)
    ? object.metadata.ownerReferences?.find(({ kind }) => kind === 'DaemonSet')
    : controllerOf(object);
  return owner?.uid;
}

/** The DaemonSet stays an owner. So if the Lease is deleted the pod is not collected, and the DaemonSet adopts it again. */
export function setAsideUnder({ apiVersion, kind, metadata: { name, uid = '' } }: KubeObject, pod: Pod): Pod {
  const owners = (pod.metadata.ownerReferences ?? []).map((owner) =>
    owner.controller ? { ...owner, controller: false } : owner,
  );
  const ownerReferences = [...owners, { apiVersion, kind, name, uid, controller: true }];
  return { ...pod, metadata: { ...pod.metadata, ownerReferences } };
}

export function handedBack(pod: Pod, { metadata: { uid } }: KubeObject): Pod {
  const ownerReferences = pod.metadata.ownerReferences
    ?.filter(({ controller }) => !controller)
    .map((owner) => (owner.uid === uid ? { ...owner, controller: true } : owner));
  return { ...pod, metadata: { ...pod.metadata, ownerReferences } };
}

/** Returns a copy with these annotations set. `undefined` removes one, because JSON leaves it out. */
export function annotate<T extends KubeObject>(object: T, changes: Record<string, string | undefined>): T {
  return { ...object, metadata: { ...object.metadata, annotations: { ...object.metadata.annotations, ...changes } } };
}

export function withSpec<T extends Workload>(workload: T, changes: Partial<T['spec']>): T {
  return { ...workload, spec: { ...workload.spec, ...changes } };
}

export function containersOf(template: PodTemplate): Container[] {
  return [...(template.spec?.initContainers ?? []), ...(template.spec?.containers ?? [])];
}
