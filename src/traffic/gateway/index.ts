import { Superseded } from '../../lock/interruptions.js';
import { sameValue } from '../../model/digest.js';
import { formatDuration } from '../../model/duration.js';
import { error, Problem } from '../../model/findings.js';
import type { Split } from '../../model/traffic.js';
import { wholeOf } from '../../planning/scaling/stand.js';
import { stableIndex } from '../../planning/scaling/halts.js';
import type { Observation } from '../../planning/scaling/observation.js';
import type { Route } from '../../planning/traffic/rules.js';
import { leastWeight, type Routed } from '../../planning/traffic/weights.js';
import { POLL_MS } from '../endpoints.js';
import type { Router, RouterSession } from '../router.js';
import { followPods, versionOf, type Wish } from './follow.js';
import { planSplit } from './plan.js';
import { commandsToRestore, mendSplits, restoreRoute } from './restore.js';

/** Weighted canaries: it shares a Gateway API route's requests between a copy of the Service for each version. */
export const gatewayRoutes: Router = {
  name: 'weighted',
  isAskedFor: ({ traffic }) => traffic !== undefined,
  isPlannedIn: ({ split }) => split !== undefined,
  steps: (_, own, replacesPods) => (replacesPods ? own : own.filter(({ kind }) => kind !== 'traffic')),

  without({ resolution, stages, ...record }) {
    const { drain } = resolution;
    return {
      ...record,
      routed: undefined,
      stages: stages.filter(({ kind }) => kind !== 'traffic'),
      resolution: {
        ...resolution,
        split: undefined,
        drain: drain?.unsplit && { ...drain, ...drain.unsplit, unsplit: undefined },
      },
    };
  },

  async plan(api, request, proposal) {
    const { split, findings } = await planSplit(api, request, request.traffic ?? {}, proposal);
    return { routing: { split }, findings };
  },

  /** A rollout that takes over from another may find new pods, and too few old ones for all the traffic. */
  async begin(session) {
    const { driver, fence, record } = session;
    const found = await driver.observe(fence.live, record.state, 'forward').catch((thrown: unknown) => {
      if (!(thrown instanceof Superseded)) throw thrown;
    });
    const size = wholeOf(record.bounds);
    const stable = found?.old[stableIndex(found)]?.controller.spec.replicas ?? size;
    const ask = ({ shares }: Routed): Partial<Routed> => (shares ? {} : { asked: leastWeight(stable, size) });
    await untilInEffect(session, () => Promise.resolve({ size, fresh: found?.new?.controller, ask }));
  },

  async follow(session, observation, { direction, to, resizes }) {
    const split = splitIn(session);
    if (direction === 'back') {
      const earlier = observation.new && versionOf(observation.new.controller, split);
      if ((earlier ?? split.old) !== split.old) await abandon(session, split);
      // A rollout that was stopped before it had split the route does not split it now.
      if (!session.record.routed?.shares) return undefined;
      return followPods(session, split, { size: sizeOf(observation), resizes });
    }
    const weight = to === undefined ? 0 : to && 'weight' in to ? to.weight : 100;
    return followPods(session, split, { ...wishFor(observation), resizes, ask: raiseTo(weight) });
  },

  async move(session, { weight = 0, header }, observe) {
    const ask = (routed: Routed): Partial<Routed> => ({
      ...raiseTo(weight)(routed),
      headers: [
        ...routed.headers,
        ...(header && !routed.headers.some((known) => sameValue(known, header)) ? [header] : []),
      ],
    });
    await untilInEffect(session, async () => ({ ...wishFor(await observe()), ask }));
    const { shares, servingSince } = session.record.routed ?? {};
    return session.record.bounds.replicas === 0 || (servingSince?.new !== undefined && (shares?.weight ?? 0) >= weight);
  },

  async keep(session, observation) {
    const before = session.record.routed;
    await followPods(session, splitIn(session), wishFor(observation));
    const { overwritten, acceptedAt, shares } = session.record.routed ?? {};
    const wasUndone = before?.acceptedAt !== undefined && acceptedAt === undefined && sameValue(shares, before.shares);
    return wasUndone && overwritten ? { push: overwritten } : undefined;
  },

  async turnBack(session) {
    const { routed, bounds } = session.record;
    if (!routed?.shares) return;
    const earlier = await session.driver
      .earlierVersion(session.fence.live, session.record.state)
      .catch((thrown: unknown) => {
        if (!(thrown instanceof Problem || thrown instanceof Superseded)) throw thrown;
      });
    // A weight that the canary could not carry is no longer asked for.
    const ask = ({ asked, back, shares }: Routed): Partial<Routed> => ({
      back: true,
      asked: back ? asked : (shares?.weight ?? 0),
    });
    await followPods(session, splitIn(session), { size: earlier?.replicas ?? wholeOf(bounds), ask });
  },

  async fenceOff(session) {
    const { kind, route } = splitIn(session);
    await session.fence.update<Route>(kind, route, (live) => live);
  },

  restore: (session, ending) => restoreRoute(session, splitIn(session), ending),
  wayOut: ({ resolution: { split } }, namespace) => (split ? commandsToRestore(split, namespace) : []),
  mend: mendSplits,
};

function splitIn({ record }: RouterSession): Split {
  if (!record.resolution.split) throw new TypeError('The lock has no route.');
  return record.resolution.split;
}

function sizeOf({ size, ownSize = size }: Observation): number {
  return wholeOf(ownSize);
}

function wishFor(observation: Observation): Wish {
  return { size: sizeOf(observation), fresh: observation.new?.controller };
}

function raiseTo(weight: number): (routed: Routed) => Partial<Routed> {
  return ({ asked, back }) => (back ? {} : { asked: Math.max(asked, weight) });
}

/** A webhook that stamps the earlier template gives its pods another label, which the stable Service would miss. */
async function abandon(session: RouterSession, split: Split): Promise<void> {
  if (session.record.routed?.abandoned) return;
  await restoreRoute(session, split, 'leave');
  const { routed } = session.record;
  session.record = await session.fence.amend((lock) => ({ ...lock, routed: routed && { ...routed, abandoned: true } }));
}

async function untilInEffect(session: RouterSession, wish: () => Promise<Wish>): Promise<void> {
  const { progressDeadlineMs } = session.record.timing;
  for (const began = Date.now(); ; await session.view.changed(POLL_MS)) {
    const hindrance = await followPods(session, splitIn(session), await wish());
    if (!hindrance) return;
    const { what, cause = error('RouteNotAccepted', ''), usualMs } = hindrance;
    session.report({ message: `Waiting for ${what}. ${cause.message}`.trim() });
    if (Date.now() - began < progressDeadlineMs + usualMs) continue;
    const stall = `No progress for ${formatDuration(progressDeadlineMs)} while waiting for ${what}.`;
    throw new Problem({ ...cause, severity: 'error', message: `${cause.message} ${stall}`.trim() });
  }
}
