// Where a rollout's activities meet the pods that drain.
import { verdictOf } from '../../lock/interruptions.js';
import { type Ending, mayHaveDrained } from '../../lock/lease.js';
import type { Controller, Pod, Workload } from '../../model/kubernetes.js';
import type { Direction } from '../../model/plan.js';
import { isBare } from '../../model/target.js';
import { count } from '../../model/wording.js';
import { isActive } from '../../planning/scaling/readiness.js';
import { detachEach, detachSurplus } from '../../traffic/drain/detach.js';
import { drainingPods, sweep, sweepAll } from '../../traffic/drain/sweep.js';
import type { Hindrance } from '../../traffic/router.js';
import type { OpenSession } from './session.js';
import { applyChange } from '../../manifests/change.js';
import type { ByHolding, TimedRequest } from '../../workloads/driver.js';
import { noteOn } from '../../traffic/drain/note.js';
import { clearStandIns, describeUndrained, mindStandIns } from '../../traffic/drain/stand-ins.js';
import type { Finding } from '../../model/findings.js';
import { hasCaughtUp } from '../../planning/scaling/observation.js';
import type { Resize } from '../../planning/scaling/verdict.js';

function ownDraining({ fence, record }: OpenSession): Promise<Pod[]> {
  return mayHaveDrained(record) ? drainingPods(fence.api, fence.ref.namespace, record.id) : Promise.resolve([]);
}

/** Stops the pods whose drain is over, unless told to `spare` them, and says what is left to wait for. */
export async function followDrains(
  session: OpenSession,
  spare = false,
  resizes: Resize[] = [],
): Promise<Hindrance | undefined> {
  const shrinking = resizes.filter(({ controller, replicas }) => replicas < controller.spec.replicas);
  await mindStandIns(
    session,
    shrinking.map(({ controller }) => controller.metadata.name),
  );
  const pods = await ownDraining(session);
  if (!spare) await sweep(session.fence.api, session.fence.ref.namespace, pods);
  const { length } = pods.filter(isActive);
  const usualMs = Math.max(0, ...pods.map((pod) => noteOn(pod)?.milliseconds ?? 0));
  return length > 0 ? { what: `${count(length, 'pod')} to drain`, usualMs } : undefined;
}

export function finishDrains(session: OpenSession): Promise<void> {
  return sweepAll(session.fence.api, session.fence.ref.namespace, () => ownDraining(session));
}

/** A workload that grows itself also shrinks itself, so its surplus is drained before it is given a smaller size. */
async function drainAhead(session: OpenSession, replicas: number): Promise<boolean> {
  const { driver, fence, record } = session;
  const [only, ...others] = (await driver.writable(fence.live, record.state)).filter(isBare) as Controller[];
  return (
    only !== undefined && others.length === 0 && only.spec.replicas > replicas && detachSurplus(session, only, replicas)
  );
}

/**
 * For a request that lowers the size, or that finds an unfinished rollout's surge. An autoscaler may have raised the size
 * since the plan, and that stays.
 */
export async function drainToFirstSize(session: OpenSession, request: TimedRequest): Promise<void> {
  const { driver, fence, record } = session;
  if (!record.resolution.drain || driver.pacing.style !== 'holding') return;
  const live = await fence.live.get<Workload>(request.target.kind, request.target.name);
  if (!live) return;
  const { replicas } = applyChange(live, request).spec;
  await drainAhead(session, replicas);
  await drainBeforeTurn(session, 'forward', replicas);
}

/** For the pods that the workload's own controller will stop as soon as it is given another template. */
export function drainBeforeTurn(session: OpenSession, direction: Direction, replicas: number): Promise<void> {
  const { fence, record } = session;
  return drainPredicted(session, (pacing) => pacing.shrinksOnTurn(fence.live, record.state, direction, replicas));
}

/** The same for those that it will stop as soon as it is no longer parked. */
export function drainBeforeUnpark(session: OpenSession): Promise<void> {
  const { fence, record } = session;
  return drainPredicted(session, (pacing) => pacing.shrinksOnUnpark(fence.live, record.state));
}

/** Predicts again if a controller has another size by the time of its drain. */
async function drainPredicted(
  session: OpenSession,
  predict: (pacing: ByHolding<unknown>) => Promise<Resize[]>,
): Promise<void> {
  const { pacing } = session.driver;
  if (!session.record.resolution.drain || pacing.style !== 'holding') return;
  if (!(await detachEach(session, await predict(pacing)))) await drainPredicted(session, predict);
}

/** Makes the last scale-down, and reports the pods that could not be drained. */
export async function endScaling(session: OpenSession, ending: Ending): Promise<Finding[]> {
  await drainToFinalSize(session, ending);
  await clearStandIns(session);
  return describeUndrained(session.record);
}

/** For a smaller size that is written last, as when a growth is rolled back. */
async function drainToFinalSize(session: OpenSession, ending: Ending): Promise<void> {
  const { driver, fence, record } = session;
  if (ending === 'leave' || !record.resolution.drain || driver.pacing.style !== 'holding') return;
  const observation = await driver
    .observe(fence.live, record.state, ending === 'finish' ? 'forward' : 'back')
    .catch((thrown: unknown) => {
      if (!verdictOf(thrown)) throw thrown;
    });
  const replicas = observation?.size.replicas ?? Infinity;
  if (!(await drainAhead(session, replicas))) return;
  await driver.pacing.shrink(session, replicas);
  // The stand-ins have to stay until then.
  await session.briefly(async (source) => {
    const controllers = (await driver.writable(source, record.state)).filter(isBare) as Controller[];
    return controllers.every((controller) => controller.spec.replicas <= replicas && hasCaughtUp(controller));
  });
}
