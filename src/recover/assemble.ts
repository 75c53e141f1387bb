// The parts of a rollout for `rollward recover`, which has the lock's record and no Temporal.
import { setTimeout as sleep } from 'node:timers/promises';
import { EXTENSIONS } from '../activities/extensions.js';
import { advance } from '../activities/rollout/advance.js';
import { type Course, moveTraffic, planLeg, release, setCourse, unlock } from '../activities/rollout/course.js';
import type { Context } from '../activities/shared/context.js';
import { ApiError } from '../kubernetes/api-error.js';
import { verdictOf } from '../lock/interruptions.js';
import type { LockRecord, LockRef } from '../lock/lease.js';
import type { ActivityName } from '../model/activities.js';
import { Problem } from '../model/findings.js';
import type { RolloutStep } from '../model/steps.js';
import { combine } from '../workflows/rollout/extension.js';
import type { Checks, FencedCall, Hold, Lock, Output, Pauses, Rollout } from '../workflows/rollout/parts.js';
import { PodScaler } from '../workflows/rollout/pods.js';
import { ownSteps } from '../workflows/rollout/steps.js';
import { Stop } from '../workflows/shared/stops.js';

const MOST_TRIES = 15;

const OPERATIONS: Partial<Record<ActivityName, (context: Context, task: never) => Promise<unknown>>> = {
  setCourse,
  planLeg,
  advance,
  moveTraffic,
  release,
  unlock,
};

/** Runs the activities' operations in this process, with retries and fencing tokens as a workflow has them. */
export function callingDirectly(context: Context, lock: LockRef): FencedCall {
  let step = 0;
  return async (name, _summary, task) => {
    const operation = OPERATIONS[name];
    if (!operation) throw new Error(`recover cannot run ${name}.`);
    return (await persistently(context, () => operation(context, { ...task, lock, step: ++step } as never))) as never;
  };
}

export async function persistently<T>(context: Context, operation: () => Promise<T>): Promise<T> {
  for (let tries = 1; ; tries++) {
    try {
      return await operation();
    } catch (thrown) {
      const verdict = verdictOf(thrown);
      if (verdict) throw new Stop(verdict.kind, verdict.findings);
      if (!(thrown instanceof ApiError) || !thrown.isTransient || tries === MOST_TRIES) throw thrown;
      context.report({ message: `Retrying: ${thrown.message}` });
      await sleep(1000);
    }
  }
}

const nothing = (): Promise<void> => Promise.resolve();

const NO_PAUSES: Pauses = { checkpoint: nothing, interruptibly: (work) => work(), delay: nothing };
const NO_HOOKS = { isPending: () => false, run: nothing };
const NO_CHECKS: Checks = {
  startBackground: () => undefined,
  areConclusive: () => true,
  doubt: () => undefined,
  awaitConclusive: nothing,
  needLastMeasurement: () => false,
  measureOnceMore: nothing,
  endOrThrow: () => undefined,
};

/** A failure on the way forward ends the command and keeps the lock, which is what makes `--revert` possible. */
const KEEP_THE_LOCK: Hold = {
  isOn: () => false,
  begin({ kind, findings }) {
    if (kind === 'Problem') throw new Problem(...findings);
    return false;
  },
  untilResumed: nothing,
};

/** `forward` is the course from where the pods stand. A rollback sets its own. */
export function assemble(context: Context, journal: Output, lock: Lock, record: LockRecord, forward?: Course): Rollout {
  const extensions = combine(
    EXTENSIONS.map((extension) => ({
      async beforeRollback() {
        journal.find(
          ...(await persistently(context, async () => (await extension.beforeRevert?.(context.api, record)) ?? [])),
        );
      },
    })),
  );
  const needs = { journal, call: lock.call, waits: NO_PAUSES, hooks: NO_HOOKS, checks: NO_CHECKS, extensions };
  const pods = new PodScaler(needs, {
    ownership: { rollDelayMs: 0, verifyForMs: record.timing.verifyForMs },
    route: forward && { ...forward, direction: 'forward', done: 0 },
    hasStepped: false,
  });
  const stages = forward && forward.plan.start.old > 0 ? stepsToKeep(record.stages) : [];
  const others = { wait: nothing, check: nothing, approval: nothing };
  const steps = ownSteps({ ...needs, pods, others }, stages, 0);
  return { ...needs, lock, steps, pods, hold: KEEP_THE_LOCK };
}

/** A canary can be passed over. Traffic has to reach the new version before the old one stops. */
function stepsToKeep(steps: RolloutStep[]): RolloutStep[] {
  if (!steps.some(({ kind }) => kind === 'traffic')) return steps.filter(({ kind }) => kind !== 'pods');
  return steps.slice(steps.findIndex(({ kind }) => kind === 'pods'));
}
