import { setTimeout as sleep } from 'node:timers/promises';
import { ApiError } from '../../kubernetes/api-error.js';
import { driverFor } from '../../workloads/index.js';
import { recordEvent } from '../../kubernetes/events.js';
import { Fence, WAY_OUT_ANNOTATION } from '../../lock/fence.js';
import { LockLost, Superseded } from '../../lock/interruptions.js';
import { describeOwner, findLock, type Lock, type LockOwner, refOf, rewriteLock } from '../../lock/lease.js';
import { liveSource } from '../../kubernetes/source.js';
import { type Finding, invalidInput, Problem, warning } from '../../model/findings.js';
import type { Workload } from '../../model/kubernetes.js';
import type { Direction } from '../../model/plan.js';
import { formatTarget, type Target } from '../../model/target.js';
import { ClusterChecker } from '../shared/check-cluster.js';
import type { Context } from './context.js';
import { release, unlock } from './course.js';
import { skippedIn } from './recover-skips.js';
import { closedEarlier, type Conclusion, type Runner, travel } from './recover-travel.js';
import { mendServices } from '../../traffic/service-selector/stale.js';

export interface Recovery {
  namespace: string;
  target: Target;
  direction: Direction;
  user: string;
  reason?: string;
  progressDeadlineMs?: number;
}

/** No Temporal server can say whether `recover` is still running, so it keeps saying so itself, in the lock. */
const ALIVE_FOR_MS = 30_000;
const MOST_TRIES = 15;

/** Ends a rollout from what its lock holds, with the operations and bounds that its workflow would have used. */
export async function recoverRollout(context: Context, recovery: Recovery): Promise<Conclusion> {
  const { namespace, target } = recovery;
  await new ClusterChecker().check(context, {
    namespace,
    permissions: driverFor(target).permissions({ namespace, target }),
  });
  const seized = await seize(context, recovery);
  if (!seized) return mendWithoutLock(context, recovery);
  const { before, lock } = seized;
  const fence = new Fence(context.api, refOf(lock), 0);
  const renewal = setInterval(() => {
    fence.amend((record) => ({ ...record, owner: ownerFor(recovery) })).catch(() => undefined);
  }, ALIVE_FOR_MS / 3);

  let step = 0;
  const run: Runner = (operation, task) =>
    persistently(context, () => operation(context, { ...task, lock: refOf(lock), step: ++step } as never));
  try {
    const { ending, ...conclusion } = lock.record.ending
      ? closedEarlier(lock.record.ending)
      : await travel(run, recovery.direction, lock.record);
    const released = await run(release, { ending });
    const noted = await leaveEvents(context, lock, recovery, `${describeOwner(before)}: ${conclusion.outcome ?? ''}`);
    await run(unlock, {});
    return {
      ...conclusion,
      findings: [...conclusion.findings, ...released.findings, ...skippedIn(lock.record, recovery.direction), ...noted],
    };
  } catch (thrown) {
    if (thrown instanceof LockLost)
      return { outcome: 'superseded', message: 'The lock is no longer ours.', findings: [thrown.finding] };
    if (!(thrown instanceof ApiError || thrown instanceof Problem)) throw thrown;
    await fence.amend((record) => ({ ...record, owner: ownerFor(recovery, 0) })).catch(() => undefined);
    return {
      outcome: 'failed',
      message: 'The workload is still half way. Run recover again, with --finish or --revert, or start a new rollout.',
      findings: thrown instanceof Problem ? thrown.findings : [thrown.toFinding()],
    };
  } finally {
    clearInterval(renewal);
  }
}

async function persistently<T>(context: Context, operation: () => Promise<T>): Promise<T> {
  for (let tries = 1; ; tries++) {
    try {
      return await operation();
    } catch (thrown) {
      if (!(thrown instanceof ApiError) || !thrown.isTransient || tries === MOST_TRIES) throw thrown;
      context.report({ message: `Retrying: ${thrown.message}` });
      await sleep(1000);
    }
  }
}

function ownerFor({ user }: Recovery, aliveForMs = ALIVE_FOR_MS): LockOwner {
  return { type: 'recover', user, aliveUntil: new Date(Date.now() + aliveForMs).toISOString() };
}

async function seize({ api }: Context, recovery: Recovery): Promise<{ before: LockOwner; lock: Lock } | undefined> {
  const { namespace, target, direction } = recovery;
  const source = liveSource(api, namespace);
  for (;;) {
    const found = await findLock(source, target);
    if (!found) return undefined;
    const { record } = found;
    if (!record.ending && direction === 'forward') {
      await driverFor(record.targets[0])
        .observe(source, record.state, 'forward')
        .catch((thrown: unknown) => {
          if (!(thrown instanceof Superseded)) throw thrown;
          const message = `--finish: ${formatTarget(target)} is not heading for the new version: the rollout had not begun, was rolling back, or was overtaken.`;
          throw invalidInput(message, 'Use --revert, and then start a new rollout.');
        });
    }
    const timing = {
      ...record.timing,
      progressDeadlineMs: recovery.progressDeadlineMs ?? record.timing.progressDeadlineMs,
    };
    const lock = await rewriteLock(api, found, {
      ...record,
      timing,
      owner: ownerFor(recovery),
      epoch: record.epoch + 1,
    });
    if (lock) return { before: record.owner, lock };
  }
}

/** The lock had all that a rollout knew. Without it, only a Service that was left narrowed can be put right. */
async function mendWithoutLock({ api }: Context, { namespace, target }: Recovery): Promise<Conclusion> {
  const workload = await api.get<Workload>(target.kind, namespace, target.name);
  const findings = workload ? await mendServices(api, namespace, [workload.spec.template]) : [];
  const noLock = `${formatTarget(target)} in namespace ${namespace} has no lock, so there is no rollout to recover.`;
  if (findings.length > 0)
    return { outcome: 'unchanged', message: `${noLock} Its pods were left as they are.`, findings };
  const marked = workload?.metadata.annotations?.[WAY_OUT_ANNOTATION] !== undefined;
  throw invalidInput(
    noLock,
    marked
      ? `If it is still held, run the commands in its annotation ${WAY_OUT_ANNOTATION}.`
      : 'Check the name and -n.',
  );
}

async function leaveEvents(
  { api }: Context,
  lock: Lock,
  { namespace, user, reason, direction }: Recovery,
  what: string,
): Promise<Finding[]> {
  const flag = direction === 'forward' ? '--finish' : '--revert';
  const message = `${user} ran rollward recover ${flag}${reason ? ` (${reason})` : ''} on the rollout of ${what}.`;
  for (const { kind, name } of lock.record.targets) {
    const workload = await api.get(kind, namespace, name);
    const notice = { reason: 'RolloutRecovered', message, key: `${lock.record.id}/${lock.record.epoch}` };
    if (workload && !(await recordEvent(api, workload, notice))) {
      return [
        warning(
          'Forbidden',
          'The Event that records this recovery was refused.',
          'Allow your account to create events.',
        ),
      ];
    }
  }
  return [];
}
