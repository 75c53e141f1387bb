import { condition, makeContinueAsNewFunc, workflowInfo } from '@temporalio/workflow';
import type { Course, Ownership, TimedRequest } from '../../activities/index.js';
import type { GateState } from '../../model/approvals.js';
import type { CheckTally } from '../../planning/checks/tally.js';
import type { HookPolicies } from '../../model/hooks.js';
import type { ParentContext } from '../../model/pipeline.js';
import type { Direction } from '../../model/plan.js';
import type { Halt } from '../../model/steps.js';
import type { JournalState } from '../shared/journal.js';
import type { Run } from '../shared/run.js';

/** A course, and how far along it the rollout is. */
export interface Route extends Course {
  direction: Direction;
  done: number;
  /** Where this leg ends, if not at the end. */
  halt?: Halt;
  /** The pods are as the plan wants them. */
  arrived?: boolean;
}

export interface CheckProgress {
  tally: CheckTally;
  taken: number;
  nextAt: number;
  /** It has stopped the rollout, and measures again after a resume. */
  breached: boolean;
  /** Set while the latest measurement is inconclusive. */
  doubt?: string;
}

/** Where a rollout that holds its lock stands. It is plain data, so that a new run can go on from it. */
export interface Position {
  ownership: Ownership;
  /** The fencing step of the latest activity. */
  turn: number;
  /** Absent until the new version has been brought in. Before that, there is nothing to park or to watch. */
  route?: Route;
  pendingHooks: HookPolicies;
  hasStepped: boolean;
  parked: boolean;
  held?: 'failure' | 'doubt';
  /** How many stages are done. */
  stage: number;
  checks: Record<string, CheckProgress>;
  /** When each delay that is under way ends. */
  clocks: Record<string, number | undefined>;
}

/** A stored format: the second argument of a run that continues another. */
export interface Handover {
  version: 1;
  journal: JournalState;
  paused: boolean;
  gates: GateState;
}

export interface Carried extends Handover {
  request: TimedRequest;
  position: Position;
}

export function handover({ journal, steering }: Pick<Run, 'journal' | 'steering'>): Handover {
  return { version: 1, journal: journal.save(), paused: steering.paused, gates: steering.gates.state };
}

/** As with what is carried over, it counts only where Temporal says that this run has a parent. */
export function withErrand<Request extends Pick<TimedRequest, 'digest'>>(
  request: Request,
  errand: ParentContext | undefined,
): Request & Pick<TimedRequest, 'errand'> {
  if (!errand || !workflowInfo().parent) return request;
  // A run with the same input would not remember anything, so this one must not attach to it.
  return { ...request, errand, digest: `${request.digest}-${errand.key}${errand.undo ? '-undo' : ''}` };
}

/** A worker that takes over has to replay it all within the task's 2 s, also when it is busy. This takes about 0.4 s. */
const LONG_HISTORY = 500;

export function startingPosition(ownership: Ownership): Position {
  return {
    ownership,
    turn: 0,
    pendingHooks: { ...ownership.hooks },
    hasStepped: false,
    parked: false,
    stage: 0,
    checks: {},
    clocks: {},
  };
}

/** Anyone can pass a second argument. It counts only where Temporal says that this run continues another. */
export function carriedOver<State extends Handover>(argument: State | undefined): State | undefined {
  return workflowInfo().continuedFromExecutionRunId ? argument : undefined;
}

/** `needed` is the events of work that a new run would have to do all over again. */
export function isLong(needed = 0): boolean {
  const { historyLength, continueAsNewSuggested } = workflowInfo();
  return (continueAsNewSuggested && needed === 0) || historyLength >= LONG_HISTORY + needed;
}

/** Temporal refuses this if a signal has arrived meanwhile, and runs the task again, so none is lost. */
export async function continueIfLong({ request, journal, steering }: Run, position: Position): Promise<void> {
  if (isLong() && !steering.gates.isSettled) await condition(() => steering.gates.isSettled || steering.stopped);
  if (!isLong() || steering.stopped) return;
  const { actor, reason, labels } = request;
  const carried: Carried = { ...handover({ journal, steering }), request, position };
  await makeContinueAsNewFunc({})({ actor, reason, labels }, carried);
}
