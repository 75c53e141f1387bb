import type { V1DaemonSetStatus, V1StatefulSetSpec, V1StatefulSetStatus } from '@kubernetes/client-node';
import type { KubeObject, LabelSelector, PodTemplate, Wire, Workload } from './kubernetes.js';
import type { Amount } from './plan.js';

export interface UpdateStrategy {
  type?: string;
  rollingUpdate?: { partition?: number; maxSurge?: Amount; maxUnavailable?: Amount };
}

/** A workload that owns its pods itself, and starts a new pod only in the place of one that has gone. */
export interface InPlaceSet extends Workload {
  spec: Workload['spec'] & { selector: LabelSelector; updateStrategy?: UpdateStrategy };
  status?: { observedGeneration?: number };
}

export interface StatefulSet extends InPlaceSet {
  spec: InPlaceSet['spec'] & Omit<Wire<V1StatefulSetSpec>, keyof InPlaceSet['spec']>;
  status?: Wire<V1StatefulSetStatus>;
}

/** It has no `spec.replicas`. */
export interface DaemonSet extends InPlaceSet {
  status?: Wire<V1DaemonSetStatus>;
}

export interface ControllerRevision extends KubeObject {
  revision: number;
  data?: { spec?: { template?: PodTemplate & { $patch?: string } } };
}

export const REVISION_LABEL = 'controller-revision-hash';
