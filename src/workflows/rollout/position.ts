import type { Course, Ownership, TimedRequest } from '../../activities/index.js';
import type { HookPolicies } from '../../model/hooks.js';
import type { Direction } from '../../model/plan.js';
import type { Halt } from '../../model/steps.js';
import type { CheckTally } from '../../planning/checks/tally.js';
import type { Handover } from '../shared/run.js';
import type { Comparison } from '../../planning/checks/compare.js';

/** A plan, and how far along it the pods are. */
export interface PodPlan extends Course {
  direction: Direction;
  /** How many of the plan's scaling steps are done. */
  done: number;
  /** The canary size at which the plan ends, if it does not end with every pod. */
  halt?: Halt;
  /** The pods are as the plan wants them. */
  arrived?: boolean;
}

export interface CheckProgress {
  tally: CheckTally;
  taken: number;
  nextAt: number;
  /** The check has stopped the rollout, and measures again after a resume. */
  breached: boolean;
  /** Set while the latest measurement is inconclusive. */
  doubt?: string;
  comparison?: Comparison;
}

/** A stored format: where a rollout that holds its lock stands. Each field is owned by the part in brackets. */
export interface Position {
  /** What `takeLock` answered. It never changes. */
  ownership: Ownership;
  /** The fencing token of the latest activity. (Lock) */
  turn: number;
  /** Absent until the new version has been brought in. (Pods) */
  route?: PodPlan;
  /** No attempt has been made to bring a version in. (Pods) */
  untouched?: boolean;
  /** A scaling step has been taken, so `rollDelay` applies to the next. (Pods) */
  hasStepped: boolean;
  /** How many of the rollout's steps are done. (Steps) */
  stage: number;
  /** (Hooks) */
  pendingHooks: HookPolicies;
  /** (Checks) */
  checks: Record<string, CheckProgress>;
  /** The workload has been set for a long wait. (Waits) */
  parked: boolean;
  /** When each delay that is under way ends. (Waits) */
  clocks: Record<string, number | undefined>;
  /** Why the rollout waits for a resume. (Hold) */
  held?: 'failure' | 'doubt';
}

/** A part that owns these fields of the position. */
export interface Owner<Fields extends keyof Position> {
  save(): Pick<Position, Fields>;
}

/** What a rollout hands on when it continues as new. */
export interface Carried extends Handover {
  request: TimedRequest;
  position: Position;
}

export function startingPosition(ownership: Ownership): Position {
  const pendingHooks = { ...ownership.hooks };
  const untouched = ownership.lock.epoch === 1;
  return {
    ownership,
    untouched,
    turn: 0,
    hasStepped: false,
    stage: 0,
    pendingHooks,
    checks: {},
    parked: false,
    clocks: {},
  };
}
