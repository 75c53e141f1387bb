import type { Hooks } from '../model/hooks.js';
import type { PodTemplate } from '../model/kubernetes.js';
import type { Size, Sizes } from '../model/plan.js';
import type { OwnStrategy } from './scaling/pace.js';

/** What a driver found out about the workload, before anything is changed. */
export interface WorkloadFacts {
  size: Size;
  /** The sides' sizes when the first step begins. */
  start: Sizes;
  /** The sum of the controllers' sizes before the rollout. */
  sizeNow: number;
  /** Ready pods on both sides. */
  ready: number;
  /** False when only the size changes, or the workload is new: no pod takes the place of another. */
  replacesPods: boolean;
  /** The pods that it ends with are of a version that is not serving yet. */
  newVersion: boolean;
  growsItself: boolean;
  inPlace?: InPlace;
  strategy: OwnStrategy;
  /** Settings that the workload itself gives. */
  rollDelayMs?: number;
  hooks?: Hooks;
  template: PodTemplate;
  minReadySeconds: number;
  progressDeadlineSeconds?: number;
}

/** What the facts of a workload gain for a kind whose new pod takes an old one's name or node. */
export interface InPlace {
  kind: string;
  /** Its places are nodes. Only such a kind can surge, since two pods can share a node but not a name. */
  perNode: boolean;
  /** Nodes that are down and have one of its pods. They are left out of its size. */
  downNodes: string[];
  /** Claims that stand, in the pod template, for those that each pod has of its own. */
  ownClaims: string[];
}
