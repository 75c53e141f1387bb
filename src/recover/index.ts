import { ClusterChecker } from '../activities/shared/check-cluster.js';
import type { Context } from '../activities/shared/context.js';
import { ApiError } from '../kubernetes/api-error.js';
import { recordEvent } from '../kubernetes/events.js';
import { liveSource } from '../kubernetes/source.js';
import { Fence, WAY_OUT_ANNOTATION } from '../lock/fence.js';
import { Superseded } from '../lock/interruptions.js';
import { describeOwner, type Ending, findLock, type Lock, type LockOwner, refOf, rewriteLock } from '../lock/lease.js';
import { type Finding, invalidInput, Problem, warning } from '../model/findings.js';
import type { Workload } from '../model/kubernetes.js';
import type { Outcome } from '../model/outcomes.js';
import type { Direction } from '../model/plan.js';
import { formatTarget, type Target } from '../model/target.js';
import { mendRoutes, routerOf } from '../traffic/index.js';
import { complete, goBack } from '../workflows/rollout/index.js';
import { CONCLUSIONS } from '../workflows/rollout/outcomes.js';
import type { Lock as HeldLock } from '../workflows/rollout/parts.js';
import type { Conclusion } from '../workflows/shared/run.js';
import { Stop } from '../workflows/shared/stops.js';
import { driverFor } from '../workloads/index.js';
import { assemble, callingDirectly, persistently } from './assemble.js';
import { skippedIn } from './skipped.js';
import { takeRoutesBack } from '../activities/rollout/course.js';
import { withSession } from '../activities/rollout/session.js';
import { sweepAbandoned } from '../traffic/drain/sweep.js';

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

const tidied = (outcome: Outcome, what: string): Conclusion => ({
  outcome,
  message: `The rollout ${what}, and only had to be tidied up.`,
});
const CLOSED_EARLIER: Record<Ending, Conclusion> = {
  finish: tidied('succeeded', 'had already reached the new version'),
  revert: tidied('rolled-back', 'had already gone back to the earlier version'),
  leave: tidied('failed', 'had already given up'),
};

type Recovered = Conclusion & { findings: Finding[] };

/** Ends a rollout from what its lock holds, by the workflow's own sequence. */
export async function recoverRollout(context: Context, recovery: Recovery): Promise<Recovered> {
  const { namespace, target, direction } = recovery;
  await new ClusterChecker().check(context, {
    namespace,
    permissions: driverFor(target).permissions({ namespace, target }),
  });
  const seized = await seize(context, recovery);
  if (!seized) return mendWithoutLock(context, recovery);
  const { before, lock } = seized;
  let { record } = lock;
  const fence = new Fence(context.api, refOf(lock), 0);
  const renewal = setInterval(() => {
    fence.amend((now) => ({ ...now, owner: ownerFor(recovery) })).catch(() => undefined);
  }, ALIVE_FOR_MS / 3);

  const findings: Finding[] = [];
  const find = (...found: Finding[]): void => {
    findings.push(...found.filter((finding) => !findings.some(({ message }) => message === finding.message)));
  };
  const call = callingDirectly(context, refOf(lock));
  const held: HeldLock = {
    canRollBack: record.canRollBack,
    call,
    commitToRollback: () => undefined,
    async release(ending, conclusion) {
      // A failure here says nothing about the pods, so it ends the command, and the sequence must not act on it.
      const released = await call('release', '', { ending }).catch((thrown: unknown) => {
        throw thrown instanceof Stop && thrown.kind !== 'LockLost' ? new Problem(...thrown.findings) : thrown;
      });
      find(...released.findings, ...skippedIn(record, direction));
      find(...(await leaveEvents(context, lock, recovery, `${describeOwner(before)}: ${conclusion.outcome}`)));
      await call('unlock', '', {});
      return conclusion;
    },
  };
  const journal = { find, doing: () => undefined, record: () => undefined };
  const run = async (): Promise<Conclusion> => {
    if (record.ending) return held.release(record.ending, CLOSED_EARLIER[record.ending]);
    const router = routerOf(record);
    if (router?.without) {
      await persistently(context, () =>
        withSession(context, { lock: refOf(lock), step: 0 }, (session) => takeRoutesBack(session, record)),
      );
      record = await fence.amend((now) => router.without?.(now) ?? now);
    }
    if (direction === 'back') return goBack(assemble(context, journal, held, record), new Stop('Problem', []));
    return complete(assemble(context, journal, held, record, await call('setCourse', '', { direction })));
  };
  try {
    return { ...(await run()), findings };
  } catch (thrown) {
    if (!(thrown instanceof ApiError || thrown instanceof Problem || thrown instanceof Stop)) throw thrown;
    find(...(thrown instanceof ApiError ? [thrown.toFinding()] : thrown.findings));
    if (thrown instanceof Stop && thrown.kind === 'LockLost') return { ...CONCLUSIONS.lockLost, findings };
    await fence.amend((now) => ({ ...now, owner: ownerFor(recovery, 0) })).catch(() => undefined);
    const message =
      'The workload is still half way. Run recover again, with --finish or --revert, or start a new rollout.';
    return { outcome: 'failed', message, findings };
  } finally {
    clearInterval(renewal);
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

/** The lock had all that a rollout knew. Without it, only routes and draining pods can be put right. */
async function mendWithoutLock({ api }: Context, { namespace, target }: Recovery): Promise<Recovered> {
  const workload = await api.get<Workload>(target.kind, namespace, target.name);
  const findings = workload ? await mendRoutes(api, namespace, [workload.spec.template]) : [];
  findings.push(...(await sweepAbandoned(api, namespace, target)));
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
