import { type Finding, invalidInput, problem, warning } from '../../model/findings.js';
import type { Hooks } from '../../model/hooks.js';
import { containersOf, type PodTemplate } from '../../model/kubernetes.js';
import type { Pace, Plan, Timing } from '../../model/plan.js';
import type { Request } from '../../model/request.js';
import { count } from '../../model/wording.js';
import type { WorkloadFacts } from '../facts.js';
import { chooseHooks } from '../hooks.js';
import { settleInPlace } from '../in-place/settings.js';
import { fencepostsOf, resolveBounds, surgeOf } from '../scaling/bounds.js';
import { choosePace, given, isZero, type PaceSettings } from '../scaling/pace.js';
import { planSteps } from '../scaling/steps.js';
import { defaultVerifyFor } from '../scaling/verification.js';
import { checkRoomToDrain, settleRouting } from '../routing/settings.js';

export interface Admission {
  pace: Pace;
  plan: Plan;
  timing: Timing;
  hooks: Hooks;
  findings: Finding[];
}

/** A rollback runs within one history, at up to 20 events a step, and Temporal ends a workflow at 51,200. */
const MOST_STEPS = 1200;
const DEFAULT_SETTLE_MS = 10_000;
const DEFAULT_DEADLINE_MS = 600_000;
const ALL_AT_ONCE: Readonly<Pace> = {
  style: 'rolling',
  maxSurge: 0,
  maxUnavailable: '100%',
  minimumReplicas: 0,
  wholeSteps: false,
};

type Settings = PaceSettings &
  Pick<Request, 'settle' | 'verifyFor' | 'progressDeadline' | 'hooks' | 'traffic' | 'drain'> & { isUndo?: boolean };

/** Decides how a rollout will move, or throws the `Problem` that refuses it. */
export function admit(settings: Settings, facts: WorkloadFacts): Admission {
  const timing = chooseTiming(settings, facts);
  const inPlace = settleInPlace(settleRouting(settings, facts), facts);
  const paced = chooseSteps(inPlace.settings, facts, timing);
  paced.findings.push(...inPlace.findings);
  checkRoomToDrain(settings, facts, paced.plan.bounds);
  const { hooks, findings } = chooseHooks(settings.hooks, facts, paced.plan.bounds);
  return { ...paced, timing, hooks, findings: [...paced.findings, ...findings, ...remarkOnTemplate(facts.template)] };
}

/** The same rollout under a higher floor, such as a disruption budget's. */
export function raiseFloor(admission: Admission, floor: number): Admission {
  const { start, bounds } = admission.plan;
  if (floor <= bounds.minAvailable) return admission;
  const pace = { ...admission.pace, minimumReplicas: floor };
  const findings = admission.findings.filter(({ code }) => code !== 'Downtime');
  return { ...admission, pace, plan: planSteps(start, resolveBounds(pace, bounds, surgeOf(bounds))), findings };
}

function chooseSteps(
  settings: Settings,
  facts: WorkloadFacts,
  timing: Timing,
): Pick<Admission, 'pace' | 'plan' | 'findings'> {
  const total = facts.size.replicas + facts.size.keepOld;
  checkMinimum(settings.minimumReplicas ?? 0, facts.ready, total);

  if (!facts.replacesPods) {
    const unused = given(settings, 'strategy', 'maxSurge', 'maxUnavailable', 'updatePercent', 'rollDelay');
    const message = `No pod is replaced, so ${unused.join(' and ')} will have no effect.`;
    const findings = unused.length > 0 ? [warning('SettingOverridden', message)] : [];
    return {
      pace: ALL_AT_ONCE,
      plan: planSteps(facts.start, resolveBounds(ALL_AT_ONCE, facts.size)),
      findings,
    };
  }

  const { pace, findings } = choosePace(
    { ...settings, rollDelay: timing.rollDelayMs > 0 ? timing.rollDelayMs : settings.rollDelay },
    facts.strategy,
  );
  const plan = planSteps(facts.start, resolveBounds(pace, facts.size, surgeThatLeavesRoom(pace, facts, total)));
  if (plan.steps.length > MOST_STEPS) {
    throw invalidInput(
      `These bounds would take ${plan.steps.length} steps, and the limit is ${MOST_STEPS}.`,
      'Raise maxSurge or maxUnavailable.',
    );
  }
  return { pace, plan, findings: [...findings, ...remarkOnBounds(pace, plan, facts)] };
}

function chooseTiming(settings: Settings, facts: WorkloadFacts): Timing {
  const probed = containersOf(facts.template).some((container) => container.readinessProbe);
  const unguarded = !probed && facts.minReadySeconds === 0;
  // An undo, like a rollback, returns to a version that has shown that it runs.
  const untried = facts.newVersion && !settings.isUndo;
  return {
    verifyForMs: settings.verifyFor ?? (untried ? defaultVerifyFor(facts.template) : 0),
    rollDelayMs: settings.rollDelay ?? facts.rollDelayMs ?? 0,
    settleMs: settings.settle ?? (unguarded ? DEFAULT_SETTLE_MS : 0),
    progressDeadlineMs:
      settings.progressDeadline ??
      (facts.progressDeadlineSeconds === undefined ? DEFAULT_DEADLINE_MS : facts.progressDeadlineSeconds * 1000),
  };
}

function checkMinimum(minimum: number, ready: number, total: number): void {
  if (minimum > ready) {
    throw problem(
      'MinimumUnreachable',
      `minimumReplicas is ${minimum}, but only ${count(ready, 'pod')} ${ready === 1 ? 'is' : 'are'} ready now.`,
      `Lower minimumReplicas to ${Math.max(0, ready - 1)}, or wait until more pods are ready.`,
    );
  }
  if (minimum > total) {
    throw problem(
      'MinimumUnreachable',
      `minimumReplicas is ${minimum}, but the rollout ends with ${count(total, 'pod')}.`,
      `Lower minimumReplicas to ${Math.max(0, total - 1)}, or raise replicas to ${minimum}.`,
    );
  }
}

function surgeThatLeavesRoom(pace: Pace, { sizeNow, ready }: WorkloadFacts, total: number): number {
  const { surge } = fencepostsOf(pace, total);
  const minimum = pace.minimumReplicas;
  if (surge > 0 || minimum === 0) return surge;
  if (minimum === ready && total <= sizeNow) {
    throw problem(
      'MinimumUnreachable',
      `minimumReplicas is ${minimum} and ${count(ready, 'pod')} ${ready === 1 ? 'is' : 'are'} ready, with no surge, so no pod may stop and none may start.`,
      `Lower minimumReplicas to ${minimum - 1}, or allow a surge with maxSurge 1.`,
    );
  }
  // Shrinking to exactly the minimum: one of the pods that are there anyway gives the room.
  return minimum === total ? 1 : 0;
}

function remarkOnBounds(pace: Pace, { bounds }: Plan, { ready, inPlace }: WorkloadFacts): Finding[] {
  const findings: Finding[] = [];
  const total = bounds.replicas + bounds.keepOld;
  const { surge, unavailable } = fencepostsOf(pace, total);
  if (pace.style === 'batches' && unavailable > total - bounds.minAvailable) {
    const batch = count(bounds.maxTotal - bounds.minAvailable, 'pod');
    const message = `minimumReplicas ${pace.minimumReplicas} cuts the batches of updatePercent ${pace.updatePercent} from ${unavailable} to ${batch}.`;
    findings.push(warning('SettingOverridden', message));
  }
  if (pace.style === 'rolling' && total > 0 && surge === 0 && roundsToZero(pace.maxUnavailable, total)) {
    const message = `maxSurge ${pace.maxSurge} and maxUnavailable ${pace.maxUnavailable} of ${total} both come to 0, so 1 pod may be unavailable, as in Kubernetes.`;
    findings.push(warning('SettingOverridden', message, inPlace ? '' : 'Give maxSurge 1 to keep every pod ready.'));
  }
  if (bounds.minAvailable === 0 && bounds.keepOld === 0 && total > 0 && ready > 0) {
    const message = `These settings guarantee 0 of ${count(total, 'pod')} ready, so expect downtime.`;
    const cure = inPlace
      ? `have more pods than maxUnavailable${inPlace.perNode ? ', or use maxSurge 1 in its place' : ''}`
      : 'use strategy rolling with maxSurge 1 and maxUnavailable 0';
    findings.push(warning('Downtime', message, `To avoid it, ${cure}.`));
  }
  return findings;
}

function roundsToZero(amount: number | string, total: number): boolean {
  return isZero(amount) || (typeof amount === 'string' && Number.parseInt(amount, 10) * total < 100);
}

const DEAD_ANNOTATION =
  /^(scheduler\.alpha\.kubernetes\.io\/(affinity|tolerations)|pod\.(alpha|beta)\.kubernetes\.io\/init-containers)$/;

export function remarkOnTemplate({ metadata }: PodTemplate): Finding[] {
  return Object.keys(metadata?.annotations ?? {})
    .filter((key) => DEAD_ANNOTATION.test(key))
    .map((key) =>
      warning(
        'DeadAnnotation',
        `The pod template's annotation ${key} does nothing on this version of Kubernetes.`,
        'Export the workload and pass it to start -f, which makes a field of it. That turns the rule on.',
      ),
    );
}
