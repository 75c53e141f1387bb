import { type Controller, type Deployment, withSpec } from '../../model/kubernetes.js';
import { surgeOf } from '../../planning/bounds.js';
import { hasCaughtUp, sizesOf } from '../../planning/observation.js';
import { ApiError } from '../api-error.js';
import type { Source } from '../source.js';
import { versionOf } from './common.js';
import {
  type DeploymentState,
  giveBack,
  HELD_MIN_READY_SECONDS,
  holdFor,
  withBorrowed,
  withSurge,
} from './deployment-hold.js';
import { expectVersion, observeDeployment, replicaSetsOf } from './deployment-observe.js';
import type { Session } from './driver.js';

/**
 * Under the hold, new pods never count as available, which alerts would notice in a long wait. So a Deployment that
 * waits is paused instead. A paused controller still scales: it makes the total N + surge, brings a lone ReplicaSet to
 * N, and empties the old side once the new has N. In those states the hold stays.
 */
export async function parkDeployment(session: Session<DeploymentState>): Promise<void> {
  const {
    fence,
    record: { state },
  } = session;
  const surge = state.hold?.strategy?.rollingUpdate?.maxSurge;
  if (typeof surge !== 'number' || state.lateShrink) return;
  // An earlier attempt got through. Paused, the Deployment would never pass for full.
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

  await fence.amend((record) => ({ ...record, state: { ...record.state, parked: true } }));
  await fence.update<Deployment>('Deployment', state.name, (live) => {
    const truthful = giveBack(expectVersion(live, state, [state.wanted]), state, 'finish');
    return withSpec(truthful, { strategy: live.spec.strategy, paused: true });
  });
}

/** Two writes: unpaused while its new pods still count as available, the controller would take a step of its own. */
export async function unparkDeployment(session: Session<DeploymentState>): Promise<void> {
  const { fence, record } = session;
  const { state } = record;
  const { hold } = state;
  if (!state.parked || !hold) return;
  const versions = [state.wanted, state.found];

  const held = await fence.update<Deployment>('Deployment', state.name, (live) =>
    withBorrowed(expectVersion(live, state, versions), state.halts ? { ...hold, strategy: live.spec.strategy } : hold),
  );
  const deployment = expectVersion(held, state, versions);
  let current: Controller | undefined;
  const isHeld = await session.briefly(async (source) => {
    current = (await replicaSetsOf(source, deployment)).find(
      (replicaSet) => versionOf(replicaSet) === versionOf(deployment),
    );
    return (
      current?.spec.minReadySeconds === HELD_MIN_READY_SECONDS &&
      hasCaughtUp(current) &&
      !current.status?.availableReplicas
    );
  });
  if (!isHeld && current) throw new ApiError(503, 'The Deployment controller has not taken the hold up again yet.');
  // With no surge and no new pod, as an autoscaler may leave a halt, the controller would stop an old one.
  const starved = state.halts && current?.spec.replicas === 0 && surgeOf(record.bounds) > 0;
  const strategy = starved ? holdFor(withSurge(record.bounds, 1)).strategy : undefined;
  if (strategy)
    await fence.amend((lock) => ({ ...lock, state: { ...lock.state, lent: [...lock.state.lent, { strategy }] } }));
  await fence.update<Deployment>('Deployment', state.name, (live) =>
    withSpec(live, { paused: undefined, strategy: strategy ?? live.spec.strategy }),
  );
  await fence.amend((record) => ({ ...record, state: { ...record.state, parked: false } }));
}
