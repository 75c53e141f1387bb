import type { Reports } from './extensions.js';

/** A count of pods, or a percentage such as `25%`. */
export type Amount = number | string;

/** How fast a rollout may move, before it is applied to a size. */
export type Pace = { minimumReplicas: number } & (
  | { style: 'rolling'; maxSurge: Amount; maxUnavailable: Amount; wholeSteps: boolean }
  | { style: 'batches'; updatePercent: number }
  | { style: 'recreate' }
);

/** Where a rollout ends. In a rollback the sides are swapped: "new" is always the side that grows. */
export interface Size {
  /** Pods on the new side. */
  replicas: number;
  /** Pods left on the old side. */
  keepOld: number;
  /** The workload's own size, where a weight needs one pod more than that. */
  whole?: number;
}

export interface Bounds extends Size {
  /** The floor, on ready pods. */
  minAvailable: number;
  /** The ceiling, on the sum of the controllers' `spec.replicas`. */
  maxTotal: number;
  /** The old side shrinks only when every new pod of the steps before is ready. */
  wholeSteps: boolean;
  /** The new side grows only when the old pods that were told to go are gone. */
  oldGoneFirst: boolean;
}

/** The `spec.replicas` of each side. */
export interface Sizes {
  old: number;
  new: number;
}

export interface Step extends Sizes {
  /** New pods that must be ready before the old side shrinks, over and above what the floor demands. */
  needsReady: number;
}

export interface SideCount {
  /** `spec.replicas`. */
  spec: number;
  /** Pods that count as ready; never more than `spec`. */
  ready: number;
  /** Pods that exist, including those that are terminating. */
  pods: number;
}

export interface Counts {
  old: SideCount;
  new: SideCount;
}

/** The pods at one moment. Here `old` is always the earlier version, in a rollback too. */
export interface Sample extends Record<'old' | 'new', { replicas: number; ready: number; images: string[] }> {
  at: string;
}

export interface Plan {
  bounds: Bounds;
  start: Sizes;
  steps: Step[];
}

export type Direction = 'forward' | 'back';

export interface Timing {
  settleMs: number;
  progressDeadlineMs: number;
  rollDelayMs: number;
  /** Absent in a lock that release 0.1.0 took, whose rollout goes on without verifying. */
  verifyForMs?: number;
}

export interface ChangeSummary {
  images: { container: string; from: string | null; to: string }[];
  /** The paths of the other fields that change. */
  fields: string[];
}

/** A stage, and the pods when it is done. `percent` is the new version's real share of them. */
export interface StageReport extends Sizes {
  stage: string;
  percent: number;
  /** Behind a route: the new version's share of the requests. */
  weight?: number;
}

/** What `plan` and `dryRun` give, beside their findings. The numbers are `null` if no plan could be made. */
export interface PlanReport extends Reports {
  unchanged: boolean;
  change: ChangeSummary;
  replicas: number | null;
  minAvailable: number | null;
  maxTotal: number | null;
  start: Sizes | null;
  steps: Sizes[];
  course: StageReport[];
  hooks: string[];
  /** How long the oldest new pod must run before the rollout succeeds. */
  verifyForMs?: number;
  /** How long each pod is drained, and the most pods that this adds to `maxTotal`. */
  drain?: { milliseconds: number; extraPods: number };
}

export const NO_PLAN: PlanReport = {
  unchanged: false,
  change: { images: [], fields: [] },
  replicas: null,
  minAvailable: null,
  maxTotal: null,
  start: null,
  steps: [],
  course: [],
  hooks: [],
};
