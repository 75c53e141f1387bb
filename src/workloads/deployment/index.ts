import type { KubeApi } from '../../kubernetes/api.js';
import { recordEvent } from '../../kubernetes/events.js';
import { liveSource, type Source } from '../../kubernetes/source.js';
import { leaseName } from '../../lock/lease.js';
import { applyChange, withCause } from '../../manifests/change.js';
import { deploymentRevision, type Revision } from '../../manifests/revisions.js';
import { type Controller, type Deployment, withSpec } from '../../model/kubernetes.js';
import { COMMON_PERMISSIONS, isTheOneLocked, missingWorkload, READ, triedVersion, versionOf } from '../common.js';
import type { Driver, Session, TimedRequest } from '../driver.js';
import { restampVersions } from '../twins.js';
import {
  type DeploymentState,
  giveBack,
  holdFor,
  patchCommand,
  releaseCommand,
  unhold,
  withBorrowed,
  withSurge,
} from './hold.js';
import { earlierOfDeployment, expectVersion, observeDeployment, replicaSetsOf } from './observe.js';
import { shrinksOnTurn, shrinksOnUnpark } from './own-shrinks.js';
import { lend, parkDeployment, restoreTemplates, unparkDeployment } from './park.js';
import { whileTemplateDiffers } from './pause.js';
import { proposeDeployment } from './propose.js';
import { restoreDeployment } from './restore.js';
import { noteCeiling, noteSize } from './size.js';
import { findDeploymentSlip } from './slip.js';
import { turnBack } from './turn-back.js';

/** Paces a Deployment by holding its controller still and scaling its old ReplicaSets. */
export const deploymentDriver: Driver<DeploymentState> = {
  pacing: {
    style: 'holding',
    beforeScale: noteCeiling,
    limitSurge,
    park: parkDeployment,
    isParked: ({ parked }) => parked,
    unpark: unparkDeployment,
    shrink,
    shrinksOnUnpark,
    shrinksOnTurn,
    whileTemplateDiffers,
    turnBack,
  },
  history: { revisions, triedVersion },
  permissions: ({ manifestKind }) => ({
    ...COMMON_PERMISSIONS,
    Deployment: [...READ, 'update', ...(manifestKind ? ['create'] : [])],
    ReplicaSet: [...READ, 'update'],
  }),
  propose: proposeDeployment,
  begin,
  observe: observeDeployment,
  findSlip: findDeploymentSlip,
  restamp: restampVersions,
  earlierVersion: earlierOfDeployment,
  wayOut,
  writable,
  restore: restoreDeployment,
};

function wayOut({ name, hold, own, parked, historyLimit }: DeploymentState, namespace: string): string[] {
  const metadata = { name, namespace };
  return [
    ...(historyLimit ? [patchCommand({ metadata }, { revisionHistoryLimit: historyLimit.own })] : []),
    ...(hold ? [releaseCommand({ metadata }, own.finish)] : []),
    ...(parked && !hold ? [patchCommand({ metadata }, { paused: null })] : []),
  ];
}

function limitSurge(session: Session<DeploymentState>, surge: number): Promise<void> {
  return lend(session, () => holdFor(withSurge(session.record.bounds, surge)), false);
}

async function shrink({ fence, record }: Session<DeploymentState>, replicas: number): Promise<void> {
  await fence.update<Deployment>('Deployment', record.state.name, (live) => withSpec(live, { replicas }));
}

async function revisions(api: KubeApi, namespace: string, name: string): Promise<Revision[]> {
  const deployment = await api.get<Deployment>('Deployment', namespace, name);
  if (!deployment) throw await missingWorkload(api, namespace, { kind: 'Deployment', name });
  return (await replicaSetsOf(liveSource(api, namespace), deployment)).map(deploymentRevision);
}

async function begin(session: Session<DeploymentState>, request: TimedRequest): Promise<void> {
  const { fence, record } = session;
  if (record.state.uid === undefined)
    return fence.create(withCause(applyChange<Deployment>(undefined, request), request), record.state.wanted);

  await restoreTemplates(session);
  await unparkDeployment(session, true);
  const { state } = session.record;
  const written = await fence.bringIn<Deployment>('Deployment', state.name, state.wanted, (live) => {
    const own = giveBack(expectVersion(live, state, [state.found, state.wanted]), state, 'finish');
    const changed = withSpec(applyChange(own, request), request.force ? { paused: undefined } : {});
    const sized = state.lateShrink ? withSpec(changed, { replicas: live.spec.replicas }) : changed;
    return withBorrowed(
      state.found === state.wanted ? sized : withCause(sized, request),
      state.hold ?? state.own.finish,
    );
  });
  const { wanted } = session.record.state;
  const deployment = expectVersion(written, state, [wanted]);
  if (!state.hold) return;

  for (const replicaSet of await replicaSetsOf(fence.live, deployment)) {
    if (replicaSet.spec.replicas === 0) continue;
    await fence.update<Controller>('ReplicaSet', replicaSet.metadata.name, (live) => {
      // Under Recreate, the controller never notes a new size on several ReplicaSets, and so never gets past it.
      const recreate = deployment.spec.strategy?.type === 'Recreate';
      const sized = recreate ? noteSize(live, deployment.spec.replicas) : live;
      // Pods that a rollout before this one held must count as available again, or a rollback would take them first.
      return noteCeiling(versionOf(live) === wanted ? sized : unhold(sized, state), record.bounds);
    });
  }
  const message = `Rollward is pacing this rollout. Without Rollward, delete Lease ${leaseName(record.targets[0])} and run: ${releaseCommand(deployment, state.own.finish)}`;
  await recordEvent(fence.api, deployment, { reason: 'RolloutHeld', message, key: `${record.id}/${record.epoch}` });
}

async function writable(source: Source, state: DeploymentState): Promise<(Deployment | Controller)[]> {
  const deployment = await source.get<Deployment>('Deployment', state.name);
  if (!isTheOneLocked(deployment, state)) return [];
  return [deployment, ...(await replicaSetsOf(source, deployment)).filter(({ spec }) => spec.replicas > 0)];
}
