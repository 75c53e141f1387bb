/** Score weights by plugin name. */
export type Weights = Record<string, number>;

export interface ProfileWeights {
  /** The `schedulerName` that pods use to choose the profile. */
  name: string;
  scoreWeights: Weights;
}

/** One profile across a conversion. A plugin that is missing from a side does not score there. */
export interface WeightChange {
  name: string;
  before: Weights;
  after: Weights;
}

/** `adopt` moves default weights to the new defaults. `keep` preserves the effective weights. */
export type WeightPolicy = 'adopt' | 'keep';

export interface LeaderLock {
  /** `leases`, `endpoints`, `configmaps`, `endpointsleases` or `configmapsleases`. */
  type: string;
  namespace: string;
  name: string;
}

/** What a scheduler upgrade asks of the rollout engine. */
export interface SchedulerOrder {
  from?: string;
  to?: string;
  image?: string;
  weights?: WeightPolicy;
  expect?: Weights;
}

/** What an upgrade does, as its plan and its result show it. */
export interface SchedulerReport {
  from: string;
  to: string;
  profiles: WeightChange[];
  flags: { removed: string[]; added: string[] };
  /** The ConfigMap that the new pods read, or `null` if the scheduler cannot be changed through the API. */
  configMap: string | null;
  /** Every old pod stops before a new one starts, since the two would not share a leader lock. */
  fullStop: boolean;
  /** The converted file, with private keys masked. Only where it is not going to be written. */
  file?: string;
}
