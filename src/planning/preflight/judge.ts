// The pre-flight's decisions. `activities/rollout/preflight.ts` reads the cluster for them.
import { type Finding, warning } from '../../model/findings.js';
import { containersOf, type LabelSelector, type PodTemplate, type Workload } from '../../model/kubernetes.js';
import type { Request } from '../../model/request.js';
import type { RolloutStep } from '../../model/steps.js';
import { formatTarget, type Target, WORKLOAD_KINDS } from '../../model/target.js';
import { changedImages } from '../diagnosis/image-ids.js';
import type { WorkloadFacts } from '../facts.js';
import { planRolloutSteps, type StepPlan } from '../rollout-steps.js';
import type { Observation } from '../scaling/observation.js';
import { checkManagers, checkTags } from './advice.js';
import { checkAutoscaledSuccessor } from './autoscaler.js';
import { applyBudgets, type BudgetFloor } from './budget.js';
import { checkImageTriggers } from './image-triggers.js';
import { predict } from './index.js';
import { type Admission, raiseFloor } from './request.js';
import { selects } from './selectors.js';
import type { Situation, Surroundings } from './situation.js';
import { drainTime } from '../routing/settings.js';

/** What a driver proposes, as far as the pre-flight's decisions go. */
export interface Proposed {
  facts: WorkloadFacts;
  observation: Observation;
  /** The workload before and after. */
  live?: Workload;
  wanted: Workload;
  /** With the labels that its controller adds. */
  podTemplate: PodTemplate;
  /** Every workload to lock. */
  targets: Target[];
}

export interface Readings extends Pick<Situation, 'hookPods'> {
  /** The pace before any disruption budget has raised its floor. */
  paced: Admission;
  floors: BudgetFloor[];
  /** Absent if the rollout starts no pod. */
  surroundings: Surroundings | undefined;
  /** The other workloads of its kind. */
  neighbours: (Target & { selector: LabelSelector | undefined })[];
  autoscaler?: string;
  fullStop?: boolean;
  /** Set where a router moves the traffic: it puts the router's moves around the input's steps. */
  route?: (own: RolloutStep[]) => RolloutStep[];
}

export function podsIn({ old, new: fresh }: Observation): Pick<Situation, 'oldPods' | 'newPods'> {
  return { oldPods: old.flatMap(({ pods }) => pods), newPods: fresh?.pods ?? [] };
}

/** Tags that may have moved. This holds for a request that changes nothing, too. */
export function checkImages(request: Request, { facts, observation, live }: Proposed): Finding[] {
  const floating = containersOf(request.manifest ? facts.template : {})
    .map(({ image = '' }) => image)
    .filter((image) => /(^|\/)[^/:]+$|:latest$/.test(image));
  const asked = [request.image ?? [], Object.values(request.images ?? {}), floating].flat();
  const { oldPods, newPods } = podsIn(observation);
  return [...checkTags(asked, live?.spec.template, !facts.newVersion), ...changedImages([...oldPods, ...newPods])];
}

/** Settles the rollout's bounds and steps, and predicts what would stop it. */
export function judgeRollout(
  request: Request,
  proposed: Proposed,
  { paced, floors, surroundings, neighbours, hookPods, autoscaler, fullStop, route }: Readings,
): { admission: Admission; stepPlan: StepPlan; findings: Finding[] } {
  const { facts, observation, live, wanted } = proposed;
  const budget = applyBudgets(floors, paced.pace, paced.plan.bounds, facts.inPlace);
  const admission = raiseFloor(paced, budget.floor);
  const stepPlan = planRolloutSteps(request, facts, admission.plan, route);
  // Side by side, no old pod makes room for a new one.
  const isSideBySide = stepPlan.stages.some((step) => step.kind === 'pods' && 'beside' in step.halt);
  const { bounds } = admission.plan;
  const sideBySide = { ...admission.plan, bounds: { ...bounds, keepOld: bounds.replicas }, steps: [] };
  const situation = surroundings && {
    ...without(request.provided ?? [], surroundings),
    ...admission,
    ...podsIn(observation),
    plan: isSideBySide && facts.replacesPods ? sideBySide : admission.plan,
    drains: drainTime(request) > 0,
    hookPods,
    createsController:
      facts.growsItself && !observation.new ? WORKLOAD_KINDS[request.target.kind].controllerKind : undefined,
    inPlace: facts.inPlace,
  };
  const findings = [
    // A full stop has a warning of its own, and rolling is no remedy for it.
    ...admission.findings.filter(({ code }) => code !== 'Downtime' || !fullStop),
    ...budget.findings,
    ...stepPlan.findings,
    ...(situation ? predict(situation) : []),
    ...(facts.replacesPods ? checkAutoscaledSuccessor(autoscaler, request.target, proposed.targets) : []),
    ...checkManagers(live, request.isChart),
    ...checkImageTriggers(live, wanted),
    ...checkOverlap(neighbours, proposed.podTemplate),
  ];
  return { admission, stepPlan, findings };
}

/** An object that will exist in time is not looked for. */
function without(provided: string[], { configuration, claims, ...rest }: Surroundings): Surroundings {
  return {
    ...rest,
    configuration: new Map([...configuration].filter(([name]) => !provided.includes(name))),
    claims: new Map([...claims].filter(([name]) => !provided.includes(`PersistentVolumeClaim/${name}`))),
  };
}

/** Kubernetes counts by owner, but Services, autoscalers and `kubectl logs` go by label. */
function checkOverlap(neighbours: Readings['neighbours'], { metadata }: PodTemplate): Finding[] {
  const rival = neighbours.find(({ selector }) => selects(selector, metadata?.labels));
  if (!rival) return [];
  const message = `The selector of ${formatTarget(rival)} also matches the new pods.`;
  return [warning('SelectorConflict', message, 'Give each workload a label of its own.')];
}
