import { applyChange } from '../../manifests/change.js';
import { isResize, undoEdits } from '../../manifests/edits.js';
import { problem } from '../../model/findings.js';
import { omit } from '../../model/json.js';
import { annotate, type Controller, type Deployment, type PodTemplate, withSpec } from '../../model/kubernetes.js';
import type { Bounds } from '../../model/plan.js';
import { fenceposts, resolveBounds, surgeOf } from '../../planning/bounds.js';
import { recordEvent } from '../events.js';
import { hasToken } from '../fence.js';
import type { Ending } from '../lock.js';
import type { Source } from '../source.js';
import { COMMON_PERMISSIONS, READ, versionOf } from './common.js';
import {
  type DeploymentState,
  giveBack,
  HELD_MIN_READY_SECONDS,
  ownStrategy,
  releaseCommand,
  revertingValues,
  withBorrowed,
} from './deployment-hold.js';
import {
  DESIRED_REPLICAS,
  expectVersion,
  isTheOneLocked,
  MAX_REPLICAS,
  observeDeployment,
  replicaSetsOf,
} from './deployment-observe.js';
import { parkDeployment, unparkDeployment } from './deployment-park.js';
import { proposeDeployment } from './deployment-propose.js';
import type { Driver, Session, TimedRequest } from './driver.js';

/** Paces a Deployment by holding its controller still and scaling its old ReplicaSets. */
export const deploymentDriver: Driver<DeploymentState> = {
  permissions: ({ manifestKind }) => ({
    ...COMMON_PERMISSIONS,
    Deployment: [...READ, 'update', ...(manifestKind ? ['create'] : [])],
    ReplicaSet: [...READ, 'update'],
  }),
  propose: proposeDeployment,
  begin,
  observe: observeDeployment,
  beforeScale: noteCeiling,
  park: parkDeployment,
  unpark: unparkDeployment,
  turnBack,
  writable,
  restore,
};

/** When an autoscaler resizes the Deployment, the controller shares out pods in proportion to this annotation. */
function noteCeiling(replicaSet: Controller, bounds: Bounds): Controller {
  const current = replicaSet.metadata.annotations?.[DESIRED_REPLICAS] === String(bounds.replicas);
  return current ? annotate(replicaSet, { [MAX_REPLICAS]: String(bounds.maxTotal) }) : replicaSet;
}

async function begin(session: Session<DeploymentState>, request: TimedRequest): Promise<void> {
  const { fence, record } = session;
  const { state } = record;
  if (state.uid === undefined) return fence.create(applyChange<Deployment>(undefined, request));

  await unparkDeployment(session);
  const written = await fence.update<Deployment>('Deployment', state.name, (live) => {
    const own = giveBack(expectVersion(live, state, [state.found, state.wanted]), state, 'finish');
    const changed = applyChange(own, request);
    return withBorrowed(changed, state.hold ?? state.own.finish);
  });
  const deployment = expectVersion(written, state, [state.wanted]);
  if (!state.hold) return;

  for (const replicaSet of await replicaSetsOf(fence.live, deployment)) {
    if (replicaSet.spec.replicas === 0 || versionOf(replicaSet) === state.wanted) continue;
    // Pods that a rollout before this one held must count as available again, or a rollback would take them first.
    await fence.update<Controller>('ReplicaSet', replicaSet.metadata.name, (live) =>
      noteCeiling(unhold(live, state), record.bounds),
    );
  }
  const message = `Rollward is pacing this rollout. Without Rollward, hand it back to the controller with: ${releaseCommand(deployment, state.own.finish)}`;
  await recordEvent(fence.api, deployment, { reason: 'RolloutHeld', message, key: `${record.id}/${record.epoch}` });
}

function unhold(replicaSet: Controller, state: DeploymentState): Controller {
  if (replicaSet.spec.minReadySeconds !== HELD_MIN_READY_SECONDS) return replicaSet;
  const own = versionOf(replicaSet) === state.wanted ? state.own.finish : state.own.revert;
  return withSpec(replicaSet, { minReadySeconds: own.minReadySeconds });
}

/** The first of a rollback's two writes. The workload's own strategy comes back only when its pods have. */
async function turnBack({ fence, record }: Session<DeploymentState>): Promise<void> {
  const { state } = record;
  const versions = [state.wanted, state.found, state.earlier?.version];
  const written = await fence.update<Deployment>('Deployment', state.name, async (live) => {
    expectVersion(live, state, versions);
    const template = await earlierTemplate(fence.live, live, state);
    const undone = withSpec(undoEdits(live, state.edits), { template, paused: undefined });
    if (!state.hold) return giveBack(undone, state, 'revert');

    // The controller would shrink both versions in proportion, ready or not, so a growth is undone last.
    const replicas = Math.max(live.spec.replicas, undone.spec.replicas);
    const bounds = resolveBounds(record.pace, { replicas, keepOld: 0 }, surgeOf(record.bounds));
    const values = revertingValues(state, bounds);
    await fence.amend((lock) => ({ ...lock, state: { ...lock.state, lent: [...lock.state.lent, values] } }));
    return withSpec(withBorrowed(undone, values), { replicas });
  });
  expectVersion(written, state, versions);
  if (state.parked) await fence.amend((lock) => ({ ...lock, state: { ...lock.state, parked: false } }));
}

async function earlierTemplate(
  source: Source,
  live: Deployment,
  { earlier, name }: DeploymentState,
): Promise<PodTemplate> {
  if (versionOf(live) === earlier?.version) return live.spec.template;
  const replicaSet = (await replicaSetsOf(source, live)).find((candidate) => versionOf(candidate) === earlier?.version);
  if (!replicaSet) {
    throw problem(
      'NoEarlierVersion',
      `The ReplicaSet with the earlier template of deployment/${name} has been deleted.`,
      'Start a rollout to the version that you want.',
    );
  }
  const { metadata, spec } = replicaSet.spec.template;
  return { metadata: { ...metadata, labels: omit(metadata?.labels, 'pod-template-hash') }, spec };
}

async function writable(source: Source, state: DeploymentState): Promise<(Deployment | Controller)[]> {
  const deployment = await source.get<Deployment>('Deployment', state.name);
  if (!isTheOneLocked(deployment, state)) return [];
  return [deployment, ...(await replicaSetsOf(source, deployment)).filter(({ spec }) => spec.replicas > 0)];
}

async function restore(session: Session<DeploymentState>, ending: Ending): Promise<void> {
  const {
    fence,
    record: { state },
  } = session;
  if (!isTheOneLocked(await fence.live.get<Deployment>('Deployment', state.name), state)) return;

  const deployment = await fence.release<Deployment>('Deployment', state.name, (live) => {
    const back =
      ending === 'revert' ||
      (ending === 'leave' && versionOf(live) !== state.wanted && versionOf(live) === state.earlier?.version);
    return back
      ? giveBack(undoEdits(live, state.edits.filter(isResize)), state, 'revert')
      : giveBack(live, state, 'finish');
  });
  if (!deployment) return;

  // The controller copies annotations to the ReplicaSet, and would copy the token again until it has seen it go.
  await session.briefly(async (source) => {
    const seen = await source.get<Deployment>('Deployment', state.name);
    return !seen || (seen.status?.observedGeneration ?? 0) >= (deployment.metadata.generation ?? 0);
  });
  const replicaSets = await replicaSetsOf(fence.live, deployment);
  const active = replicaSets.filter(({ spec }) => spec.replicas > 0);
  const strategy = ownStrategy(deployment.spec);
  const { replicas } = deployment.spec;
  const ownSurge =
    strategy.type === 'rolling' ? fenceposts(strategy.maxSurge, strategy.maxUnavailable, replicas).surge : 0;
  for (const replicaSet of replicaSets) {
    const touched = hasToken(replicaSet) || replicaSet.spec.minReadySeconds === HELD_MIN_READY_SECONDS;
    if (!touched && !active.includes(replicaSet)) continue;
    await fence.release<Controller>('ReplicaSet', replicaSet.metadata.name, (live) =>
      active.length > 1
        ? unhold(live, state)
        : annotate(unhold(live, state), { [MAX_REPLICAS]: String(replicas + ownSurge) }),
    );
  }
}
