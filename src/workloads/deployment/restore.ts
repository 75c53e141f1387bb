import { hasToken } from '../../lock/fence.js';
import type { Ending } from '../../lock/lease.js';
import { isResize, undoEdits } from '../../manifests/edits.js';
import { type Finding, warning } from '../../model/findings.js';
import { annotate, type Controller, type Deployment, withSpec } from '../../model/kubernetes.js';
import { type Fenceposts, fenceposts } from '../../planning/scaling/bounds.js';
import { isTheOneLocked, untilSeen, versionOf } from '../common.js';
import type { Session } from '../driver.js';
import {
  type Borrowed,
  type DeploymentState,
  finalSize,
  giveBack,
  HELD_MIN_READY_SECONDS,
  ownStrategy,
  releaseCommand,
  unhold,
} from './hold.js';
import { replicaSetsOf } from './observe.js';
import { MAX_REPLICAS } from './size.js';

export async function restoreDeployment(session: Session<DeploymentState>, ending: Ending): Promise<Finding[]> {
  const { fence, record } = session;
  const { state } = record;
  const found = await fence.live.get<Deployment>('Deployment', state.name);
  if (!isTheOneLocked(found, state)) return [];

  const headsBack = versionOf(found) !== state.wanted && versionOf(found) === state.earlier?.version;
  const keepsStrategy = ending === 'leave' && headsBack && (await ownStrategyWouldHurt(session, found));
  const deployment = await fence.release<Deployment>('Deployment', state.name, (live) => {
    if (ending === 'finish') return withSpec(giveBack(live, state, 'finish'), { replicas: finalSize(live, state) });
    if (ending === 'leave' && !headsBack) return giveBack(live, state, 'finish');
    if (keepsStrategy) return withSpec(giveBack(live, state, 'revert'), { strategy: live.spec.strategy });
    return giveBack(undoEdits(live, state.edits.filter(isResize)), state, 'revert');
  });
  if (!deployment) return [];

  if (ending === 'finish') await unholdAhead(session, deployment);
  await restoreReplicaSets(session, deployment);
  if (!keepsStrategy) return [];
  const message = `deployment/${state.name} keeps the rollout's strategy, because its own would ${record.resolution.fullStop ? 'run two versions together' : 'stop pods that are still serving'}.`;
  return [
    warning(
      'SettingOverridden',
      message,
      `When it is healthy again, run: ${releaseCommand(deployment, state.own.revert)}`,
    ),
  ];
}

function fencepostsFor(values: Borrowed, replicas: number): Fenceposts {
  const strategy = ownStrategy(values);
  return strategy.type === 'rolling'
    ? fenceposts(strategy.maxSurge, strategy.maxUnavailable, replicas)
    : { surge: 0, unavailable: replicas };
}

/** After a failed rollback, the new version's pods may be all that serves. The controller sees them as old. */
async function ownStrategyWouldHurt(
  { fence, record }: Session<DeploymentState>,
  deployment: Deployment,
): Promise<boolean> {
  const { replicas } = deployment.spec;
  const ownFloor = replicas - fencepostsFor(record.state.own.revert, replicas).unavailable;
  const others = (await replicaSetsOf(fence.live, deployment)).filter(
    (set) => versionOf(set) !== versionOf(deployment),
  );
  if (record.resolution.fullStop && others.some(({ status }) => (status?.replicas ?? 0) > 0)) return true;
  return ownFloor < record.bounds.minAvailable && others.some(({ status }) => (status?.readyReplicas ?? 0) > 0);
}

/** The controller would do this itself, but it takes three of its rate-limited requests. A conflict is no loss. */
async function unholdAhead({ fence, record }: Session<DeploymentState>, deployment: Deployment): Promise<void> {
  for (const replicaSet of await replicaSetsOf(fence.live, deployment)) {
    if (replicaSet.spec.replicas > 0 && replicaSet.spec.minReadySeconds === HELD_MIN_READY_SECONDS)
      await fence.write(unhold(replicaSet, record.state));
  }
}

async function restoreReplicaSets(session: Session<DeploymentState>, deployment: Deployment): Promise<void> {
  const { fence, record } = session;
  const { state } = record;
  // The controller copies annotations to the ReplicaSet, and would copy the token again until it has seen it go.
  await untilSeen(session, deployment);
  const replicaSets = await replicaSetsOf(fence.live, deployment);
  const active = replicaSets.filter(({ spec }) => spec.replicas > 0);
  const { replicas } = deployment.spec;
  const ceiling =
    active.length > 1 ? {} : { [MAX_REPLICAS]: String(replicas + fencepostsFor(deployment.spec, replicas).surge) };
  for (const replicaSet of replicaSets) {
    const touched = hasToken(replicaSet) || replicaSet.spec.minReadySeconds === HELD_MIN_READY_SECONDS;
    if (!touched && !active.includes(replicaSet)) continue;
    await fence.release<Controller>('ReplicaSet', replicaSet.metadata.name, (live) =>
      annotate(unhold(live, state), ceiling),
    );
  }
}
