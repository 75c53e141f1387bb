import type { Source } from '../../kubernetes/source.js';
import { undoEdits } from '../../manifests/edits.js';
import { deploymentRevision } from '../../manifests/revisions.js';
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
import { hasSeen } from '../../planning/scaling/observation.js';
import { expectLocked, hasVersion, versionOf } from '../common.js';
import type { Session } from '../driver.js';
import {
  type DeploymentState,
  giveBack,
  HELD_MIN_READY_SECONDS,
  holdFor,
  revertingValues,
  withBorrowed,
} from './hold.js';
import { expectVersion, replicaSetsOf } from './observe.js';
import { restoreTemplates, unparkDeployment } from './park.js';

/** The first of a rollback's two writes. The workload's own strategy comes back only when its pods have. */
export async function turnBack(session: Session<DeploymentState>): Promise<void> {
  const { split, drain } = session.record.resolution;
  // Left to itself, the controller would stop the rejected pods with no regard for their traffic.
  const staysHeld = (split ?? drain) !== undefined && session.record.state.hold?.strategy?.rollingUpdate !== undefined;
  await restoreTemplates(session);
  if (staysHeld) await holdEarlier(session);
  const { fence, record } = session;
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
    const values = staysHeld ? holdFor(bounds) : revertingValues(state, bounds);
    await fence.amendOnCourse((lock) => ({ ...lock, state: { ...lock.state, lent: [...lock.state.lent, values] } }));
    return withSpec(withBorrowed(undone, values), { replicas });
  });
  expectLocked('Deployment', written, state);
  if (state.parked) await fence.amendOnCourse((lock) => ({ ...lock, state: { ...lock.state, parked: false } }));
}

/** If the earlier pods counted as available for a moment after the turn, the controller would stop a surge of the others. */
async function holdEarlier(session: Session<DeploymentState>): Promise<void> {
  const { fence } = session;
  const { name, wanted, earlier } = session.record.state;
  const found = await fence.live.get<Deployment>('Deployment', name);
  if (!found || !hasVersion(found, [wanted]) || wanted === earlier?.version) return;
  await unparkDeployment(session, true);
  const live = await fence.live.get<Deployment>('Deployment', name);
  if (live?.spec.minReadySeconds !== HELD_MIN_READY_SECONDS) return;
  const find = async (source: Source): Promise<Controller | undefined> =>
    (await replicaSetsOf(source, live)).find((replicaSet) => versionOf(replicaSet) === earlier?.version);
  const replicaSet = await find(fence.live);
  if (!replicaSet) return;
  await fence.update<Controller>('ReplicaSet', replicaSet.metadata.name, (now) =>
    withSpec(now, { minReadySeconds: HELD_MIN_READY_SECONDS }),
  );
  await session.briefly(async (source) => {
    const seen = await find(source);
    return (
      !seen ||
      (seen.spec.minReadySeconds === HELD_MIN_READY_SECONDS && hasSeen(seen) && !seen.status?.availableReplicas)
    );
  });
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
