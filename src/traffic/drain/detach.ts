import type { Kind } from '../../kubernetes/resources.js';
import { MOST_DOOMED } from '../../lock/doomed-pods.js';
import { omit } from '../../model/json.js';
import { annotate, type Controller, type Pod, withSpec } from '../../model/kubernetes.js';
import { MARK_ANNOTATIONS } from '../../lock/fence.js';
import { formatTarget } from '../../model/target.js';
import { isReady, readyCondition } from '../../planning/scaling/readiness.js';
import type { Session } from '../../workloads/driver.js';
import { detached } from './note.js';

/** A pod with no readiness probe may be ready again before every scale-down. */
const MOST_ROUNDS = 4;
const DELETION_COST = 'controller.kubernetes.io/pod-deletion-cost';

/** As a controller would choose: the cheapest first, and then those that have been ready for the shortest time. */
function firstToGo(a: Pod, b: Pod): number {
  const cost = ({ metadata }: Pod): number => Number(metadata.annotations?.[DELETION_COST] ?? 0);
  const since = (pod: Pod): string => readyCondition(pod)?.lastTransitionTime ?? '';
  return cost(a) - cost(b) || since(b).localeCompare(since(a));
}

/**
 * Takes from a controller the ready pods that it would lose at this size. It makes others in their place, and deletes
 * those when it is scaled down, since they are not ready. So that has to follow at once. Gives false if the controller has
 * another size by now.
 */
export async function detachSurplus(session: Session, controller: Controller, replicas: number): Promise<boolean> {
  const { fence, record } = session;
  const { drain } = record.resolution;
  if (!drain || replicas >= controller.spec.replicas) return true;
  const lock = { id: record.id, targets: record.targets.map(formatTarget) };
  for (let left = Infinity; left > 0; ) {
    const live = await fence.live.get<Controller>(controller.kind as Kind, controller.metadata.name);
    if (live?.spec.replicas !== controller.spec.replicas) return false;
    const owned = (await fence.live.ownedBy<Pod>('Pod', live)).filter(isReady).sort(firstToGo);
    // Replacements that turn ready as fast as pods are detached must not keep this going for ever.
    left = Math.min(left, Math.max(0, owned.length - replicas));
    const surplus = owned.slice(0, Math.min(left, MOST_DOOMED));
    if (surplus.length === 0 || !(await fence.write(live, surplus))) continue;
    const written = await Promise.all(
      surplus.map((pod) => fence.updatePod(() => detached(pod, drain, lock, Date.now()))),
    );
    const gone = surplus.filter((_, index) => written[index]).map(({ metadata }) => metadata.name);
    left -= gone.length;
    // A controller that saw the smaller size first would stop a pod that serves.
    await session.briefly(async (source) =>
      (await source.ownedBy<Pod>('Pod', live)).every(({ metadata }) => !gone.includes(metadata.name)),
    );
  }
  return true;
}

/** Writes a controller's size. `controller` may have changed annotations, which are written with it. */
export async function scaleDraining(
  session: Session,
  controller: Controller,
  replicas: number,
): Promise<Controller | undefined> {
  const { fence, record } = session;
  if (!record.resolution.drain || replicas >= controller.spec.replicas)
    return fence.write(withSpec(controller, { replicas }));
  const annotations = omit(controller.metadata.annotations, ...MARK_ANNOTATIONS);
  for (let rounds = 0; ; ) {
    // A replacement that turns ready after this look changes the controller's status, and so the write is refused.
    const live = await fence.live.get<Controller>(controller.kind as Kind, controller.metadata.name);
    if (live?.spec.replicas !== controller.spec.replicas) return undefined;
    const hasSurplus = (await fence.live.ownedBy<Pod>('Pod', live)).filter(isReady).length > replicas;
    if (hasSurplus && rounds++ < MOST_ROUNDS) await detachSurplus(session, live, replicas);
    else {
      const written = await fence.write(withSpec(annotate(live, annotations), { replicas }));
      if (written) return written;
    }
  }
}
