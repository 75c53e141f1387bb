import { ApiError } from '../../kubernetes/api-error.js';
import type { Source } from '../../kubernetes/source.js';
import { sum } from '../../model/json.js';
import { type Controller, type Deployment, withSpec } from '../../model/kubernetes.js';
import { surgeOf } from '../../planning/scaling/bounds.js';
import { hasCaughtUp, hasSeen, sizesOf } from '../../planning/scaling/observation.js';
import { amendState, expectLocked, untilSeen, versionOf } from '../common.js';
import type { Session } from '../driver.js';
import {
  type Borrowed,
  type DeploymentState,
  giveBack,
  HELD_MIN_READY_SECONDS,
  holdFor,
  isLent,
  lending,
  liveSurge,
  withBorrowed,
  withOwnHistoryLimit,
  withSurge,
} from './hold.js';
import { expectVersion, observeDeployment, replicaSetsOf } from './observe.js';
import { mayHaveDrained } from '../../lock/lease.js';
import { withoutStandIns } from '../../manifests/stand-ins.js';
import { dismissStandIns } from '../stand-ins.js';

/**
 * Under the hold, new pods never count as available, which alerts would notice in a long wait. So a Deployment that
 * waits is paused instead. A paused controller still scales: it makes the total N + surge, brings a lone ReplicaSet to
 * N, and empties the old side once the new has N. In those states the hold stays.
 */
export async function parkDeployment(session: Session<DeploymentState>): Promise<void> {
  const { fence } = session;
  const { state } = session.record;
  const surge = state.hold?.strategy?.rollingUpdate?.maxSurge;
  if (typeof surge !== 'number' || state.lateShrink) return;
  // An earlier attempt has parked it. A paused Deployment is blocked, so `measure` would never find it full.
  if (state.parked && (await fence.live.get<Deployment>('Deployment', state.name))?.spec.paused) return;

  const measure = async (source: Source): Promise<{ full: boolean; mixed: boolean }> => {
    const observation = await observeDeployment(source, state, 'forward');
    const { old, new: fresh } = sizesOf(observation);
    const { replicas } = observation.size;
    const { ceiling = replicas + surge } = observation;
    // With no old pod left, a pause has nothing to move.
    if (old === 0 && fresh === replicas && !observation.blocked) return { full: true, mixed: true };
    return {
      full: !observation.blocked && old + fresh === ceiling,
      mixed: old > 0 && fresh < replicas && (fresh > 0 || old < ceiling),
    };
  };
  await session.briefly(async (source) => {
    const { full, mixed } = await measure(source);
    return full || !mixed;
  });
  const { full, mixed } = await measure(fence.live);
  if (!full || !mixed) return;

  await amendState(session, (now) => ({ ...now, parked: true }));
  await fence.update<Deployment>('Deployment', state.name, (live) => {
    const truthful = giveBack(expectVersion(live, state, [state.wanted]), state, 'finish');
    return withSpec(truthful, { strategy: live.spec.strategy, paused: true });
  });
}

/**
 * Comes before any resumption. A drain that was cut short may have left a ReplicaSet making stand-ins, which the
 * controller would not know for its own. It may also have raised `revisionHistoryLimit` for that time.
 */
export async function restoreTemplates(session: Session<DeploymentState>): Promise<void> {
  const { fence, record } = session;
  const live = mayHaveDrained(record) && (await fence.live.get<Deployment>('Deployment', record.state.name));
  if (!live) return;
  for (const replicaSet of await replicaSetsOf(fence.live, live)) {
    if (withoutStandIns(replicaSet) !== replicaSet)
      await dismissStandIns(session, await fence.update('ReplicaSet', replicaSet.metadata.name, withoutStandIns));
    // The two controllers share one cache of ReplicaSets.
    else if (live.spec.paused && !hasSeen(replicaSet)) await untilSeen(session, replicaSet);
  }
  if (withOwnHistoryLimit(live, record.state) !== live)
    await fence.update<Deployment>('Deployment', record.state.name, (now) => withOwnHistoryLimit(now, record.state));
  await amendState(session, (state) => ({ ...state, historyLimit: undefined }));
}

/** Ends a pause, and changes nothing else. */
export async function resume(session: Session<DeploymentState>): Promise<void> {
  await restoreTemplates(session);
  const { fence, record } = session;
  const unpause = (live: Deployment): Deployment => withSpec(live, { paused: undefined });
  await untilSeen(session, await fence.update('Deployment', record.state.name, unpause));
  await amendState(session, (state) => ({ ...state, parked: false }));
}

/** Puts borrowed values in the place of whatever is live, and pauses or unpauses. */
export async function lend(
  session: Session<DeploymentState>,
  choose: (live: Deployment) => Borrowed,
  paused: boolean,
): Promise<void> {
  if (!paused && session.record.state.parked) await restoreTemplates(session);
  await session.fence.update<Deployment>('Deployment', session.record.state.name, async (found) => {
    const { state } = session.record;
    const live = expectVersion(found, state, [state.wanted, state.found]);
    const values = choose(live);
    await amendState(session, (now) => ({ ...lending(now, live, values), parked: paused || now.parked }));
    return withSpec(withBorrowed(live, values), { paused: paused || undefined });
  });
  if (!paused) await amendState(session, (state) => ({ ...state, parked: false }));
}

/** Whether the new pods have stopped counting as available. The controller passes the hold on only to its own template's. */
export function hasTakenHold(deployment: Deployment, current: Controller | undefined): boolean {
  if (!current || versionOf(current) !== versionOf(deployment)) return true;
  return (
    current.spec.minReadySeconds === HELD_MIN_READY_SECONDS &&
    hasCaughtUp(current) &&
    !current.status?.availableReplicas
  );
}

/**
 * Two writes: unpaused while its new pods still count as available, the controller would take a step of its own.
 * `isTurning` says that another template comes next, so the present one gets no more pods.
 */
export async function unparkDeployment(session: Session<DeploymentState>, isTurning = false): Promise<void> {
  const { fence, record } = session;
  const { name, hold, parked, halts } = record.state;
  if (!parked) return;
  if (!hold) return resume(session);

  // The controller passes the hold on only to a ReplicaSet that has its template.
  await restoreTemplates(session);
  const deployment = expectLocked('Deployment', await fence.live.get<Deployment>('Deployment', name), record.state);
  const total = sum((await replicaSetsOf(fence.live, deployment)).map(({ spec }) => spec.replicas));
  // A paused controller scales to the surge, and after a push or a pause that was cut short the live one may not fit.
  const asItIs = ({ spec: { paused, strategy, replicas } }: Deployment): Borrowed =>
    paused && isLent(session.record.state, strategy)
      ? { ...hold, strategy }
      : holdFor(withSurge(record.bounds, total - replicas));
  await lend(session, asItIs, true);
  let current: Controller | undefined;
  const isHeld = await session.briefly(async (source) => {
    current = (await replicaSetsOf(source, deployment)).find(
      (replicaSet) => versionOf(replicaSet) === versionOf(deployment),
    );
    return hasTakenHold(deployment, current);
  });
  if (!isHeld) throw new ApiError(503, 'The Deployment controller has not taken the hold up again yet.');
  if (!halts && !isTurning) return lend(session, () => hold, false);

  const fresh = current?.spec.replicas ?? Infinity;
  // With no surge and no new pod, as an autoscaler may leave a halt, the controller would stop an old one.
  if (fresh === 0 && surgeOf(record.bounds) > 0)
    return lend(session, () => holdFor(withSurge(record.bounds, 1)), false);
  // It stops the old pods above the size, and would fill their room with new ones.
  const withoutRoom = (live: Deployment): Borrowed =>
    (liveSurge(live) ?? 0) > fresh ? holdFor(withSurge(record.bounds, fresh)) : asItIs(live);
  await lend(session, withoutRoom, false);
}
