import { formatDuration } from '../../model/duration.js';
import { error, type Finding, type FindingCode } from '../../model/findings.js';
import type { Controller, Pod } from '../../model/kubernetes.js';
import type { Bounds, Counts, Direction, Size, Sizes, Step } from '../../model/plan.js';
import { count } from '../../model/wording.js';
import { type Diagnosis, type Evidence, NO_EVIDENCE } from '../diagnosis/evidence.js';
import { diagnose, diagnoseLeaving, leavingPods } from '../diagnosis/index.js';
import { swapsTo } from '../in-place/surge.js';
import { surgeOf } from './bounds.js';
import { ceilingFor } from './halts.js';
import { nextMove, shareShrinkage } from './next-move.js';
import { countOld, countsOf, type Observation, sizesOf } from './observation.js';
import { isActive, isReady, longestProbation, type ReadinessRule } from './readiness.js';
import { isReached } from './steps.js';
import { diagnoseRelapse, timeToVerify } from './verification.js';

export type Goal =
  /** Scale both sides as far as the step. */
  | { until: 'scaled'; step: Step }
  /** Scale nothing; wait for this many new pods. */
  | { until: 'ready'; pods: number }
  /** Scale nothing; wait until the old pods that were told to go have gone. */
  | { until: 'drained' }
  /** The end: every new pod is ready, the old ones have gone, and the oldest new one has run for `verifyForMs`. */
  | { until: 'whole'; verifyForMs?: number };

export interface Resize {
  controller: Controller;
  replicas: number;
}

export interface Waiting {
  kind: 'wait';
  counts: Counts;
  /** Completes "waiting for ...". */
  what: string;
  cause?: Finding;
  /** Why the cause may pass. */
  hope?: string;
  /** Time to add to the deadline, because a Ready pod is still proving itself. */
  probationMs: number;
  /** Nothing but a change of the pods can end the wait before this. */
  lookAgainMs?: number;
  /** Every pod is ready, and only has to stay so. That is no stall. */
  verifying?: boolean;
  /** Set when all that is left is for these old pods to finish shutting down. */
  lingering?: string[];
}

export type Verdict =
  | { kind: 'reached' }
  | { kind: 'resized' }
  | { kind: 'scale'; resizes: Resize[] }
  /** Let the workload grow itself to this total, and no further. Its controller may then make `resizes` by itself. */
  | { kind: 'limit'; ceiling: number; resizes: Resize[] }
  | { kind: 'failed'; finding: Finding }
  | Waiting;

export interface Terms {
  direction: Direction;
  goal: Goal;
  bounds: Bounds;
  settleMs: number;
  /** There is an earlier version whose pods can be brought back. */
  canRollBack?: boolean;
  /** A crash loop may end by itself. */
  outwaitsCrashes?: boolean;
}

/** Decides what to do about one observation. */
export function judge(
  observation: Observation,
  { direction, goal, bounds, settleMs, canRollBack, outwaitsCrashes }: Terms,
  now: number,
  gathered: Evidence = NO_EVIDENCE,
): Verdict {
  if (isResized(observation, bounds)) return { kind: 'resized' };
  if (goal.until === 'scaled' && isReached(sizesOf(observation), goal.step, bounds)) return { kind: 'reached' };

  const found = diagnose(observation, gathered, now);
  const isExcused = outwaitsCrashes && found?.finding.code === 'CrashLoop';
  const diagnosis = isExcused ? { ...found, final: false, hope: 'It may need a pod that is still starting.' } : found;
  if (diagnosis?.final && direction === 'forward') return { kind: 'failed', finding: diagnosis.finding };

  if (direction === 'forward' && canRollBack) {
    const relapse = diagnoseRelapse(observation, { floor: bounds.minAvailable, settleMs }, gathered, now);
    if (relapse) return { kind: 'failed', finding: relapse };
  }

  const rule = { settleMs, minReadySeconds: observation.minReadySeconds };
  const counts = countsOf(observation, rule, now);
  if (goal.until === 'ready' && counts.new.ready >= goal.pods) return { kind: 'reached' };

  if (goal.until === 'drained' && counts.old.pods <= counts.old.spec) return { kind: 'reached' };

  if ((goal.until === 'scaled' || goal.until === 'whole') && !observation.blocked) {
    const step = goal.until === 'scaled' ? goal.step : undefined;
    const ceiling = ceilingFor(bounds, nextMove(counts, bounds, step).old);
    const resizes = chooseResizes(observation, counts, bounds, step, now);
    if ((observation.ceiling ?? ceiling) !== ceiling) return { kind: 'limit', ceiling, resizes };
    if (resizes.length > 0) return { kind: 'scale', resizes };
    // A rollback has nowhere else to go, so it gives up early only when nothing is left that could still move.
    const filled = nextMove(counts, bounds).new === counts.new.spec;
    if (diagnosis?.final && filled && counts.new.ready + diagnosis.doomed >= counts.new.spec) {
      return { kind: 'failed', finding: diagnosis.finding };
    }
  }

  const whole = goal.until === 'whole' && isWhole(observation, counts);
  const leaving =
    whole || bounds.oldGoneFirst || observation.inPlace ? diagnoseLeaving(observation, gathered, now) : undefined;
  const cause = chooseCause(observation.blocked, diagnosis, leaving);
  const waiting = { ...describeWait(observation, counts, bounds, rule), cause: cause?.finding, hope: cause?.hope };
  if (!whole) return waiting;
  const { verifyForMs = 0 } = goal;
  if (verifyForMs > 0 && timeToVerify(observation.new?.pods ?? [], verifyForMs, now) > 0) {
    const what = `the oldest new pod to have run for ${formatDuration(verifyForMs)} with no restart`;
    return { ...waiting, what, verifying: true };
  }
  // The step before a verification has already waited for these.
  const lingering = goal.verifyForMs === undefined ? leavingPods(observation).map((pod) => pod.metadata.name) : [];
  return lingering.length === 0
    ? { kind: 'reached' }
    : { ...waiting, what: `${count(lingering.length, 'pod')} to shut down`, lingering };
}

export function isResized({ size, ownSize }: Observation, planned: Size): boolean {
  return size.replicas !== planned.replicas || (ownSize !== undefined && size.keepOld !== planned.keepOld);
}

/** A pod that will not go explains a controller that will not move, but not a new pod's own trouble. */
function chooseCause(blocked?: Finding, fresh?: Diagnosis, leaving?: Diagnosis): Omit<Diagnosis, 'final'> | undefined {
  if (!blocked) return fresh ?? leaving;
  return blocked.code === 'NotReady' && leaving ? leaving : { finding: blocked };
}

function chooseResizes(
  observation: Observation,
  counts: Counts,
  bounds: Bounds,
  step: Step | undefined,
  now: number,
): Resize[] {
  const move = nextMove(counts, bounds, step);
  if (observation.inPlace && surgeOf(bounds) > 0) return surgeInPlace(observation, move, bounds, now);
  const readyNeeded = bounds.minAvailable - Math.min(counts.new.ready, bounds.replicas);
  const oldSizes = shareShrinkage(countOld(observation, now), move.old, readyNeeded);
  // A workload that grows during a halt grows on the old side too.
  const lacking = Math.min(bounds.keepOld - counts.old.spec, bounds.maxTotal - counts.old.spec - move.new);
  const refill = observation.ownSize ? Math.max(0, lacking) : 0;
  const resizes = observation.old.map(({ controller, keep }, index) => ({
    controller,
    replicas: (oldSizes[index] ?? controller.spec.replicas) + (keep > 0 ? refill : 0),
  }));
  if (observation.new && !observation.growsItself)
    resizes.push({ controller: observation.new.controller, replicas: move.new });
  return resizes.filter(({ controller, replicas }) => controller.spec.replicas !== replicas);
}

/** Both sides' sizes, old first. None if no node can move, so that the wait counts against the deadline. */
function surgeInPlace(observation: Observation, move: Sizes, bounds: Bounds, now: number): Resize[] {
  const {
    old: [old],
    new: fresh,
    minReadySeconds,
  } = observation;
  if (!old || !fresh) return [];
  const swapping = { oldPods: old.pods, newPods: fresh.pods, sizes: sizesOf(observation), minReadySeconds };
  const { stop, setAside } = swapsTo(move, swapping, bounds, now);
  if (stop.length + setAside.length === 0) return [];
  return [
    { controller: old.controller, replicas: move.old },
    { controller: fresh.controller, replicas: move.new },
  ];
}

function sidesOf({ old, new: fresh }: Observation): { controller: Controller; pods: Pod[] }[] {
  return fresh ? [...old, fresh] : old;
}

export function isWhole(observation: Observation, counts: Counts): boolean {
  const { size, blocked, growsItself } = observation;
  return (
    !blocked &&
    counts.new.ready >= size.replicas &&
    (growsItself || counts.new.spec === size.replicas) &&
    (observation.ownSize ? counts.old.spec === size.keepOld : counts.old.spec <= size.keepOld) &&
    sidesOf(observation).every(({ controller, pods }) => pods.filter(isActive).length <= controller.spec.replicas)
  );
}

function describeWait(observation: Observation, counts: Counts, bounds: Bounds, rule: ReadinessRule): Waiting {
  const waiting = { kind: 'wait', counts, probationMs: 0 } as const;
  const { old, new: fresh } = counts;
  const name = observation.new?.controller.metadata.name ?? 'the new version';
  if (old.pods > old.spec && (bounds.oldGoneFirst || fresh.ready >= bounds.replicas) && fresh.ready === fresh.spec) {
    return { ...waiting, what: `${count(old.pods - old.spec, 'pod')} to shut down` };
  }
  if (fresh.ready === fresh.spec) return { ...waiting, what: `Kubernetes to scale ${name}` };

  const what = `pods of ${name}: ${fresh.ready} of ${fresh.spec} ready`;
  const onProbation = Math.min(fresh.spec, observation.new?.pods.filter(isReady).length ?? 0) - fresh.ready;
  if (onProbation <= 0) return { ...waiting, what };
  const proof = Math.max(rule.settleMs, rule.minReadySeconds * 1000);
  const how = proof > 0 ? `must stay up for ${formatDuration(proof)}` : 'must stay up after a restart';
  return { ...waiting, what: `${what}, ${onProbation} more ${how}`, probationMs: longestProbation(rule) };
}

const QUOTED: readonly FindingCode[] = ['AdmissionDenied', 'ImagePull', 'NotReady', 'QuotaExceeded', 'Unschedulable'];

export function waitingMessage({ what, cause, hope }: Waiting): string {
  // Some causes carry what a person most wants to read only as evidence.
  const quoted = cause?.evidence[0];
  const said = quoted && QUOTED.includes(cause.code) ? `(${quoted})` : undefined;
  return [`Waiting for ${what}.`, cause?.message, said, hope].filter(Boolean).join(' ');
}

export function deadlineFinding({ what, cause }: Waiting, deadlineMs: number): Finding {
  const stall = `No progress for ${formatDuration(deadlineMs)} while waiting for ${what}.`;
  return cause
    ? { ...cause, severity: 'error', message: `${cause.message} ${stall}` }
    : error('NotReady', stall, 'Look at the pods and their Events, or allow more time with progressDeadline.');
}
