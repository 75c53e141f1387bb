import type { KubeApi } from '../../kubernetes/api.js';
import { recordEvent } from '../../kubernetes/events.js';
import { liveSource, type Source } from '../../kubernetes/source.js';
import { leaseName } from '../../lock/lease.js';
import { applyChange, withCause } from '../../manifests/change.js';
import { undoEdits } from '../../manifests/edits.js';
import { deploymentRevision, type Revision } from '../../manifests/revisions.js';
import { problem } from '../../model/findings.js';
import {
  annotate,
  CHANGE_CAUSE,
  type Controller,
  type Deployment,
  type PodTemplate,
  withSpec,
} from '../../model/kubernetes.js';
import { boundsForRollback, surgeOf } from '../../planning/scaling/bounds.js';
import {
  COMMON_PERMISSIONS,
  expectLocked,
  isTheOneLocked,
  missingWorkload,
  READ,
  triedVersion,
  versionOf,
} from '../common.js';
import type { Driver, Session, TimedRequest } from '../driver.js';
import { restampVersions } from '../twins.js';
import {
  type DeploymentState,
  giveBack,
  holdFor,
  releaseCommand,
  revertingValues,
  unhold,
  withBorrowed,
  withSurge,
} from './hold.js';
import { earlierOfDeployment, expectVersion, observeDeployment, replicaSetsOf } from './observe.js';
import { lend, parkDeployment, unparkDeployment } from './park.js';
import { proposeDeployment } from './propose.js';
import { restoreDeployment } from './restore.js';
import { noteCeiling, noteSize } from './size.js';
import { findDeploymentSlip } from './slip.js';

/** Paces a Deployment by holding its controller still and scaling its old ReplicaSets. */
export const deploymentDriver: Driver<DeploymentState> = {
  pacing: {
    style: 'holding',
    beforeScale: noteCeiling,
    limitSurge,
    park: parkDeployment,
    isParked: ({ parked }) => parked,
    unpark: unparkDeployment,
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
  wayOut: ({ name, hold, own }, namespace) =>
    hold ? [releaseCommand({ metadata: { name, namespace } }, own.finish)] : [],
  writable,
  restore: restoreDeployment,
};

function limitSurge(session: Session<DeploymentState>, surge: number): Promise<void> {
  return lend(session, () => holdFor(withSurge(session.record.bounds, surge)), false);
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

  await unparkDeployment(session);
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

/** The first of a rollback's two writes. The workload's own strategy comes back only when its pods have. */
async function turnBack({ fence, record }: Session<DeploymentState>): Promise<void> {
  const { state } = record;
  const versions = [state.wanted, state.found, state.earlier?.version];
  const written = await fence.bringIn<Deployment>('Deployment', state.name, state.earlier?.version, async (live) => {
    expectVersion(live, state, versions);
    const { template, cause } = await earlierRevision(fence.live, live, state);
    const undone = withSpec(annotate(undoEdits(live, state.edits), { [CHANGE_CAUSE]: cause }), {
      template,
      paused: undefined,
    });
    if (!state.hold) return giveBack(undone, state, 'revert');

    // The controller would shrink both versions in proportion, ready or not, so a growth is undone last.
    const replicas = Math.max(live.spec.replicas, undone.spec.replicas);
    const bounds = boundsForRollback(record.pace, { replicas, keepOld: 0 }, surgeOf(record.bounds));
    const values = revertingValues(state, bounds);
    await fence.amend((lock) => ({ ...lock, state: { ...lock.state, lent: [...lock.state.lent, values] } }));
    return withSpec(withBorrowed(undone, values), { replicas });
  });
  expectLocked('Deployment', written, state);
  if (state.parked) await fence.amend((lock) => ({ ...lock, state: { ...lock.state, parked: false } }));
}

/** The controller copies a Deployment's change cause to its current ReplicaSet, so a rollback restores that too. */
async function earlierRevision(
  source: Source,
  live: Deployment,
  { earlier, name }: DeploymentState,
): Promise<{ template: PodTemplate; cause?: string }> {
  if (versionOf(live) === earlier?.version)
    return { template: live.spec.template, cause: live.metadata.annotations?.[CHANGE_CAUSE] };
  const replicaSet = (await replicaSetsOf(source, live)).find((candidate) => versionOf(candidate) === earlier?.version);
  if (!replicaSet) {
    throw problem(
      'NoEarlierVersion',
      `The ReplicaSet with the earlier template of deployment/${name} has been deleted.`,
      'Start a rollout to the version that you want.',
    );
  }
  return { template: deploymentRevision(replicaSet).template, cause: replicaSet.metadata.annotations?.[CHANGE_CAUSE] };
}

async function writable(source: Source, state: DeploymentState): Promise<(Deployment | Controller)[]> {
  const deployment = await source.get<Deployment>('Deployment', state.name);
  if (!isTheOneLocked(deployment, state)) return [];
  return [deployment, ...(await replicaSetsOf(source, deployment)).filter(({ spec }) => spec.replicas > 0)];
}
