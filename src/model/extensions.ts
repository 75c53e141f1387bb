// The fields that extensions add to a rollout's stored formats. The engine carries them without reading them.
import type { ParentContext, SnapshotRef } from './pipeline.js';
import type { ReleaseReport } from './release.js';
import type { SchedulerOrder, SchedulerReport } from './scheduler.js';

export interface RequestExtras {
  /** The change, where `schedulerUpgrade` makes the rollout. */
  scheduler?: SchedulerOrder;
  /** What a pipeline asks of its stage. Histories have it under this name. */
  errand?: ParentContext;
}

/** What extensions add to a plan and a result. */
export interface Reports {
  scheduler?: SchedulerReport;
  release?: ReleaseReport;
}

export function reportsIn({ scheduler, release }: Reports): Reports {
  return { scheduler, release };
}

/** What extensions keep in the lock's `resolution`. `Edit` is a change to a container. */
export interface ResolutionExtras<Edit> {
  scheduler?: { edit: Edit; report: SchedulerReport };
  /** An earlier stage has changed what the pods read as they start, so they are replaced. */
  restartsForConfig?: boolean;
}

export interface LockExtras {
  /** Of a pipeline's stage: the configuration that goes back before its pods do. */
  restoration?: { ref: SnapshotRef; configs: SnapshotRef[] };
}
