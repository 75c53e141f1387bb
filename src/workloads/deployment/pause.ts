// The pause under which the template of a Deployment's current ReplicaSet may differ from the Deployment's.
import { sameValue } from '../../model/digest.js';
import { sum } from '../../model/json.js';
import { type Controller, type Deployment, withSpec } from '../../model/kubernetes.js';
import { amendState, untilSeen, versionOf } from '../common.js';
import type { Session } from '../driver.js';
import { borrowedOf, type DeploymentState, holdFor, withOwnHistoryLimit, withSurge } from './hold.js';
import { replicaSetsOf } from './observe.js';
import { lend, restoreTemplates } from './park.js';

/**
 * A controller that finds no ReplicaSet with its template makes another, unless it is paused. If this is cut short, the
 * Deployment stays parked, and is taken up again as after any wait.
 */
export async function whileTemplateDiffers<T>(
  session: Session<DeploymentState>,
  replicaSet: Controller,
  work: (isPaused: boolean) => Promise<T>,
): Promise<T> {
  const { fence, record } = session;
  const { name } = record.state;
  const found = await fence.live.get<Deployment>('Deployment', name);
  if (!found || versionOf(found) !== versionOf(replicaSet)) return work(false);
  const update = async (change: (live: Deployment) => Deployment): Promise<void> => {
    const live = await fence.live.get<Deployment>('Deployment', name);
    const isDone = !live || sameValue(change(live).spec, live.spec);
    await untilSeen(session, isDone ? live : await fence.update<Deployment>('Deployment', name, change));
  };

  const pauses = !found.spec.paused;
  const sizes = (await replicaSetsOf(fence.live, found)).map(({ spec }) => spec.replicas);
  // Paused, the controller brings the total of several ReplicaSets to the size and the surge.
  const lendsSurge = pauses && sizes.filter((size) => size > 0).length > 1;
  if (lendsSurge) await lend(session, () => holdFor(withSurge(record.bounds, sum(sizes) - found.spec.replicas)), true);

  // It would also count this ReplicaSet as an old one, and delete a revision to make room for it.
  const own = withOwnHistoryLimit(found, record.state).spec.revisionHistoryLimit ?? Infinity;
  const historyLimit = own < sizes.length ? { own, lent: sizes.length } : undefined;
  await amendState(session, (state) => ({ ...state, historyLimit, parked: state.parked || pauses }));
  await update((live) => withSpec(live, { paused: true, ...(historyLimit && { revisionHistoryLimit: sizes.length }) }));

  const result = await work(true);

  await restoreTemplates(session);
  // The two controllers share one cache of ReplicaSets.
  await untilSeen(session, await fence.live.get<Controller>('ReplicaSet', replicaSet.metadata.name));
  const resumes = pauses && !lendsSurge;
  await update((live) =>
    withSpec(withOwnHistoryLimit(live, session.record.state), resumes ? { paused: undefined } : {}),
  );
  await amendState(session, (state) => ({ ...state, historyLimit: undefined, parked: state.parked && !resumes }));
  if (lendsSurge) {
    await lend(session, () => borrowedOf(found), false);
    await untilSeen(session, await fence.live.get<Deployment>('Deployment', name));
  }
  return result;
}
