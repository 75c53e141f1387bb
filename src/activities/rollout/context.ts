import { amendState } from '../../workloads/common.js';
import type { Driver, Session } from '../../workloads/driver.js';
import { driverFor } from '../../workloads/index.js';
import { Fence } from '../../lock/fence.js';
import type { Ending, LockRef } from '../../lock/lease.js';
import type { View, WatchCache } from '../../kubernetes/watch-cache.js';
import { wayOutOf } from './way-out.js';
import type { Sample } from '../../model/plan.js';
import type { Progress } from '../../model/result.js';
import { homeOf, type Keeper, keepingLogs } from '../shared/keep-log.js';

/** What an operation needs from whoever runs it: a Temporal activity, or `rollward recover`. */
export interface Context extends Keeper {
  cache: WatchCache;
  signal: AbortSignal;
  report: (progress: Progress) => void;
  /** Takes the pods' counts, for the audit trail. */
  sample?: (sample: Sample) => void;
  /** What an earlier attempt last reported. */
  earlier?: Progress;
}

/** Names the lock, and an operation's place in the sequence of those made under it. */
export interface FencingToken {
  lock: LockRef;
  step: number;
}

export interface OpenSession extends Session {
  driver: Driver;
  view: View;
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
  const session: OpenSession = { fence, record, view, briefly, sample: context.sample, driver };
  fence.wayOut = () => wayOutOf(session.record, lock.namespace);
  fence.onRestamp = (restamp) => amendState(session, (state) => driver.restamp(state, restamp));
  try {
    return await keepingLogs(context, homeOf(lock.target, record.canRollBack), work(session));
  } finally {
    view.close();
  }
}
