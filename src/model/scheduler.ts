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
