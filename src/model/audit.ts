import type { Verified } from './approvals.js';
import type { RunEvent } from './events.js';
import type { Reports } from './extensions.js';
import type { Outcome } from './outcomes.js';
import type { StageStatus } from './pipeline.js';
import type { ChangeSummary, Sample } from './plan.js';
import type { ObjectRef } from './release.js';
import type { Result } from './result.js';
import type { Measurement } from './steps.js';
import type { WeightSince } from './traffic.js';

export interface AuditEvent extends RunEvent {
  at: string;
  /** Who the sender claimed to be, unless `verified` is there. */
  actor?: string;
  /** The person whom a console signed for, as the worker has verified. */
  verified?: Verified;
  /** The sender, or the worker, as Temporal recorded it. */
  identity?: string;
  reason?: string;
  /** For a step: each version's pods after it. */
  counts?: Record<'old' | 'new', { replicas: number; ready: number }>;
}

export interface Approval {
  step: string;
  /** Only a claim, unless `verified` is there. */
  actor: string | null;
  verified?: Verified;
  /** It did not open the gate, which still needed this many more. */
  missing?: number;
  identity: string | null;
  reason: string | null;
  at: string;
  /** Of a release: the stages that it was passed on to. Their records say whether it opened a gate. */
  passedTo?: string[];
}

/** The floor and ceiling from this time on. */
export interface BoundsSince {
  at: string;
  minAvailable: number;
  maxTotal: number;
}

/** One child workflow of a stage: a first try, a retry or an undo. */
export interface ChildRun {
  id: string;
  undo: boolean;
  startedAt: string;
  endedAt: string | null;
  outcome: Outcome | null;
}

export interface AuditStage
  extends Pick<StageStatus, 'name' | 'cluster' | 'id' | 'outcome' | 'message'>,
    Partial<Pick<StageStatus, 'type' | 'needs' | 'wave' | 'undoId' | 'waitingFor'>> {
  runs: ChildRun[];
}

/** A stored format, under the result's `schemaVersion`. One record covers a run and those that it continued as. */
export interface AuditRecord
  extends Pick<
      Result,
      'schemaVersion' | 'type' | 'outcome' | 'cluster' | 'namespace' | 'target' | 'message' | 'findings' | 'dryRun'
    >,
    Reports {
  id: string;
  /** The latest run. */
  runId: string;
  firstRunId: string;
  parentId: string | null;
  /** Both controllers, for a bare pair. */
  targets: string[];
  actor: string | null;
  identity: string | null;
  reason: string | null;
  labels: Record<string, string>;
  startedAt: string;
  endedAt: string | null;
  /** `null` if it never got as far as a plan. */
  change: ChangeSummary | null;
  /** Of a pipeline or a release. Without a result, only those that have started. */
  stages?: AuditStage[];
  /** What an `apply` has written or put back, and the rollback hooks of a release. */
  written?: ObjectRef[];
  /** What a release has deleted. Unlike the list in `release`, it is not cut. */
  pruned?: ObjectRef[];
  approvals: Approval[];
  /** Of every check, oldest first. A record that an earlier release archived has no such field. */
  measurements?: Measurement[];
  events: AuditEvent[];
  bounds: BoundsSince[];
  /** The pods each time that their counts changed, as far as an activity saw and reported that. */
  samples: Sample[];
  /** Of a rollout behind a route. */
  trafficWeights?: WeightSince[];
  /** Why the record is not whole: a payload that cannot be decoded, or an earlier run that has expired. */
  incomplete?: string;
}
