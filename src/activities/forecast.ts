import type { KubeApi } from '../kubernetes/api.js';
import { versionOf } from '../kubernetes/drivers/common.js';
import type { Proposal, TimedRequest } from '../kubernetes/drivers/driver.js';
import { driverFor } from '../kubernetes/drivers/index.js';
import { budgetLock, findLock, type LockRecord, type Resolution } from '../kubernetes/lock.js';
import { asLabelSelector, liveSource, type Owner, type Source } from '../kubernetes/source.js';
import { Scout } from '../kubernetes/surroundings.js';
import { summariseChange } from '../manifests/difference.js';
import { hookPod, jobPod } from '../manifests/hook-pod.js';
import { error, type Finding, type FindingCode, Problem, warning } from '../model/findings.js';
import { HOOK_PHASES } from '../model/hooks.js';
import { containersOf, type Pod } from '../model/kubernetes.js';
import type { ChangeSummary } from '../model/plan.js';
import { checksOf } from '../model/steps.js';
import { formatTarget, type Target } from '../model/target.js';
import { type Admission, admit, raiseFloor, remarkOnTemplate } from '../planning/admission.js';
import { changedImages } from '../planning/image-ids.js';
import { checkManagers, checkTags } from '../planning/preflight/advice.js';
import { applyBudgets, type BudgetFloor, budgetFloors } from '../planning/preflight/budget.js';
import { predict } from '../planning/preflight/index.js';
import { selects } from '../planning/preflight/selectors.js';
import { isActive } from '../planning/readiness.js';
import { planStages, type Staging } from '../planning/stages.js';
import { denialIn } from './denial.js';
import { checkHooks } from './hooks.js';
import { resolveRequest, withResolution } from './resolve-request.js';
import { foreseePins } from './traffic.js';

/** All that is known about a rollout before it starts. `plan`, `dryRun` and every rollout begin with one. */
export interface Forecast {
  proposal: Proposal<unknown>;
  resolution: Resolution;
  admission: Admission;
  staging: Staging;
  change: ChangeSummary;
  /** The digest of the template that a pipeline's undo takes back. */
  undoes?: string;
  /** Disruption budgets that also cover other workloads. Two rollouts must not spend the same slack. */
  sharedBudgets: string[];
  findings: Finding[];
}

/** Errors that `force` can go past although a driver finds them, and which therefore must not end the forecast. */
const FORCEABLE: FindingCode[] = ['FieldDropped', 'Paused', 'SelectorConflict'];

/** Changes nothing. Throws a `Problem` only where not even a plan can be made. */
export async function forecast(
  api: KubeApi,
  asked: TimedRequest,
  lock?: LockRecord,
  askedAt?: number,
): Promise<Forecast> {
  const scout = new Scout(api, asked.namespace, askedAt);
  const { resolution, findings } = await resolveRequest(api, scout, asked, lock);
  const request = await withResolution(api, asked, resolution);
  const proposal = await proposeDespite(api, scout, request, lock, findings);
  const { survey, observation, live, wanted } = proposal;
  const oldPods = observation.old.flatMap(({ pods }) => pods);
  const newPods = observation.new?.pods ?? [];
  const change = summariseChange(live, wanted);

  const askedImages = [
    request.image ?? [],
    Object.values(request.images ?? {}),
    containersOf(request.manifest ? survey.template : {})
      .map(({ image = '' }) => image)
      .filter((image) => /(^|\/)[^/:]+$|:latest$/.test(image)),
  ].flat();
  findings.push(...proposal.findings, ...checkTags(askedImages, live?.spec.template, !survey.newVersion));
  findings.push(...changedImages([...oldPods, ...newPods]));
  if (proposal.unchanged && !lock) {
    const admission = admit({}, survey);
    return {
      proposal,
      resolution,
      admission,
      staging: planStages({}, survey, admission.plan),
      change,
      sharedBudgets: [],
      findings: [...findings, ...remarkOnTemplate(survey.template)],
    };
  }

  const paced = admit(request, survey);
  const hookPods = Object.fromEntries(
    HOOK_PHASES.flatMap((phase) => {
      const hook = paced.hooks[phase];
      return hook ? [[phase, hookPod(phase, hook, survey.template, proposal.hookSetting, request.namespace)]] : [];
    }),
  );
  const jobPods = checksOf(request).flatMap(({ name: check, job }) =>
    job ? jobPod({ check, mark: 'trial' }, job, survey.template, proposal.hookSetting, request.namespace) : [],
  );
  const startsPods = survey.size.replicas > newPods.filter(isActive).length;
  const [floors, surroundings, overlaps] = await Promise.all([
    survey.replacesPods ? floorsOf(scout, [...oldPods, ...newPods], paced) : [],
    startsPods ? scout.surroundings(proposal.podTemplate, oldPods) : undefined,
    checkOverlap(scout, request.target, proposal),
    checkHooks(api, request.namespace, [...Object.values(hookPods), ...jobPods]).catch((thrown: unknown) => {
      if (!request.dryRun || !denialIn(thrown)) throw thrown;
      scout.noteUnchecked('create pods, as a dry run', 'admission');
    }),
  ]);
  // The upgrade writes it before any pod needs it.
  surroundings?.configuration.delete(`ConfigMap/${request.containerEdit?.configMap ?? ''}`);
  for (const name of request.provided ?? []) {
    surroundings?.configuration.delete(name);
    surroundings?.claims.delete(name.replace('PersistentVolumeClaim/', ''));
  }
  const budget = applyBudgets(floors, paced.pace, paced.plan.bounds, !survey.inPlace);
  const admission = raiseFloor(paced, budget.floor);
  const staging = planStages(request, survey, admission.plan);
  if (request.blueGreen && survey.replacesPods)
    resolution.pins ??= await foreseePins(api, request, request.blueGreen, proposal);
  // Side by side, no old pod makes room for a new one.
  const { bounds } = admission.plan;
  const plan = resolution.pins
    ? { ...admission.plan, bounds: { ...bounds, keepOld: bounds.replicas }, steps: [] }
    : admission.plan;
  const createsController = survey.growsItself && !observation.new ? 'ReplicaSet' : undefined;
  findings.push(
    // A full stop has a warning of its own, and rolling is no remedy for it.
    ...admission.findings.filter(({ code }) => code !== 'Downtime' || !resolution.fullStop),
    ...budget.findings,
    ...staging.findings,
    ...(surroundings
      ? predict({
          ...surroundings,
          ...admission,
          plan,
          oldPods,
          newPods,
          hookPods,
          createsController,
          inPlace: survey.inPlace,
        })
      : []),
    ...checkAutoscaler(resolution, request.target, proposal),
    ...checkManagers(live),
    ...overlaps,
    ...scout.findings(),
  );
  return {
    proposal,
    resolution,
    admission,
    staging,
    change,
    undoes: request.errand?.undo && live ? versionOf(live) : undefined,
    sharedBudgets: await sharedAmong(liveSource(api, request.namespace), floors),
    findings,
  };
}

/** First strictly, to learn what is wrong, and then as `force` would, to learn the rest. */
async function proposeDespite(
  api: KubeApi,
  scout: Scout,
  request: TimedRequest,
  lock: LockRecord | undefined,
  findings: Finding[],
): Promise<Proposal<unknown>> {
  const driver = driverFor(request.target);
  try {
    return await driver.propose(api, { ...request, force: false }, lock);
  } catch (thrown) {
    if (request.dryRun && denialIn(thrown))
      scout.noteUnchecked(`write ${formatTarget(request.target)}, as a dry run`, 'fields that would be dropped');
    else if (thrown instanceof Problem && thrown.findings.every(({ code }) => FORCEABLE.includes(code)))
      findings.push(...thrown.findings);
    else throw thrown;
    return driver.propose(api, { ...request, force: true }, lock).catch((again: unknown) => {
      throw thrown instanceof Problem ? thrown : again;
    });
  }
}

async function floorsOf(
  scout: Scout,
  own: Pod[],
  { plan: { bounds } }: Admission,
): Promise<ReturnType<typeof budgetFloors>> {
  const budgets = await scout.budgets();
  return budgets?.length
    ? budgetFloors(budgets, (await scout.namespacePods()) ?? [], own, bounds.replicas + bounds.keepOld)
    : [];
}

/** A workload that is between an old pod and its replacement shows only in the lock that it holds. */
async function sharedAmong(source: Source, floors: BudgetFloor[]): Promise<string[]> {
  const names: string[] = [];
  for (const { name, shared } of floors) if (shared || (await findLock(source, budgetLock(name)))) names.push(name);
  return names;
}

function checkAutoscaler(
  { autoscaler }: Resolution,
  target: Target,
  { targets, survey }: Proposal<unknown>,
): Finding[] {
  const successorIsOutside = survey.replacesPods && targets.every(({ kind }) => kind.startsWith('Replica'));
  if (!autoscaler || !successorIsOutside) return [];
  const message = `HorizontalPodAutoscaler ${autoscaler} scales ${formatTarget(target)}. It would fight the scale-down, and would not follow to the new controller.`;
  return [error('OtherWriter', message, 'Delete it for the rollout, and create it again for the new controller.')];
}

/** Kubernetes counts by owner, but Services, autoscalers and `kubectl logs` go by label. */
async function checkOverlap(
  scout: Scout,
  target: Target,
  { podTemplate, survey }: Proposal<unknown>,
): Promise<Finding[]> {
  if (!survey.growsItself || !survey.newVersion) return [];
  const others = await scout.listHere<Owner>('selectors', target.kind);
  const rival = others?.find(
    (other) => other.metadata.name !== target.name && selects(asLabelSelector(other), podTemplate.metadata?.labels),
  );
  if (!rival) return [];
  const message = `The selector of ${formatTarget({ kind: rival.kind, name: rival.metadata.name })} also matches the new pods.`;
  return [warning('SelectorConflict', message, 'Give each workload a label of its own.')];
}
