import { Fence } from '../../lock/fence.js';
import type { Ending, LockRef } from '../../lock/lease.js';
import { routerOf } from '../../traffic/index.js';
import type { Router, RouterSession } from '../../traffic/router.js';
import { amendState } from '../../workloads/common.js';
import type { Session } from '../../workloads/driver.js';
import { driverFor } from '../../workloads/index.js';
import type { Context } from '../shared/context.js';
import { homeOf, keepingLogs } from '../shared/keep-log.js';
import { wayOutOf } from './way-out.js';
import type { WeightSince } from '../../model/traffic.js';
import { scaleDraining } from '../../traffic/drain/detach.js';

/** Names the lock, and a call's place in the sequence of those made under it. A higher `step` shuts out the lower. */
export interface FencingToken {
  lock: LockRef;
  step: number;
}

export interface OpenSession extends RouterSession {
  router: Router | undefined;
  sample?: Context['sample'];
}

const BRIEFLY_MS = 10_000;

/** Runs `work` under the lock. With an `ending`, it first closes the lock to every other attempt. */
export async function withSession<T>(
  context: Context,
  { lock, step, ending }: FencingToken & { ending?: Ending },
  work: (session: OpenSession) => Promise<T>,
): Promise<T> {
  const fence = new Fence(context.api, lock, step);
  const record = ending ? await fence.close(ending) : (await fence.confirm()).record;
  const view = context.cache.view(lock.namespace, context.signal);
  const briefly: Session['briefly'] = async (condition) => {
    for (const deadline = Date.now() + BRIEFLY_MS; Date.now() < deadline; await view.changed(250)) {
      if (await condition(view)) return true;
    }
    return false;
  };
  const driver = driverFor(lock.target);
  const session: OpenSession = {
    fence,
    record,
    view,
    briefly,
    scale: (controller, replicas) => scaleDraining(session, controller, replicas),
    report: context.report,
    sample: context.sample,
    driver,
    router: routerOf(record),
  };
  fence.wayOut = () => wayOutOf(session.record, lock.namespace);
  fence.onRestamp = (restamp) => amendState(session, (state) => driver.restamp(state, restamp));
  try {
    return await keepingLogs(context, homeOf(lock.target, record.canRollBack), work(session));
  } finally {
    view.close();
  }
}

/** Makes an operation of `work`, which runs under the lock that its task names. It also reports a route's weights. */
export function fenced<Task extends FencingToken, Outcome>(
  work: (session: OpenSession, task: Task, context: Context) => Promise<Outcome>,
): (context: Context, task: Task) => Promise<Outcome & { trafficWeights?: WeightSince[] }> {
  return (context, task) =>
    withSession(context, task, async (session) => {
      const outcome = await work(session, task, context);
      return { ...outcome, trafficWeights: session.record.routed?.weights };
    });
}
