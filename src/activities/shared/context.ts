import type { WatchCache } from '../../kubernetes/watch-cache.js';
import type { Sample } from '../../model/plan.js';
import type { Progress } from '../../model/result.js';
import type { PolicyGuard } from '../approvals/policy-guard.js';
import type { Keeper } from './keep-log.js';

/** What an operation needs from whoever runs it: a Temporal activity, or `rollward recover`. */
export interface Context extends Keeper {
  cache: WatchCache;
  signal: AbortSignal;
  report: (progress: Progress) => void;
  /** Takes the pods' counts, for the audit trail. */
  sample?: (sample: Sample) => void;
  /** What an earlier attempt last reported. */
  earlier?: Progress;
  /** Absent if the worker has no policies, and in `recover`. */
  policies?: PolicyGuard;
}
