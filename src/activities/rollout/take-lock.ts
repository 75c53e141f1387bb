import type { Client } from '@temporalio/client';
import pLimit from 'p-limit';
import type { KubeApi } from '../../kubernetes/api.js';
import { liveSource } from '../../kubernetes/source.js';
import { createOrTakeBack } from '../../kubernetes/take-back.js';
import { BusyWithPod, LockLost } from '../../lock/interruptions.js';
import {
  budgetLock,
  claimOtherTargets,
  createLock,
  deleteLock,
  describeOwner,
  findLock,
  hasRoomFor,
  type Lock,
  type Lockable,
  type LockOwner,
  type LockRecord,
  type LockRef,
  refOf,
  rewriteLock,
} from '../../lock/lease.js';
import { sameValue } from '../../model/digest.js';
import type { Reports } from '../../model/extensions.js';
import { error, type Finding, isError, overrule, Problem, problem } from '../../model/findings.js';
import type { HookPolicies } from '../../model/hooks.js';
import type { ChangeSummary, Plan } from '../../model/plan.js';
import type { RolloutStep } from '../../model/steps.js';
import { formatTarget, sameTarget, type Target } from '../../model/target.js';
import type { WorkflowRef } from '../../model/workflow-contract.js';
import { sampleOf } from '../../planning/scaling/samples.js';
import { planSteps } from '../../planning/scaling/steps.js';
import { mendRoutes, routerOf } from '../../traffic/index.js';
import type { TimedRequest } from '../../workloads/driver.js';
import { driverFor } from '../../workloads/index.js';
import { intentToRoll } from '../approvals/intents.js';
import { EXTENSIONS, reportsOf } from '../extensions.js';
import type { Context } from '../shared/context.js';
import { fenceOff, release, takeRoutesBack, unlock } from './course.js';
import { draftRecord } from './draft-record.js';
import { type Rival, type Standing, standingOf } from './owners.js';
import { type Preflight, runPreflight } from './preflight.js';
import { withSession } from './session.js';
import { clearAbandonedStandIns } from '../../traffic/drain/stand-ins.js';
import { sweepAbandoned } from '../../traffic/drain/sweep.js';
import type { Workload } from '../../model/kubernetes.js';

export interface Ownership extends Reports {
  kind: 'taken';
  lock: LockRef;
  plan: Plan;
  change: ChangeSummary;
  targets: string[];
  canRollBack: boolean;
  rollDelayMs: number;
  verifyForMs?: number;
  stages: RolloutStep[];
  hooks: HookPolicies;
  findings: Finding[];
}

export type LockAttempt =
  | Ownership
  | ({ kind: 'unchanged'; change: ChangeSummary; findings: Finding[] } & Reports)
  /** The same request is already under way. */
  | { kind: 'attach'; target: Target; owner: LockOwner & { type: 'workflow' } }
  /** `soon`: worth waiting for whatever `onConflict` says. It is tidying up, or only shares a budget. */
  | { kind: 'busy'; target: Target; owner: Rival; finding: Finding; soon: boolean };

export interface LockTask {
  request: TimedRequest;
  workflow: WorkflowRef;
}

/** In place of a request's digest, while the owner only completes the release of the one before. */
const TIDYING = 'tidying';

/** Limits concurrent pre-flights, so that the first of many rollouts start early and memory use stays low. */
const inTurn = pLimit(8);

/** Plans the rollout first and locks second, so that a request that is refused disturbs nobody. */
export async function takeLock(context: Context, client: Client, task: LockTask): Promise<LockAttempt> {
  const mended: Finding[] = [];
  for (;;) {
    const attempt = await new Bid(context, client, task).make(mended);
    if (attempt) return 'findings' in attempt ? { ...attempt, findings: [...mended, ...attempt.findings] } : attempt;
  }
}

/** One try for the lock. Its methods give `undefined` when the lock has changed meanwhile, and all starts again. */
class Bid {
  readonly #context: Context;
  readonly #api: KubeApi;
  readonly #client: Client;
  readonly #request: TimedRequest;
  readonly #me: LockOwner & { type: 'workflow' };

  constructor(context: Context, client: Client, { request, workflow }: LockTask) {
    this.#context = context;
    this.#api = context.api;
    this.#client = client;
    this.#request = request;
    this.#me = { type: 'workflow', ...workflow };
  }

  /** Repairs made on the way are added to `mended`, so that they are reported even if the bid starts again. */
  async make(mended: Finding[]): Promise<LockAttempt | undefined> {
    const { target, namespace } = this.#request;
    const lock = await this.#find(target);
    if (lock && driverFor(lock.record.targets[0]) !== driverFor(target))
      return this.#rivalry(lock, lock.record.targets[0]);
    if (lock) {
      const mine = sameValue(lock.record.owner, this.#me);
      const obstacle = mine ? undefined : await this.#obstacleIn(lock, target);
      if (obstacle) return obstacle;
      if (mine && lock.record.ending && lock.record.requestDigest !== TIDYING)
        throw new LockLost('This rollout is ending.');
      if (lock.record.ending) return this.#completeRelease(lock);
      if (mine) return this.#extend(lock);
      const stranded = await routerOf(lock.record)?.findStranded?.(this.#api, namespace, lock.record);
      if (stranded) {
        mended.push(stranded);
        return this.#completeRelease(lock);
      }
    }

    let preflight: Preflight;
    const budgets = [...(lock?.record.budgets ?? [])];
    try {
      preflight = await inTurn(runPreflight, this.#api, this.#request, lock?.record, performance.now());
      if (this.#request.force) preflight.findings = overrule(preflight.findings);
      // Before the errors: a budget that another rollout is using may have room again afterwards.
      const queue = await this.#shareBudgets(preflight, budgets);
      if (queue) return queue;
      const errors = preflight.findings.filter(isError);
      if (errors.length > 0) throw new Problem(...errors, ...preflight.findings.filter((finding) => !isError(finding)));
    } catch (thrown) {
      if (thrown instanceof BusyWithPod) {
        const finding = error(
          'Busy',
          thrown.message,
          'Try again later, set onConflict to wait, or run oc rollout cancel.',
        );
        return { kind: 'busy', target, owner: { type: 'pod', name: thrown.pod }, finding, soon: false };
      }
      // What looked wrong may be another rollout's work in progress.
      const changed = thrown instanceof Problem && !sameValue((await this.#find(target))?.record, lock?.record);
      if (changed) return undefined;
      if (thrown instanceof Problem && !lock)
        throw new Problem(...thrown.findings, ...(await this.#mendIfHeld(thrown)));
      throw thrown;
    }

    const isMet = preflight.proposal.unchanged && !lock;
    if (!isMet) await this.#context.policies?.require(intentToRoll(this.#request, preflight));
    for (const extension of EXTENSIONS)
      await extension.afterPreflight?.(this.#api, this.#me, this.#request, preflight.proposal.targets);
    this.#context.sample?.(sampleOf(preflight.proposal.observation, 'forward', Date.now()));
    const { live, wanted } = preflight.proposal;
    const templates = [live ?? wanted, wanted].map(({ spec }) => spec.template);
    mended.push(...(await mendRoutes(this.#api, namespace, templates)));
    if (live) mended.push(...(await sweepAbandoned(this.#api, namespace, target)));
    if (isMet) {
      if (await this.#find(target)) return undefined;
      const { change, resolution, findings } = preflight;
      return { kind: 'unchanged', change, ...reportsOf(resolution), findings };
    }

    const record: LockRecord = { ...draftRecord(preflight, this.#me, this.#request.digest, lock?.record), budgets };
    const replaced = lock && { ...lock.record, replaced: undefined };
    if (replaced && hasRoomFor(record, replaced)) record.replaced = replaced;
    for (const other of record.targets) {
      const rival = sameTarget(other, target) ? undefined : await this.#find(other);
      if (!rival || rival.record.id === record.id) continue;
      // A lock that was made at the same moment as this bid is found again from the start.
      return rival.record.targets.some((locked) => sameTarget(locked, target))
        ? undefined
        : this.#rivalry(rival, other);
    }
    const taken = lock ? await rewriteLock(this.#api, lock, record) : await this.#create(record);
    if (taken && replaced && !record.replaced) await this.#displace(taken, replaced);
    return taken && this.#extend(taken, lock);
  }

  /** A rollout whose Lease was deleted has left its hold. Lifting that with its routes or stand-ins in place does harm. */
  async #mendIfHeld({ findings }: Problem): Promise<Finding[]> {
    const { namespace, target } = this.#request;
    if (!findings.some((finding) => isError(finding) && ['Paused', 'OtherWriter'].includes(finding.code))) return [];
    const live = await this.#api.get<Workload>(target.kind, namespace, target.name);
    if (!live) return [];
    const routes = await mendRoutes(this.#api, namespace, [live.spec.template]);
    return [...routes, ...(await clearAbandonedStandIns(this.#api, namespace, target))];
  }

  async #create(record: LockRecord): Promise<Lock | undefined> {
    const { namespace } = this.#request;
    const { created, late } = await createOrTakeBack(
      this.#api,
      (api) => createLock(api, namespace, record),
      async (api) => {
        // Read again, since the reply may have been lost.
        const lock = await findLock(liveSource(api, namespace), record.targets[0]);
        if (!lock || !sameValue(lock.record, record)) return false;
        if (!(await this.#client.withAbortSignal(new AbortController().signal, () => this.#hasEnded()))) return false;
        await deleteLock(api, lock);
        return true;
      },
    );
    if (late) throw new LockLost('This rollout has ended.');
    return created;
  }

  /** The earlier owner went on writing while the plan was made. Only once it is fenced off does the workload stand still. */
  async #planAgain(lock: Lock, replaced: LockRecord): Promise<undefined> {
    const { budgets, findings } = lock.record;
    await this.#displace(lock, replaced);
    const preflight = await runPreflight(this.#api, this.#request, replaced).catch((thrown: unknown) => {
      // It is too late to refuse, so the first plan stands.
      if (!(thrown instanceof Problem || thrown instanceof BusyWithPod)) throw thrown;
    });
    const draft = preflight ? draftRecord(preflight, this.#me, this.#request.digest, replaced) : lock.record;
    await rewriteLock(this.#api, lock, { ...draft, budgets, findings, replaced: undefined });
  }

  #displace(lock: Lock, earlier: LockRecord): Promise<void> {
    return withSession(this.#context, { lock: refOf(lock), step: 0 }, async (session) => {
      await takeRoutesBack(session, earlier);
      await fenceOff(session);
    });
  }

  /** An attempt that has outlived its own workflow must not keep a lock, or take one from anyone. */
  async #hasEnded(): Promise<boolean> {
    return (await standingOf(this.#client, this.#me)) !== 'running';
  }

  #find(target: Lockable): Promise<Lock | undefined> {
    return findLock(liveSource(this.#api, this.#request.namespace), target);
  }

  async #obstacleIn({ record }: Lock, target: Target): Promise<LockAttempt | undefined> {
    const { owner, ending } = record;
    const standing = await standingOf(this.#client, owner);
    if (standing === 'running' && owner.type === 'workflow' && record.requestDigest === this.#request.digest) {
      return { kind: 'attach', target, owner };
    }
    const replaces =
      this.#request.onConflict === 'replace' && standing === 'running' && owner.type === 'workflow' && !ending;
    if (standing !== 'ended' && !replaces) return this.#busy(record, target, standing);
    if (await this.#hasEnded()) throw new LockLost('This rollout has ended.');
    return undefined;
  }

  /** Another lock has one of the controllers. Two half-done rollouts cannot be merged into one. */
  async #rivalry({ record }: Lock, target: Target): Promise<LockAttempt | undefined> {
    const standing = await standingOf(this.#client, record.owner);
    if (standing !== 'ended') return this.#busy(record, target, standing);
    throw problem(
      'Busy',
      `${formatTarget(target)} is part of another rollout, which was abandoned.`,
      this.#recoverHint(target),
    );
  }

  #busy({ owner, ending }: LockRecord, target: Target, standing: Standing): LockAttempt {
    const message = `${formatTarget(target)} is being rolled by ${describeOwner(owner)}`;
    const finding =
      standing === 'unknown'
        ? error(
            'Busy',
            `${message}, which this Temporal server does not know.`,
            `If that server is gone: ${this.#recoverHint(target)}`,
          )
        : error('Busy', `${message}.`, 'Try again later, or set onConflict to wait or replace.');
    return { kind: 'busy', target, owner, finding, soon: standing === 'running' && ending !== undefined };
  }

  #recoverHint(target: Target): string {
    return `End it with rollward recover ${formatTarget(target)} -n ${this.#request.namespace}, and --finish or --revert.`;
  }

  /** The owner ended while it was tidying up, or has nothing left to go on with. That is completed before anything new begins. */
  async #completeRelease(lock: Lock): Promise<undefined> {
    const { ending = 'leave', epoch } = lock.record;
    const taken = await rewriteLock(this.#api, lock, {
      ...lock.record,
      owner: this.#me,
      epoch: epoch + 1,
      ending,
      requestDigest: TIDYING,
    });
    if (!taken) return;
    const token = { lock: refOf(taken), step: 0 };
    await release(this.#context, { ...token, ending });
    await unlock(this.#context, token);
  }

  /** A rollout that takes pods away waits for any other under the same budget, and then plans again. */
  async #shareBudgets({ sharedBudgets, admission }: Preflight, toLock: string[]): Promise<LockAttempt | undefined> {
    const { minAvailable, replicas, keepOld } = admission.plan.bounds;
    for (const name of sharedBudgets.filter((budget) => !toLock.includes(budget))) {
      const rival = (await this.#find(budgetLock(name)))?.record;
      if (!rival) toLock.push(name);
      else if (minAvailable < replicas + keepOld && (await standingOf(this.#client, rival.owner)) === 'running') {
        const finding = error(
          'Busy',
          `PodDisruptionBudget ${name} is shared with ${formatTarget(rival.targets[0])}, which is being rolled.`,
        );
        return { kind: 'busy', target: rival.targets[0], owner: rival.owner, finding, soon: true };
      }
    }
    return undefined;
  }

  async #extend(lock: Lock, before?: Lock): Promise<Ownership | undefined> {
    const { record } = lock;
    if (await claimOtherTargets(this.#api, lock)) {
      if (record.replaced) return this.#planAgain(lock, record.replaced);
      return {
        kind: 'taken',
        lock: refOf(lock),
        plan: planSteps(record.start, record.bounds),
        change: record.change,
        targets: record.targets.map(formatTarget),
        canRollBack: record.canRollBack,
        rollDelayMs: record.timing.rollDelayMs,
        verifyForMs: record.timing.verifyForMs,
        stages: record.stages,
        hooks: record.hooks,
        ...reportsOf(record.resolution),
        findings: record.findings,
      };
    }
    if (before) await rewriteLock(this.#api, lock, before.record);
    else if (record.epoch === 1) await deleteLock(this.#api, lock);
    else
      throw problem('Busy', 'Another rollout has locked one of the controllers.', this.#recoverHint(record.targets[0]));
    return undefined;
  }
}
