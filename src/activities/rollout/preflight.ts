import type { KubeApi } from '../../kubernetes/api.js';
import { asLabelSelector, liveSource, type Owner, type Source } from '../../kubernetes/source.js';
import { budgetLock, findLock, type LockRecord, type Resolution } from '../../lock/lease.js';
import { summariseChange } from '../../manifests/difference.js';
import { hookPod, jobPod, settingFor } from '../../manifests/hook-pod.js';
import { type Finding, type FindingCode, findingsOf, isError, Problem, warning } from '../../model/findings.js';
import { HOOK_PHASES } from '../../model/hooks.js';
import type { Pod } from '../../model/kubernetes.js';
import type { ChangeSummary } from '../../model/plan.js';
import { checksOf } from '../../model/steps.js';
import { formatTarget, type Target } from '../../model/target.js';
import { type BudgetFloor, budgetFloors } from '../../planning/preflight/budget.js';
import { checkImages, judgeRollout, podsIn, type Readings } from '../../planning/preflight/judge.js';
import { type Admission, admit, remarkOnTemplate } from '../../planning/preflight/request.js';
import { planRolloutSteps, type StepPlan } from '../../planning/rollout-steps.js';
import { isActive } from '../../planning/scaling/readiness.js';
import { routerFor } from '../../traffic/index.js';
import { versionOf } from '../../workloads/common.js';
import type { Proposal, TimedRequest } from '../../workloads/driver.js';
import { driverFor } from '../../workloads/index.js';
import { denialIn } from '../shared/denial.js';
import { checkHooks } from './hooks.js';
import { PreflightReader } from './preflight-reader.js';
import { resolveRequest, withResolution } from './resolve-request.js';
import { planDrain } from './plan-drain.js';

/** All that is known about a rollout before it starts. `plan`, `dryRun` and every rollout begin with one. */
export interface Preflight {
  proposal: Proposal<unknown>;
  resolution: Resolution;
  admission: Admission;
  stepPlan: StepPlan;
  change: ChangeSummary;
  /** The digest of the template that an undo takes back. */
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
  if (!asked.isUndo || !(asked.traffic ?? asked.drain)) return predictRollout(api, asked, lock, askedAt);
  // An undo has these from its stage, and is better made without them than not at all.
  const careful = await predictRollout(api, asked, lock, askedAt).catch(findingsOf);
  if ('proposal' in careful && !careful.findings.some(isError)) return careful;
  const plain = await predictRollout(api, { ...asked, traffic: undefined, drain: undefined }, lock, askedAt);
  const reasons = ('proposal' in careful ? careful.findings : careful).filter(isError).map(({ message }) => message);
  plain.findings.push(warning('SettingOverridden', 'The undo goes without traffic and drain.', '', reasons));
  return plain;
}

async function predictRollout(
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
  const known = { proposal, resolution, change: summariseChange(live, wanted) };
  findings.push(...proposal.findings, ...checkImages(request, proposal));
  if (proposal.unchanged && !lock) {
    const admission = admit({}, facts);
    findings.push(...remarkOnTemplate(facts.template));
    return { ...known, admission, stepPlan: planRolloutSteps({}, facts, admission.plan), sharedBudgets: [], findings };
  }

  const paced = admit(request, facts);
  const { oldPods, newPods } = podsIn(observation);
  const startsPods = facts.size.replicas > newPods.filter(isActive).length;
  const [floors, surroundings, neighbours, hookPods] = await Promise.all([
    facts.replacesPods ? floorsOf(reader, [...oldPods, ...newPods], paced) : [],
    startsPods ? reader.surroundings(proposal.podTemplate, oldPods) : undefined,
    facts.growsItself && facts.newVersion ? neighboursOf(reader, request.target) : [],
    tryHookPods(api, reader, request, proposal, paced),
  ]);
  const router = routerFor(request);
  const route: Readings['route'] = router && ((own) => router.steps(request, own, facts.replacesPods));
  const judged = judgeRollout(request, proposal, {
    ...resolution,
    paced,
    floors,
    surroundings,
    neighbours,
    hookPods,
    route,
  });
  const routed =
    router && facts.replacesPods && !router.isPlannedIn(resolution)
      ? await router.plan(api, request, proposal)
      : undefined;
  const drained = await planDrain(api, reader, request, { proposal, surroundings, split: routed?.routing.split });
  Object.assign(resolution, routed?.routing, { drain: drained.drain });
  findings.push(...(routed?.findings ?? []), ...drained.findings);
  return {
    ...known,
    ...judged,
    undoes: request.isUndo && live ? versionOf(live) : undefined,
    sharedBudgets: await sharedAmong(liveSource(api, request.namespace), floors),
    findings: [...findings, ...judged.findings, ...reader.findings()],
  };
}

/** Has the API server dry-run the pods of the hooks and job checks, and returns those of the hooks. */
async function tryHookPods(
  api: KubeApi,
  reader: PreflightReader,
  request: TimedRequest,
  proposal: Proposal<unknown>,
  { hooks }: Admission,
): Promise<Readings['hookPods']> {
  const { namespace } = request;
  const { facts, hookSetting } = proposal;
  const hookPods = Object.fromEntries(
    HOOK_PHASES.flatMap((phase) => {
      const [hook, setting] = [hooks[phase], settingFor(hookSetting, request.hooks?.[phase])];
      return hook ? [[phase, hookPod(phase, hook, facts.template, setting, namespace)]] : [];
    }),
  );
  const jobPods = checksOf(request).flatMap(({ name: check, job }) =>
    job ? jobPod({ check, mark: 'trial' }, job, facts.template, hookSetting, namespace) : [],
  );
  await checkHooks(api, namespace, [...Object.values(hookPods), ...jobPods], proposal).catch((thrown: unknown) => {
    if (!request.dryRun || !denialIn(thrown)) throw thrown;
    reader.noteUnchecked('create pods, as a dry run', 'admission');
  });
  return hookPods;
}

/** Proposes without `force`, to find the errors. If `force` could pass those, proposes again with it, to get a plan. */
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

async function neighboursOf(reader: PreflightReader, { kind, name }: Target): Promise<Readings['neighbours']> {
  const all = (await reader.listHere<Owner>('selectors', kind)) ?? [];
  return all
    .filter(({ metadata }) => metadata.name !== name)
    .map((other) => ({ kind, name: other.metadata.name, selector: asLabelSelector(other) }));
}
