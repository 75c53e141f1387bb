import type { KubeApi } from '../../kubernetes/api.js';
import { versionOf } from '../../workloads/common.js';
import type { Proposal, TimedRequest } from '../../workloads/driver.js';
import { driverFor } from '../../workloads/index.js';
import { budgetLock, findLock, type LockRecord, type Resolution } from '../../lock/lease.js';
import { asLabelSelector, liveSource, type Owner, type Source } from '../../kubernetes/source.js';
import { PreflightReader } from './preflight-reader.js';
import { summariseChange } from '../../manifests/difference.js';
import { hookPod, jobPod, settingFor } from '../../manifests/hook-pod.js';
import { error, type Finding, type FindingCode, Problem, warning } from '../../model/findings.js';
import { HOOK_PHASES } from '../../model/hooks.js';
import { containersOf, type Pod } from '../../model/kubernetes.js';
import type { ChangeSummary } from '../../model/plan.js';
import { checksOf } from '../../model/steps.js';
import { formatTarget, type Target } from '../../model/target.js';
import { type Admission, admit, raiseFloor, remarkOnTemplate } from '../../planning/preflight/request.js';
import { changedImages } from '../../planning/diagnosis/image-ids.js';
import { checkManagers, checkTags } from '../../planning/preflight/advice.js';
import { applyBudgets, type BudgetFloor, budgetFloors } from '../../planning/preflight/budget.js';
import { checkImageTriggers } from '../../planning/preflight/image-triggers.js';
import { predict } from '../../planning/preflight/index.js';
import { selects } from '../../planning/preflight/selectors.js';
import { isActive } from '../../planning/scaling/readiness.js';
import { planStages, type Staging } from '../../planning/rollout-steps.js';
import { denialIn } from '../shared/denial.js';
import { checkHooks } from './hooks.js';
import { resolveRequest, withResolution } from './resolve-request.js';
import { preflightPins } from '../../traffic/service-selector/index.js';

/** All that is known about a rollout before it starts. `plan`, `dryRun` and every rollout begin with one. */
export interface Preflight {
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

/** Errors that `force` can go past although a driver finds them, and which therefore must not end the pre-flight. */
const FORCEABLE: FindingCode[] = ['FieldDropped', 'Paused', 'SelectorConflict'];

/** Changes nothing. Throws a `Problem` only where not even a plan can be made. */
export async function runPreflight(
  api: KubeApi,
  asked: TimedRequest,
  lock?: LockRecord,
  askedAt?: number,
): Promise<Preflight> {
  const reader = new PreflightReader(api, asked.namespace, askedAt);
  const { resolution, findings } = await resolveRequest(api, reader, asked, lock);
  const request = await withResolution(api, asked, resolution);
  const proposal = await proposeDespite(api, reader, request, lock, findings);
  const { facts, observation, live, wanted } = proposal;
  const oldPods = observation.old.flatMap(({ pods }) => pods);
  const newPods = observation.new?.pods ?? [];
  const change = summariseChange(live, wanted);

  const askedImages = [
    request.image ?? [],
    Object.values(request.images ?? {}),
    containersOf(request.manifest ? facts.template : {})
      .map(({ image = '' }) => image)
      .filter((image) => /(^|\/)[^/:]+$|:latest$/.test(image)),
  ].flat();
  findings.push(...proposal.findings, ...checkTags(askedImages, live?.spec.template, !facts.newVersion));
  findings.push(...changedImages([...oldPods, ...newPods]));
  if (proposal.unchanged && !lock) {
    const admission = admit({}, facts);
    return {
      proposal,
      resolution,
      admission,
      staging: planStages({}, facts, admission.plan),
      change,
      sharedBudgets: [],
      findings: [...findings, ...remarkOnTemplate(facts.template)],
    };
  }

  const paced = admit(request, facts);
  const hookPods = Object.fromEntries(
    HOOK_PHASES.flatMap((phase) => {
      const hook = paced.hooks[phase];
      const setting = settingFor(proposal.hookSetting, request.hooks?.[phase]);
      return hook ? [[phase, hookPod(phase, hook, facts.template, setting, request.namespace)]] : [];
    }),
  );
  const jobPods = checksOf(request).flatMap(({ name: check, job }) =>
    job ? jobPod({ check, mark: 'trial' }, job, facts.template, proposal.hookSetting, request.namespace) : [],
  );
  const startsPods = facts.size.replicas > newPods.filter(isActive).length;
  const [floors, surroundings, overlaps] = await Promise.all([
    facts.replacesPods ? floorsOf(reader, [...oldPods, ...newPods], paced) : [],
    startsPods ? reader.surroundings(proposal.podTemplate, oldPods) : undefined,
    checkOverlap(reader, request.target, proposal),
    checkHooks(api, request.namespace, [...Object.values(hookPods), ...jobPods], proposal).catch((thrown: unknown) => {
      if (!request.dryRun || !denialIn(thrown)) throw thrown;
      reader.noteUnchecked('create pods, as a dry run', 'admission');
    }),
  ]);
  // The upgrade writes it before any pod needs it.
  surroundings?.configuration.delete(`ConfigMap/${request.containerEdit?.configMap ?? ''}`);
  for (const name of request.provided ?? []) {
    surroundings?.configuration.delete(name);
    surroundings?.claims.delete(name.replace('PersistentVolumeClaim/', ''));
  }
  const budget = applyBudgets(floors, paced.pace, paced.plan.bounds, !facts.inPlace);
  const admission = raiseFloor(paced, budget.floor);
  const staging = planStages(request, facts, admission.plan);
  if (request.blueGreen && facts.replacesPods)
    resolution.pins ??= await preflightPins(api, request, request.blueGreen, proposal);
  // Side by side, no old pod makes room for a new one.
  const { bounds } = admission.plan;
  const plan = resolution.pins
    ? { ...admission.plan, bounds: { ...bounds, keepOld: bounds.replicas }, steps: [] }
    : admission.plan;
  const createsController = facts.growsItself && !observation.new ? 'ReplicaSet' : undefined;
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
          inPlace: facts.inPlace,
        })
      : []),
    ...checkAutoscaler(resolution, request.target, proposal),
    ...checkManagers(live),
    ...checkImageTriggers(live, wanted),
    ...overlaps,
    ...reader.findings(),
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
  reader: PreflightReader,
  request: TimedRequest,
  lock: LockRecord | undefined,
  findings: Finding[],
): Promise<Proposal<unknown>> {
  const driver = driverFor(request.target);
  try {
    return await driver.propose(api, { ...request, force: false }, lock);
  } catch (thrown) {
    if (request.dryRun && denialIn(thrown))
      reader.noteUnchecked(`write ${formatTarget(request.target)}, as a dry run`, 'fields that would be dropped');
    else if (thrown instanceof Problem && thrown.findings.every(({ code }) => FORCEABLE.includes(code)))
      findings.push(...thrown.findings);
    else throw thrown;
    return driver.propose(api, { ...request, force: true }, lock).catch((again: unknown) => {
      throw thrown instanceof Problem ? thrown : again;
    });
  }
}

async function floorsOf(
  reader: PreflightReader,
  own: Pod[],
  { plan: { bounds } }: Admission,
): Promise<ReturnType<typeof budgetFloors>> {
  const budgets = await reader.budgets();
  return budgets?.length
    ? budgetFloors(budgets, (await reader.namespacePods()) ?? [], own, bounds.replicas + bounds.keepOld)
    : [];
}

/** A workload that is between an old pod and its replacement shows only in the lock that it holds. */
async function sharedAmong(source: Source, floors: BudgetFloor[]): Promise<string[]> {
  const names: string[] = [];
  for (const { name, shared } of floors) if (shared || (await findLock(source, budgetLock(name)))) names.push(name);
  return names;
}

function checkAutoscaler({ autoscaler }: Resolution, target: Target, { targets, facts }: Proposal<unknown>): Finding[] {
  const successorIsOutside = facts.replacesPods && targets.every(({ kind }) => kind.startsWith('Replica'));
  if (!autoscaler || !successorIsOutside) return [];
  const message = `HorizontalPodAutoscaler ${autoscaler} scales ${formatTarget(target)}. It would fight the scale-down, and would not follow to the new controller.`;
  return [error('OtherWriter', message, 'Delete it for the rollout, and create it again for the new controller.')];
}

/** Kubernetes counts by owner, but Services, autoscalers and `kubectl logs` go by label. */
async function checkOverlap(
  reader: PreflightReader,
  target: Target,
  { podTemplate, facts }: Proposal<unknown>,
): Promise<Finding[]> {
  if (!facts.growsItself || !facts.newVersion) return [];
  const others = await reader.listHere<Owner>('selectors', target.kind);
  const rival = others?.find(
    (other) => other.metadata.name !== target.name && selects(asLabelSelector(other), podTemplate.metadata?.labels),
  );
  if (!rival) return [];
  const message = `The selector of ${formatTarget({ kind: rival.kind, name: rival.metadata.name })} also matches the new pods.`;
  return [warning('SelectorConflict', message, 'Give each workload a label of its own.')];
}
