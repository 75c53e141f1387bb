import type { ReleaseName } from './release.js';

/** A statement as a flattened JWS. It travels in the signal's field `signed`. */
export interface Signed {
  protected?: string;
  payload: string;
  signature: string;
}

/** A stored format: what a run shows to activities and hands to its children. Activities verify every part of it. */
export interface Permit {
  version: 1;
  /** Of policies' gates, in this run or in its parents. */
  approvals: Signed[];
  /** The run is part of a pipeline's undo of the stage that made this release, under this key. */
  undoes?: ReleaseName & { key: string };
}
