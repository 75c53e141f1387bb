// The pause under which the template of a Deployment's current ReplicaSet may differ from the Deployment's.
import { sameValue } from '../../model/digest.js';
import { sum } from '../../model/json.js';
import { type Controller, type Deployment, withSpec } from '../../model/kubernetes.js';
import { amendState, untilSeen, versionOf } from '../common.js';
import type { Session } from '../driver.js';
import { borrowedOf, type DeploymentState, holdFor, withOwnHistoryLimit, withSurge } from './hold.js';
import { replicaSetsOf } from './observe.js';
import { lend, restoreTemplates, resume } from './park.js';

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

  const pauses = !found.spec.paused;
  const sizes = (await replicaSetsOf(fence.live, found)).map(({ spec }) => spec.replicas);
  // Paused, the controller brings the total of several ReplicaSets to the size and the surge.
  const lendsSurge = pauses && sizes.filter((size) => size > 0).length > 1;
  if (lendsSurge) await lend(session, () => holdFor(withSurge(record.bounds, sum(sizes) - found.spec.replicas)), true);

  // It would also count this ReplicaSet as an old one, and delete a revision to make room for it.
  const own = withOwnHistoryLimit(found, record.state).spec.revisionHistoryLimit ?? Infinity;
  const historyLimit = own < sizes.length ? { own, lent: sizes.length } : undefined;
  await amendState(session, (state) => ({ ...state, historyLimit, parked: state.parked || pauses }));
  const pause = (live: Deployment): Deployment =>
    withSpec(live, { paused: true, ...(historyLimit && { revisionHistoryLimit: sizes.length }) });
  // A repeated attempt does not write it again, so that its first write is one that makes progress.
  const isDone = sameValue(pause(found).spec, found.spec);
  await untilSeen(session, isDone ? found : await fence.update('Deployment', name, pause));

  const result = await work(true);

  if (lendsSurge) {
    await lend(session, () => borrowedOf(found), false);
    await untilSeen(session, await fence.live.get<Deployment>('Deployment', name));
  } else await (pauses ? resume(session) : restoreTemplates(session));
  return result;
}
