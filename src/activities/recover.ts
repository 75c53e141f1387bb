import { setTimeout as sleep } from 'node:timers/promises';
import { ApiError } from '../kubernetes/api-error.js';
import { driverFor } from '../kubernetes/drivers/index.js';
import { recordEvent } from '../kubernetes/events.js';
import { Fence } from '../kubernetes/fence.js';
import { LockLost, Superseded } from '../kubernetes/interruptions.js';
import {
  describeOwner,
  type Ending,
  findLock,
  type Lock,
  type LockOwner,
  type LockRecord,
  refOf,
  rewriteLock,
} from '../kubernetes/lock.js';
import { liveSource } from '../kubernetes/source.js';
import { type Finding, invalidInput, Problem, warning } from '../model/findings.js';
import type { Direction } from '../model/plan.js';
import type { Result } from '../model/result.js';
import type { Halt } from '../model/steps.js';
import { formatTarget, type Target } from '../model/target.js';
import { count } from '../model/wording.js';
import type { Goal } from '../planning/verdict.js';
import { advance } from './advance.js';
import { ClusterChecker } from './check-cluster.js';
import type { Context, Turn } from './context.js';
import { type Course, planLeg, release, setCourse, unlock } from './course.js';
import { moveTraffic } from './traffic.js';

export interface Recovery {
  namespace: string;
  target: Target;
  direction: Direction;
  user: string;
  reason?: string;
  progressDeadlineMs?: number;
}

type Conclusion = Pick<Result, 'outcome' | 'message' | 'findings'>;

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
  const { before, lock } = await seize(context, recovery);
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
      findings: [
        ...conclusion.findings,
        ...released.findings,
        ...skippedHooks(lock, recovery),
        ...skippedGates(lock, recovery),
        ...skippedVerification(lock),
        ...noted,
      ],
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

type Runner = <Task extends Turn, Outcome>(
  operation: (context: Context, task: Task) => Promise<Outcome>,
  task: Omit<Task, keyof Turn>,
) => Promise<Outcome>;

async function persistently<T>(context: Context, operation: () => Promise<T>): Promise<T> {
  for (let tries = 1; ; tries++) {
    try {
      return await operation();
    } catch (thrown) {
      if (!(thrown instanceof ApiError) || !thrown.isPassing || tries === MOST_TRIES) throw thrown;
      context.report({ message: `Retrying: ${thrown.message}` });
      await sleep(1000);
    }
  }
}

function ownerFor({ user }: Recovery, aliveForMs = ALIVE_FOR_MS): LockOwner {
  return { type: 'recover', user, aliveUntil: new Date(Date.now() + aliveForMs).toISOString() };
}

async function seize({ api }: Context, recovery: Recovery): Promise<{ before: LockOwner; lock: Lock }> {
  const { namespace, target, direction } = recovery;
  const source = liveSource(api, namespace);
  for (;;) {
    const found = await findLock(source, target);
    if (!found) {
      throw invalidInput(
        `${formatTarget(target)} in namespace ${namespace} has no lock, so there is no rollout to recover.`,
        'Check the name and -n.',
      );
    }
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

/** The lock does not hold a hook's command, which may hold secrets. */
function skippedHooks({ record }: Lock, { direction }: Recovery): Finding[] {
  const phases = Object.keys(record.hooks).filter((phase) => phase !== 'pre');
  if (direction === 'back' || record.ending || phases.length === 0) return [];
  return [
    warning(
      'HookFailed',
      `recover runs no hooks, so the ${phases.join(' and ')} hook may not have run.`,
      'Check, and run it by hand.',
    ),
  ];
}

function skippedGates({ record }: Lock, { direction }: Recovery): Finding[] {
  const names = record.stages.flatMap((stage) => ('name' in stage ? [`${stage.kind} ${stage.name}`] : []));
  if (direction === 'back' || record.ending || names.length === 0) return [];
  return [warning('SettingOverridden', `recover does not wait for ${names.join(' or ')}.`)];
}

function skippedVerification({ record }: Lock): Finding[] {
  if (!record.resolution.scheduler || record.ending) return [];
  const remedy = 'Check its weights with rollward scheduler inspect, and that it binds pods.';
  return [warning('Unverified', 'recover rolls the pods of a scheduler, but does not verify it.', remedy)];
}

function closedEarlier(ending: Ending): Conclusion & { ending: Ending } {
  const [outcome, what] = (
    {
      finish: ['succeeded', 'had already reached the new version'],
      revert: ['rolled-back', 'had already gone back to the earlier version'],
      leave: ['failed', 'had already given up'],
    } as const
  )[ending];
  return { ending, outcome, message: `The rollout ${what}, and only had to be tidied up.`, findings: [] };
}

async function travel(
  run: Runner,
  direction: Direction,
  { canRollBack, resolution }: LockRecord,
): Promise<Conclusion & { ending: Ending }> {
  if (direction === 'back' && !canRollBack) {
    return { ending: 'leave', outcome: 'failed', message: 'There is no earlier version to go back to.', findings: [] };
  }
  const findings: Finding[] = [];
  try {
    let course = await run(setCourse, { direction });
    if (direction === 'forward' && resolution.pins) {
      const halt = { beside: true } as const;
      do await follow(run, direction, await run(planLeg, { halt }), findings, halt);
      while (
        !(await run(moveTraffic, { move: 'preview' })).moved ||
        !(await run(moveTraffic, { move: 'active' })).moved
      );
      course = await run(planLeg, {});
    }
    const { plan, names } = await follow(run, direction, course, findings);
    const message = `${names.new} has ${count(plan.bounds.replicas, 'ready pod')}.`;
    return direction === 'forward'
      ? { ending: 'finish', outcome: 'succeeded', message, findings }
      : {
          ending: 'revert',
          outcome: 'rolled-back',
          message: `The earlier version is serving again: ${message}`,
          findings,
        };
  } catch (thrown) {
    if (thrown instanceof Superseded)
      return {
        ending: 'leave',
        outcome: 'superseded',
        message: "Someone else's change stands.",
        findings: [thrown.finding],
      };
    if (!(thrown instanceof Problem)) throw thrown;
    // Going forward, the lock is kept: it is what makes --revert possible.
    if (direction === 'forward') throw thrown;
    return {
      ending: 'leave',
      outcome: 'rollback-failed',
      message: 'The earlier version could NOT be restored.',
      findings: thrown.findings,
    };
  }
}

async function follow(
  run: Runner,
  direction: Direction,
  { plan, names }: Course,
  findings: Finding[],
  halt?: Halt,
): Promise<Course> {
  for (let done = 0; done <= plan.steps.length; done++) {
    const step = plan.steps[done];
    const goal: Goal = step ? { until: 'scaled', step } : { until: 'whole' };
    const advanced = await run(advance, { direction, bounds: plan.bounds, goal, halt });
    findings.push(...advanced.findings);
    names = advanced.names;
    if (advanced.replanned) [plan, done] = [advanced.replanned, -1];
  }
  return { plan, names };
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
