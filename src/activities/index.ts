import { Context as ActivityContext } from '@temporalio/activity';
import type { Client } from '@temporalio/client';
import type { ActivityName } from '../model/activities.js';
import type { GateNotice, GateState } from '../model/approvals.js';
import type { Signed } from '../model/permit.js';
import type { SnapshotRef, StageType, Window } from '../model/pipeline.js';
import { foretell, type Place } from '../model/policy.js';
import type { WorkflowRef } from '../model/workflow-contract.js';
import { nextOpening } from '../pipeline/window.js';
import { awaitResult } from '../temporal/runs.js';
import type { Scope, TimedRequest } from '../workloads/driver.js';
import { driverFor } from '../workloads/index.js';
import { createApplyActivities } from './apply/index.js';
import { announceGate } from './approvals/announce-gate.js';
import { verifySignal } from './approvals/verify.js';
import { createNotifyActivities, notifying } from './notify/index.js';
import { type PlanTask, planStages } from './pipeline/plan.js';
import type { Planner } from './pipeline/planner.js';
import { rememberWorkload } from './pipeline/remember-workload.js';
import {
  awaitRival,
  type ReserveTask,
  type Rival,
  reserve,
  type UnreserveTask,
  unreserve,
} from './pipeline/reserve.js';
import { reviewConfig } from './pipeline/review.js';
import { type Soak, watchSoak } from './pipeline/soak.js';
import { prepareUndo, type Restoration, restoreConfigFor } from './pipeline/workload-snapshot.js';
import { createReleaseActivities } from './release/index.js';
import { advance } from './rollout/advance.js';
import { measure } from './rollout/checks/measure.js';
import type { MeasureTask } from './rollout/checks/task.js';
import { vetChecks } from './rollout/checks/vet.js';
import { begin, moveTraffic, park, planLeg, release, setCourse, unlock, unpark } from './rollout/course.js';
import { reportPlan } from './rollout/dry-run.js';
import { runHook } from './rollout/hooks.js';
import { keepWatch } from './rollout/keep-watch.js';
import { awaitOwner, type OwnerWait } from './rollout/owners.js';
import { type FencingToken, fenced } from './rollout/session.js';
import { type LockTask, takeLock } from './rollout/take-lock.js';
import { locateScheduler } from './scheduler/locate.js';
import { awaitWeights, noteSchedulers } from './scheduler/outside.js';
import { verifyScheduler } from './scheduler/verify.js';
import { writeSchedulerConfig } from './scheduler/write-config.js';
import { asActivity, asLocalActivity, type Runtime } from './shared/attempt.js';
import { ClusterChecker } from './shared/check-cluster.js';
import { ClusterGuard } from './shared/cluster-guard.js';
import type { Context } from './shared/context.js';
import { keepingLogs } from './shared/keep-log.js';
import {
  readApplyInput,
  readInput,
  readPipelineInput,
  readReleaseInput,
  readSchedulerInput,
  vetRetry,
} from './shared/read-input.js';
import { searchAttributeCheck } from './shared/search-attributes.js';
import { findSignalTime, type SignalRef } from './shared/signal-time.js';
import { deleteSnapshots } from './shared/undo-snapshot.js';

export type { Ending } from '../lock/lease.js';
export type { Notice } from './rollout/announce.js';
export type { Course } from './rollout/course.js';
export type { LockAttempt, Ownership } from './rollout/take-lock.js';
export type { Attempted } from './shared/attempt.js';
export type { TimedRequest };

/** The names, arguments and results of these are stored in histories: see docs/development/design.md before changing one. */
// eslint-disable-next-line @typescript-eslint/explicit-module-boundary-types -- the workflow's types derive from this
export function createActivities(unguarded: Runtime) {
  const runtime = { ...unguarded, guard: new ClusterGuard(unguarded.identity, unguarded.namespaces) };
  const checker = new ClusterChecker(runtime.namespaces);
  const { config, namespaces, keys } = runtime;
  const plannerFor = (context: Context): Planner => ({ ...context, checker, config, namespaces, keys });
  const temporal = (): Client => ActivityContext.current().client;
  const hasSearchAttributes = searchAttributeCheck();
  /** Completes the result of a workflow's first activity. */
  const opening = async <Read>(read: Read): Promise<Read & { searchable: boolean } & Pick<GateState, 'console'>> => ({
    ...read,
    console: { url: config.consoleUrl },
    ...notifying(config),
    searchable: await hasSearchAttributes(temporal()),
  });
  return {
    readInput: asLocalActivity((input: unknown) => opening(readInput(input, config))),
    checkCluster: asActivity(runtime, (context, request: Scope) =>
      checker.check(context, {
        namespace: request.namespace,
        permissions: driverFor(request.target).permissions(request),
      }),
    ),
    plan: asActivity(runtime, async ({ api, policies }, { request }: { request: TimedRequest }) => {
      const { report, findings } = await reportPlan(api, request);
      const gates = foretell(policies?.applyingTo(report.unchanged ? [] : [request.namespace]) ?? []);
      return { report, findings: [...findings, ...gates] };
    }),
    takeLock: asActivity(runtime, (context, task: LockTask) => takeLock(context, temporal(), task)),
    awaitOwner: asActivity(runtime, (context, task: OwnerWait) => awaitOwner(context, temporal(), task)),
    findSignalTime: asActivity(unguarded, (_, signal: SignalRef) => findSignalTime(signal)),
    verifySignal: asActivity(unguarded, (_, signal: SignalRef & { signed: Signed }) =>
      verifySignal(signal, config.approvals?.publicKeys),
    ),
    announceGate: asActivity(runtime, async ({ api }, { places, notice }: { places: Place[]; notice: GateNotice }) => {
      await announceGate(api, places, notice);
      return {};
    }),
    begin: asActivity(runtime, begin),
    advance: asActivity(runtime, advance),
    planLeg: asActivity(runtime, planLeg),
    moveTraffic: asActivity(runtime, moveTraffic),
    runHook: asActivity(runtime, runHook),
    vetChecks: asActivity(runtime, ({ signal }, { request }: { request: TimedRequest }) =>
      vetChecks(request, runtime.config, signal),
    ),
    measure: asActivity(runtime, (context, task: MeasureTask) => measure(context, task, runtime.config)),
    keepWatch: asActivity(runtime, keepWatch),
    park: asActivity(runtime, park),
    unpark: asActivity(runtime, unpark),
    setCourse: asActivity(runtime, setCourse),
    release: asActivity(runtime, release),
    unlock: asActivity(runtime, unlock),

    readApplyInput: asLocalActivity((input: unknown, inCluster?: boolean) =>
      opening(readApplyInput(input, runtime.keys, inCluster)),
    ),
    ...createApplyActivities(runtime),

    readSchedulerInput: asLocalActivity((input: unknown) => opening(readSchedulerInput(input))),
    checkSchedulerAccess: asActivity(runtime, (context, { namespace }: { namespace: string }) =>
      checker.check(context, { namespace, permissions: { Pod: ['list'] } }),
    ),
    locateScheduler: asActivity(runtime, locateScheduler),
    writeSchedulerConfig: asActivity(runtime, writeSchedulerConfig),
    verifyScheduler: asActivity(runtime, verifyScheduler),
    noteSchedulers: asActivity(runtime, noteSchedulers),
    awaitWeights: asActivity(runtime, awaitWeights),

    readPipelineInput: asLocalActivity((input: unknown, cluster: string) =>
      opening(readPipelineInput(input, cluster, runtime.keys, config)),
    ),
    findOpening: asLocalActivity((window: Window) => nextOpening(window, Date.now())),
    vetRetry: asLocalActivity((type: StageType, input: unknown) => vetRetry(type, input, runtime.keys)),
    planStages: asActivity(runtime, (context, task: PlanTask) => planStages(plannerFor(context), task)),
    awaitChild: asActivity(unguarded, async ({ signal }, child: WorkflowRef) => ({
      result: await temporal().withAbortSignal(signal, () => awaitResult(temporal(), child)),
    })),
    reserve: asActivity(runtime, ({ api }, task: ReserveTask) =>
      reserve({ api, client: temporal(), namespaces: runtime.namespaces }, task),
    ),
    unreserve: asActivity(runtime, ({ api }, task: UnreserveTask) =>
      unreserve({ api, client: temporal(), namespaces: runtime.namespaces }, task),
    ),
    awaitRival: asActivity(runtime, (context, rival: Rival) => awaitRival(context, temporal(), rival)),
    reviewConfig: asActivity(runtime, reviewConfig),
    rememberWorkload: asActivity(runtime, rememberWorkload),
    restoreConfigFor: asActivity(
      runtime,
      fenced((_, task: FencingToken & Restoration, context) => restoreConfigFor(context, task)),
    ),
    prepareUndo: asActivity(runtime, prepareUndo),
    watchSoak: asActivity(runtime, (context, soak: Soak) =>
      keepingLogs(context, { workload: soak.target }, watchSoak(context, soak)),
    ),
    forgetStages: asActivity(runtime, async ({ api }, { refs }: { refs: SnapshotRef[] }) => {
      for (const ref of refs) await deleteSnapshots(api, ref);
      return {};
    }),

    readReleaseInput: asLocalActivity((input: unknown) => opening(readReleaseInput(input, keys))),
    ...createReleaseActivities(runtime, plannerFor),

    ...createNotifyActivities(config),
  } satisfies Record<ActivityName, unknown>;
}

export type Activities = ReturnType<typeof createActivities>;
