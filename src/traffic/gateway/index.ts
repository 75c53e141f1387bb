import { ApiError } from '../../kubernetes/api-error.js';
import { Superseded } from '../../lock/interruptions.js';
import { sameValue } from '../../model/digest.js';
import { Problem } from '../../model/findings.js';
import { stableIndex } from '../../planning/scaling/halts.js';
import { isReady } from '../../planning/scaling/readiness.js';
import { wholeOf } from '../../planning/scaling/stand.js';
import type { Route } from '../../planning/routing/rules.js';
import { leastWeight, type Routed } from '../../planning/routing/weights.js';
import type { Router } from '../router.js';
import { splitOf } from './copies.js';
import { followPods } from './follow.js';
import { planSplit } from './plan.js';
import { commandsToRestore, mendSplits, restoreRoute } from './restore.js';
import {
  followBack,
  followForward,
  raiseTo,
  splitIn,
  untilInEffect,
  weightNeeded,
  wishFor,
  withoutSplit,
} from './steer.js';

/** Weighted canaries: it shares a Gateway API route's requests between a copy of the Service for each version. */
export const gatewayRoutes: Router = {
  name: 'weighted',
  isAskedFor: ({ traffic }) => traffic !== undefined,
  isPlannedIn: ({ split }) => split !== undefined,
  steps: (_, own, replacesPods) => (replacesPods ? own : own.filter(({ kind }) => kind !== 'traffic')),

  without: withoutSplit,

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

  async follow(session, observation, heading) {
    const { split } = session.record.resolution;
    if (!split) return undefined;
    if (heading.direction === 'back') return followBack(session, split, observation, heading.resizes);
    const ask = (routed: Routed): Partial<Routed> => raiseTo(weightNeeded(split, routed, observation, heading))(routed);
    return followForward(session, { ...wishFor(observation), resizes: heading.resizes, ask });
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
    const { new: fresh } = await observe();
    return fresh !== undefined && fresh.pods.filter(isReady).length >= fresh.controller.spec.replicas;
  },

  async keep(session, observation) {
    const before = session.record.routed?.overwrittenAt;
    await followForward(session, wishFor(observation));
    const { overwritten, overwrittenAt } = session.record.routed ?? {};
    return sameValue(overwrittenAt, before) ? undefined : { push: overwritten };
  },

  async turnBack(session) {
    const { fence, driver, record } = session;
    if (!record.routed?.shares || !record.resolution.split) return;
    // A weight that the canary could not carry is no longer asked for.
    session.record = await fence.amend(({ routed, ...lock }) => ({
      ...lock,
      routed: routed && (routed.back ? routed : { ...routed, back: true, asked: routed.shares?.weight ?? 0 }),
    }));
    const earlier = await driver.earlierVersion(fence.live, record.state).catch(unlessTransient);
    // Whatever is wrong with the route, the workload has to be turned: let go as it is, it would finish the rollout.
    await followPods(session, record.resolution.split, { size: earlier?.replicas ?? wholeOf(record.bounds) }).catch(
      unlessTransient,
    );
  },

  async fenceOff(session) {
    const { kind, route } = splitIn(session);
    await session.fence.update<Route>(kind, route, (live) => live).catch(unlessTransient);
  },

  restore: (session, ending) => restoreRoute(session, splitIn(session), ending),
  wayOut: ({ resolution: { split } }, namespace) => (split ? commandsToRestore(split, namespace) : []),
  original: (service) => (splitOf(service) ? undefined : service),
  mend: mendSplits,
};

function unlessTransient(thrown: unknown): undefined {
  const isLasting =
    thrown instanceof Problem || thrown instanceof Superseded || (thrown instanceof ApiError && !thrown.isTransient);
  if (!isLasting) throw thrown;
}
