// What a rollout asks of its route, going forward and going back.
import type { LockRecord } from '../../lock/lease.js';
import { formatDuration } from '../../model/duration.js';
import { error, Problem, problem } from '../../model/findings.js';
import type { Split } from '../../model/traffic.js';
import { type Observation, sizesOf } from '../../planning/scaling/observation.js';
import { wholeOf } from '../../planning/scaling/stand.js';
import type { Resize } from '../../planning/scaling/verdict.js';
import { isContested, type Routed, weightToShrink } from '../../planning/routing/weights.js';
import { PATIENCE_MS, POLL_MS } from '../endpoints.js';
import type { Heading, Hindrance, RouterSession } from '../router.js';
import { followPods, versionOf, type Wish } from './follow.js';
import { restoreRoute } from './restore.js';

export function splitIn({ record }: RouterSession): Split {
  if (!record.resolution.split) throw new TypeError('The lock has no route.');
  return record.resolution.split;
}

function sizeOf({ size, ownSize = size }: Observation): number {
  return wholeOf(ownSize);
}

export function wishFor(observation: Observation): Wish {
  return { size: sizeOf(observation), fresh: observation.new?.controller };
}

export function raiseTo(weight: number): (routed: Routed) => Partial<Routed> {
  return ({ asked, back }) => (back ? {} : { asked: Math.max(asked, weight) });
}

/** The weight rises only as old pods are about to go, or to give the checks their first requests. */
export function weightNeeded(
  split: Split,
  { asked }: Routed,
  observation: Observation,
  { halt, resizes, isJudged }: Heading,
): number {
  const most = halt && 'weight' in halt ? halt.weight : 100;
  const shrunk = resizes.find(
    ({ controller, replicas }) => versionOf(controller, split) === split.old && replicas < controller.spec.replicas,
  );
  if (shrunk) return Math.min(most, weightToShrink(shrunk.replicas, sizeOf(observation)));
  const sizes = sizesOf(observation);
  return isJudged && asked === 0 ? Math.min(most, Math.max(1, weightToShrink(sizes.old, sizes.old + sizes.new))) : 0;
}

export async function followForward(session: RouterSession, wish: Wish): Promise<Hindrance | undefined> {
  const hindrance = await followPods(session, splitIn(session), wish);
  const { routed } = session.record;
  if (!routed?.overwritten || !isContested(routed)) return hindrance;
  const { by = 'someone', what } = routed.overwritten;
  throw problem(
    'OtherWriter',
    `The weight cannot be kept: ${by} has ${what} again and again.`,
    "Exempt the route's rules from self-healing, as docs/guides/gitops.md shows.",
  );
}

/** A route that cannot be steered must not keep the rejected pods, so it is restored under the rollback. */
export async function followBack(
  session: RouterSession,
  split: Split,
  observation: Observation,
  resizes: Resize[],
): Promise<Hindrance | undefined> {
  // A rollout that was stopped before it had split the route does not split it now.
  if (!session.record.routed?.shares) return undefined;
  // A webhook that stamps the earlier template gives its pods another label, which the stable Service would miss.
  const isRestamped = observation.new && versionOf(observation.new.controller, split) !== split.old;
  if (!isRestamped && !isContested(session.record.routed)) {
    const hindrance = await followPods(session, split, { size: sizeOf(observation), resizes });
    const changedAt = Date.parse(session.record.routed.weights.at(-1)?.at ?? '');
    if (hindrance?.cause?.code !== 'RouteNotAccepted' || Date.now() - changedAt < PATIENCE_MS) return hindrance;
  }
  await restoreRoute(session, split, 'leave');
  const { routed } = session.record;
  session.record = await session.fence.amend((lock) => ({ ...withoutSplit(lock), routed }));
  return undefined;
}

export function withoutSplit({ resolution, stages, ...record }: LockRecord): LockRecord {
  const { drain } = resolution;
  return {
    ...record,
    stages: stages.filter(({ kind }) => kind !== 'traffic'),
    resolution: {
      ...resolution,
      split: undefined,
      drain: drain?.unsplit && { ...drain, ...drain.unsplit, unsplit: undefined },
    },
  };
}

export async function untilInEffect(session: RouterSession, wish: () => Promise<Wish>): Promise<void> {
  const { progressDeadlineMs } = session.record.timing;
  for (const began = Date.now(); ; ) {
    const hindrance = await followForward(session, await wish());
    if (!hindrance) return;
    const { what, cause = error('RouteNotAccepted', ''), usualMs, lookAgainMs = POLL_MS } = hindrance;
    session.report({ message: `Waiting for ${what}. ${cause.message}`.trim() });
    await session.view.changed(lookAgainMs);
    if (Date.now() - began < progressDeadlineMs + usualMs) continue;
    const stall = `No progress for ${formatDuration(progressDeadlineMs)} while waiting for ${what}.`;
    throw new Problem({ ...cause, severity: 'error', message: `${cause.message} ${stall}`.trim() });
  }
}
