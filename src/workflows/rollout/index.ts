// A rollout, from its input to its outcome. `rollward recover` runs `complete` and `goBack` too, without Temporal.
//
// Every move forward first waits out a pause, and throws a `Stop` at an abort or a failure. In any wait, a long history
// continues as new, with `carried`. An activity that meets a bug throws nothing: it holds the run until a resume.
// One that a policy stops waits at a gate. Traffic is moved by steps, and the activities that scale pods also drain them.
import type { TimedRequest } from '../../activities/index.js';
import type { Result } from '../../model/result.js';
import { asWorkflow, type Conclusion, REFUSED, type Run } from '../shared/run.js';
import { stopOrRethrow, type Stop } from '../shared/stops.js';
import { assemble } from './assemble.js';
import { acquireLock } from './lock.js';
import { CONCLUSIONS, restored, withNoWayBack } from './outcomes.js';
import type { Rollout } from './parts.js';
import { type Carried, startingPosition } from './position.js';
import { checkAccess, planOnly, validate } from './preflight.js';

export function rollout(input: unknown, continued?: Carried, fromParent?: unknown): Promise<Result> {
  return asWorkflow('rollout', input, continued, async (run, carried) => {
    if (carried) return complete(assemble(run, carried.request, carried.position));
    const request = await validate(run, input, fromParent);
    return request ? roll(run, request) : REFUSED;
  });
}

export async function roll(run: Run, request: TimedRequest): Promise<Conclusion> {
  await checkAccess(run, request);
  if (request.dryRun) return planOnly(run, request);
  // The pre-flight and the lock are one activity. It may end the run: nothing has to change, or the workload is busy.
  const ownership = await acquireLock(run, request);
  if ('outcome' in ownership) return ownership;
  return complete(assemble(run, request, startingPosition(ownership)));
}

/** Goes forward under the lock. An inconclusive check holds it, and so does a failure under `onFailure: hold`. */
export async function complete(rollout: Rollout): Promise<Conclusion> {
  const { lock, hold, journal } = rollout;
  for (;;) {
    try {
      if (hold.isOn()) await hold.untilResumed();
      const message = await goForward(rollout);
      return await lock.release('finish', { outcome: 'succeeded', message });
    } catch (thrown) {
      const stop = stopOrRethrow(thrown);
      journal.find(...stop.findings);
      if (stop.kind === 'LockLost') return CONCLUSIONS.lockLost;
      if (!hold.begin(stop)) return goBack(rollout, stop);
    }
  }
}

/** A resume or a new run starts from the top. Steps, hooks and scaling skip what is done, and the verifying is repeated. */
async function goForward({ steps, hooks, pods, checks, extensions }: Rollout): Promise<string> {
  await steps.runUpToFirstPods();
  await hooks.run('pre');
  await pods.bringInNewVersion();
  checks.startBackground();
  // The mid hook runs within these two, just before the first new pod is made.
  await steps.runRest();
  await pods.rollRest();
  // Success is a statement about now, so the pods are confirmed again after anything that takes time.
  if (!checks.areConclusive()) await checks.awaitConclusive().then(pods.confirm);
  if (hooks.isPending('post')) await hooks.run('post').then(pods.confirm);
  const verified = await extensions.verify('forward');
  await pods.verify();
  if (checks.needLastMeasurement()) await checks.measureOnceMore().then(pods.confirm);
  checks.endOrThrow();
  return pods.describe(verified);
}

/** Restores the earlier version, if there is one, and if nobody else has changed the workload meanwhile. */
export async function goBack({ lock, pods, extensions, journal }: Rollout, stop: Stop): Promise<Conclusion> {
  if (stop.kind === 'Superseded') return lock.release('leave', CONCLUSIONS.overtaken);
  if (!lock.canRollBack) return lock.release('leave', withNoWayBack(stop, pods.areUntouched));
  try {
    lock.commitToRollback();
    await extensions.beforeRollback(stop);
    await pods.rollBack(stop);
    const verified = await extensions.verify('back');
    return await lock.release('revert', restored(stop, pods.describe(verified)));
  } catch (thrown) {
    const { kind, findings } = stopOrRethrow(thrown);
    journal.find(...findings);
    if (kind === 'LockLost') return CONCLUSIONS.lockLost;
    return lock.release('leave', kind === 'Problem' ? CONCLUSIONS.notRestored : CONCLUSIONS.overtaken);
  }
}
