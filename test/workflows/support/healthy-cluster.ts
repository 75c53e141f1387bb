import { formatTarget } from '../../../src/model/target.js';
import { planRolloutSteps } from '../../../src/planning/rollout-steps.js';
import { boundsUpTo, sizeAt } from '../../../src/planning/scaling/halts.js';
import { planSteps } from '../../../src/planning/scaling/steps.js';
import { routerFor } from '../../../src/traffic/index.js';
import type { Answer } from './script.js';

const NAMES = { old: 'web-1', new: 'web-2' };
const NO_CHANGE = { images: [], fields: [] };

const boundsOf = (replicas: number) => ({
  replicas,
  keepOld: 0,
  minAvailable: replicas,
  maxTotal: replicas + 1,
  wholeSteps: false,
  oldGoneFirst: false,
});

/** A workload with a surge of one, whose pods all turn ready. It has two pods unless the input gives `replicas`. */
export class Workload {
  replicas: number;
  pods: { old: number; new: number };

  constructor(replicas = 2) {
    this.replicas = replicas;
    this.pods = { old: replicas, new: 0 };
  }

  plan(halt?) {
    const bounds = boundsOf(this.replicas);
    return planSteps(this.pods, halt ? boundsUpTo(bounds, sizeAt(halt, bounds)) : bounds);
  }

  planBack() {
    return planSteps({ old: this.pods.new, new: this.pods.old }, boundsOf(this.replicas));
  }
}

export const measured = (verdict: string) => ({ measurement: { verdict, value: null, message: `It was ${verdict}.` } });

const done = () => ({});
const noFindings = () => ({ findings: [] });

const CONTENT = { id: '0123456789ab', parts: 1, digest: 'scripted' };
const SOURCE = { name: 'shop', namespace: 'default', content: CONTENT };
const hookPart = (label: string) => ({ source: SOURCE, steps: [{ action: 'hook', object: 0, label }] });

/** The second revision of a release: its objects, and then the workload `web`, with these settings. */
export function releasePlan(settings = {}) {
  const stage = { placements: [{ cluster: 'default', wave: 1 }], soakMs: 0, irreversible: false };
  const parts = [{ steps: [{ action: 'write', objects: [0] }] }, { workload: { object: 1, restart: false } }];
  return {
    findings: [],
    report: { revision: 2, previous: 1, pruned: [] },
    change: { images: [], fields: ['update configmap/settings'] },
    objects: [],
    cluster: 'default',
    scopes: [],
    stages: [
      { ...stage, name: 'objects', index: 0, type: 'apply', needs: [], part: { source: SOURCE, ...parts[0] } },
      { ...stage, name: 'web', index: 1, type: 'rollout', needs: ['objects'], part: { source: SOURCE, ...parts[1] } },
    ],
    inputs: [{ apply: { manifests: [] } }, { rollout: { target: 'deployment/web', replicas: 1, ...settings } }],
    revision: { source: SOURCE, number: 2 },
    fallback: SOURCE,
  };
}

/** Never answers, as a watch does while nothing happens. */
const watch = () => new Promise<never>(() => undefined);

/** What each activity answers when nothing is wrong. `workloads` is by workflow id. */
export function healthyCluster(workloads: Map<string, Workload>): Record<string, Answer> {
  return {
    announceGate: done,
    checkCluster: done,
    vetChecks: noFindings,
    plan: () => ({ report: { steps: new Workload().plan().steps }, findings: [] }),
    takeLock({ task: { request }, workflowId }) {
      const workload = new Workload(request.replicas);
      workloads.set(workflowId, workload);
      const plan = workload.plan();
      return {
        kind: 'taken',
        lock: { namespace: request.namespace, target: request.target, id: workflowId, epoch: 1 },
        plan,
        change: NO_CHANGE,
        targets: [formatTarget(request.target)],
        canRollBack: true,
        rollDelayMs: request.rollDelay ?? 0,
        verifyForMs: request.verifyFor ?? 0,
        stages: planRolloutSteps(
          request,
          { replacesPods: true },
          plan,
          (own) => routerFor(request)?.steps(request, own, true) ?? own,
        ).stages,
        hooks: request.hooks ?? {},
        scheduler: request.scheduler && { from: '1.22', to: request.scheduler.to, configMap: 'scheduler-2' },
        findings: [],
      };
    },
    awaitOwner: watch,
    begin: () => ({ names: NAMES }),
    planLeg: ({ task, workflowId }) => ({ plan: workloads.get(workflowId)!.plan(task.halt), names: NAMES }),
    advance({ task: { direction, goal }, workflowId }) {
      const isForward = direction === 'forward';
      if (goal.step) {
        const { old, new: fresh } = goal.step;
        workloads.get(workflowId)!.pods = isForward ? { old, new: fresh } : { old: fresh, new: old };
      }
      return { names: isForward ? NAMES : { old: NAMES.new, new: NAMES.old }, findings: [] };
    },
    moveTraffic: () => ({ moved: true }),
    runHook: done,
    measure: () => measured('passed'),
    keepWatch: watch,
    park: done,
    unpark: done,
    setCourse: ({ workflowId }) => ({
      plan: workloads.get(workflowId)!.planBack(),
      names: { old: NAMES.new, new: NAMES.old },
    }),
    release: noFindings,
    unlock: done,

    checkApply: ({ task }) => ({ findings: [], changing: [...task.stage.objects.keys()], change: NO_CHANGE }),
    applyObject: () => ({ slots: 1 }),
    runJob: () => ({ slots: 1 }),
    settleJob: done,
    undoApply: () => ({ findings: [], declined: false, objects: ['ConfigMap first'] }),
    forgetApply: done,

    checkSchedulerAccess: done,
    locateScheduler: () => ({ target: { kind: 'Deployment', name: 'scheduler' } }),
    writeSchedulerConfig: done,
    verifyScheduler: ({ task }) => ({ findings: [], message: `a canary pod was placed going ${task.direction}.` }),
    noteSchedulers: () => ({ baseline: { images: ['kube-scheduler:v1.22.0'] }, findings: [] }),
    awaitWeights: () => ({ findings: [], message: 'Every replica runs the weights.' }),

    planStages: ({ task }) => ({
      plans: task.stages
        .filter(({ input }) => input)
        .map(({ name, input }) => ({ name, message: '', namespace: 'default', target: input.target, findings: [] })),
      scopes: [],
    }),
    reserve: () => ({ rivals: [], findings: [] }),
    unreserve: done,
    awaitRival: watch,
    reviewConfig: () => ({ restored: [], unfit: [] }),
    rememberWorkload: done,
    restoreConfigFor: noFindings,
    prepareUndo: () => ({ target: 'deployment/web', findings: [] }),
    watchSoak: done,
    forgetStages: done,

    storeManifests: () => ({ stored: CONTENT }),
    planRelease: () => releasePlan(),
    openRevision: () => ({ opened: true }),
    applyStep: () => ({ slots: 1, changed: ['configmap/settings'] }),
    tidySteps: noFindings,
    findRollbackHooks: () => ({ pre: hookPart('down'), post: hookPart('notify') }),
    prune: () => ({ pruned: [], deferred: [], findings: [] }),
    closeRevision: noFindings,
    discardContent: done,
  };
}
