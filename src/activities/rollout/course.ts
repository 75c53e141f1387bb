import { ApiError } from '../../kubernetes/api-error.js';
import type { Kind } from '../../kubernetes/resources.js';
import { liveSource } from '../../kubernetes/source.js';
import { deleteLock, type Ending, findLock, type LockRecord } from '../../lock/lease.js';
import { type Finding, Problem } from '../../model/findings.js';
import type { Controller } from '../../model/kubernetes.js';
import type { Direction, Plan } from '../../model/plan.js';
import type { Halt, TrafficOrder } from '../../model/steps.js';
import { isBare } from '../../model/target.js';
import { replan } from '../../planning/scaling/advance.js';
import { upTo } from '../../planning/scaling/halts.js';
import { hasCaughtUp, type Names, namesOf } from '../../planning/scaling/observation.js';
import type { TimedRequest } from '../../workloads/driver.js';
import { EXTENSIONS } from '../extensions.js';
import type { Context } from '../shared/context.js';
import { announce, type Notice } from './announce.js';
import { stopCheckPods } from './check-pods.js';
import { stopHookPods } from './hook-pods.js';
import { remove } from './made.js';
import { observeLive, observeWatched } from './observe.js';
import { noteRejections } from './rejections.js';
import { withResolution } from './resolve-request.js';
import { type FencingToken, fenced, type OpenSession } from './session.js';
import { keepStand, leaveStand, type Place, takeStand } from './stand.js';
import { turnBack } from './way-back.js';
import { clearStandIns } from '../../traffic/drain/stand-ins.js';
import { routerOf } from '../../traffic/index.js';
import { drainBeforeUnpark, drainToFirstSize, endScaling, finishDrains } from './drains.js';

export interface Course {
  plan: Plan;
  names: Names;
}

/** How long `begin` waits for the new controller's name. Only the history needs it, so the wait is short. */
const NAME_WAIT_MS = 1500;

/** Stops every earlier attempt that is about to write. */
export async function fenceOff(session: OpenSession): Promise<void> {
  const { fence, driver, router, record } = session;
  for (const { kind, metadata } of await driver.writable(fence.live, record.state)) {
    await fence.update(kind as Kind, metadata.name, (object) => object);
  }
  await router?.fenceOff(session);
}

/** An earlier attempt may have borrowed more until it was stopped, so the lock is read again afterwards. */
async function changeCourse(session: OpenSession): Promise<void> {
  await fenceOff(session);
  session.record = await session.fence.takeCourse();
}

/** Restores the routes of the lock's earlier owner, whose record is `earlier`, if its router gives them up. */
export async function takeRoutesBack(session: OpenSession, earlier: LockRecord): Promise<void> {
  const router = routerOf(earlier);
  if (router?.without) await router.restore({ ...session, record: earlier }, 'leave');
}

/** Before a change of direction: a controller that is still deleting pods would be counted on for them. */
async function comeToRest(session: OpenSession): Promise<void> {
  await changeCourse(session);
  const { driver, record, fence } = session;
  await session.briefly(async (watched) => {
    // Read through the watch as well, so that its changes end the wait.
    await driver.writable(watched, record.state);
    const objects = await driver.writable(fence.live, record.state);
    return objects.filter(isBare).every((object) => hasCaughtUp(object as Controller));
  });
}

/** Retries twice: an earlier attempt may still create two objects, each of which looks like someone else's. */
async function despiteLateCreations(work: () => Promise<void>, left = 2): Promise<void> {
  try {
    await work();
  } catch (thrown) {
    if (left === 0 || !(thrown instanceof Problem)) throw thrown;
    await despiteLateCreations(work, left - 1);
  }
}

export const begin = fenced(
  async (
    session,
    task: FencingToken & { request: TimedRequest; cause: string },
    context,
  ): Promise<{ names: Names }> => {
    if (task.lock.epoch > 1) await comeToRest(session);
    await stopHookPods(session, { sparingOwn: true });
    await stopCheckPods(session, { sparingOwn: true });
    const request = await withResolution(context.api, task.request, session.record.resolution);
    for (const extension of EXTENSIONS) await extension.beforeBegin?.(session, request);
    await session.router?.begin?.(session);
    await drainToFirstSize(session, request);
    await despiteLateCreations(() => session.driver.begin(session, { ...request, cause: task.cause }));
    for (const extension of EXTENSIONS) await extension.afterBegin?.(context.api, request);
    await announce(session, { reason: 'RolloutStarted', message: task.cause });
    for (const deadline = Date.now() + NAME_WAIT_MS; ; await session.view.changed(100)) {
      const observation = await observeWatched(session, 'forward');
      if (observation.new || Date.now() > deadline)
        return { names: { ...namesOf(observation), old: session.record.oldName } };
    }
  },
);

/** Makes the workload head in a direction, and plans the way from where it stands. */
export const setCourse = fenced(
  async (session, task: FencingToken & { direction: Direction; notice?: Notice }): Promise<Course> => {
    const isBack = task.direction === 'back';
    if (isBack) await session.router?.turnBack(session);
    await stopHookPods(session);
    await stopCheckPods(session, { sparingOwn: !isBack });
    await comeToRest(session);
    if (isBack) {
      // Again, now that no earlier attempt can move the traffic.
      await session.router?.turnBack(session);
      await clearStandIns(session);
      await turnBack(session);
      await session.router?.afterTurnBack?.(session);
    } else await resumePacing(session);
    await announce(session, task.notice);
    const observation = await observeLive(session, task.direction);
    return { plan: replan(session.record, observation, task.direction), names: namesOf(observation) };
  },
);

/** Plans the way from where the pods stand to a halt, or to the end. */
export const planLeg = fenced(async (session, task: FencingToken & { halt?: Halt }): Promise<Course> => {
  const observation = upTo(task.halt, await observeLive(session, 'forward'), session.record.start);
  return { plan: replan(session.record, observation, 'forward'), names: namesOf(observation) };
});

export const moveTraffic = fenced(async (session, task: FencingToken & TrafficOrder): Promise<{ moved: boolean }> => {
  const moved = await session.router?.move(session, task, () => observeLive(session, 'forward'));
  return { moved: moved ?? true };
});

async function resumePacing(session: OpenSession): Promise<void> {
  const { pacing } = session.driver;
  await drainBeforeUnpark(session);
  if (pacing.style !== 'scaling') await pacing.unpark(session);
}

export const park = fenced(async (session, task: FencingToken & Place): Promise<{ findings?: Finding[] }> => {
  await changeCourse(session);
  const { pacing } = session.driver;
  if (pacing.style === 'holding') await pacing.park(session);
  // The watch that follows reports any fault.
  const observation = await observeLive(session, 'forward').catch((thrown: unknown) => {
    if (thrown instanceof ApiError) throw thrown;
  });
  if (!observation) return {};
  await takeStand(session, task, observation);
  // At once, so that a StatefulSet is guarded by the time that its gate is shown.
  return { findings: (await keepStand(session, observation)).findings };
});

export const unpark = fenced(async (session): Promise<object> => {
  await leaveStand(session);
  // The watch may have been putting pods back.
  await changeCourse(session);
  await resumePacing(session);
  return {};
});

export const release = fenced(
  async (session, task: FencingToken & { ending: Ending; notice?: Notice }): Promise<{ findings: Finding[] }> => {
    await stopHookPods(session);
    await stopCheckPods(session);
    await announce(session, task.notice);
    const ending = session.record.ending ?? task.ending;
    const undrained = await endScaling(session, ending);
    // Pods that drain are still behind the Service that the route returns to. One that is left half way cannot wait.
    if (ending !== 'leave') await finishDrains(session);
    const routes = (await session.router?.restore(session, ending)) ?? [];
    await noteRejections(session, ending);
    const findings = await session.driver.restore(session, ending);
    await removeMade(session);
    if (ending === 'leave') await finishDrains(session);
    return { findings: [...undrained, ...routes, ...findings] };
  },
);

async function removeMade({ fence, record }: OpenSession): Promise<void> {
  for (const made of record.made ?? []) {
    const kept = await Promise.all(EXTENSIONS.map(async (extension) => extension.keeps?.(fence, made)));
    if (kept.includes(true)) await fence.release(made.kind, made.name);
    else await remove(fence, made);
  }
}

/** Deletes the lock. It is separate from `release`: a missing lock means "done" here, and "taken over" there. */
export async function unlock({ api }: Context, { lock: ref }: FencingToken): Promise<object> {
  const lock = await findLock(liveSource(api, ref.namespace), ref.target);
  if (lock?.record.id === ref.id && lock.record.epoch === ref.epoch) await deleteLock(api, lock);
  return {};
}
