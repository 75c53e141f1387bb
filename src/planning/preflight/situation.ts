import type {
  V1LimitRange,
  V1Node,
  V1PersistentVolumeClaim,
  V1PodDisruptionBudget,
  V1ResourceQuota,
  V1Service,
} from '@kubernetes/client-node';
import type { HookPhase } from '../../model/hooks.js';
import type { KubeObject, Pod, Wire } from '../../model/kubernetes.js';
import type { Pace, Plan } from '../../model/plan.js';
import type { InPlace } from '../facts.js';

type Stored<T> = KubeObject & Omit<Wire<T>, keyof KubeObject>;

export type ClusterNode = Stored<V1Node>;
export type Quota = Stored<V1ResourceQuota> & {
  /** For one that other namespaces share: `status` is then of them all, and this is our part of it, if it is known. */
  share?: { used?: Record<string, string> };
};
export interface ClusterQuota extends KubeObject {
  spec?: { quota?: Quota['spec'] };
  status?: { total?: Quota['status']; namespaces?: { namespace: string; status?: Quota['status'] }[] | null };
}
export type LimitRange = Stored<V1LimitRange>;
export type Budget = Stored<V1PodDisruptionBudget>;
export type Service = Stored<V1Service>;
export type Claim = Stored<V1PersistentVolumeClaim>;

/** What is around a rollout. A part that is absent could not be read, and its checks are skipped. */
export interface Surroundings {
  /** A pod of the new version, as the API server would admit it. */
  pod: Pod;
  /** Why the API server would refuse that pod now. The pod then has only the defaults that we can work out. */
  denial?: string;
  nodes?: ClusterNode[];
  /** What shows that nodes may be added on demand. */
  nodeAutoscaler?: string;
  /** Pods of every namespace, where they can matter. */
  clusterPods?: Pod[];
  namespacePods?: Pod[];
  quotas?: Quota[];
  limitRanges?: LimitRange[];
  services?: Service[];
  /** The keys of each ConfigMap and Secret that the pod names, as `Kind/name`; `null` for one that is missing. */
  configuration: Map<string, string[] | null>;
  claims: Map<string, Claim | null>;
}

export interface Situation extends Surroundings {
  pace: Pace;
  plan: Plan;
  /** The workload's own pods, terminating ones included. */
  oldPods: Pod[];
  newPods: Pod[];
  /** The kind of controller that the rollout has to create, if any. */
  createsController?: string | null;
  inPlace?: InPlace;
  /** Old pods leave their Services before they are stopped. */
  drains?: boolean;
  hookPods: Partial<Record<HookPhase, Pod>>;
}
