import { ApiError } from '../../kubernetes/api-error.js';
import { readApplyRequest } from '../../manifests/apply-request.js';
import { readRequest } from '../../manifests/read-request.js';
import { error, type Finding, info, isError, overrule, Problem } from '../../model/findings.js';
import { omit, valueAt } from '../../model/json.js';
import type { KubeObject } from '../../model/kubernetes.js';
import { labelOfObject } from '../../model/object-kinds.js';
import type { Scope, StageType } from '../../model/pipeline.js';
import type { ChangeSummary, PlanReport } from '../../model/plan.js';
import type { Demand } from '../../model/policy.js';
import { onlyVerifies, parseSchedulerRequest } from '../../model/scheduler-request.js';
import { formatTarget } from '../../model/target.js';
import { count } from '../../model/wording.js';
import { imagesIn } from '../../planning/dependencies.js';
import { rolloutFor } from '../../scheduler/rollout-request.js';
import type { TimedRequest } from '../../workloads/driver.js';
import { placed } from '../apply/object-preflight.js';
import { preflightApply } from '../apply/preflight.js';
import { checkTaskNeeds } from '../apply/task-needs.js';
import { forApprovers, intentOfStages, intentToWrite } from '../approvals/intents.js';
import type { Intent } from '../approvals/policy-guard.js';
import { preflightReleaseStage } from '../release/stage.js';
import { reportPlan } from '../rollout/dry-run.js';
import { locateScheduler } from '../scheduler/locate.js';
import { noteSchedulers } from '../scheduler/outside.js';
import { objectFor } from './later-requests.js';
import { keyOf, scopesOf } from './reservations.js';
import { stubOf } from '../../model/release.js';
import { type Planner, vetRollout } from './planner.js';
import { carriersOf } from '../../model/steps.js';

/** Every stage of the pipeline, in order. Those with an `input` run on this cluster. */
export interface PlanTask {
  stages: { name: string; needs: string[]; type: StageType; input?: unknown }[];
}

interface StagePreflight {
  namespace?: string;
  target?: string;
  message: string;
  findings: Finding[];
  /** What will be there afterwards. A workload has only its name. */
  objects: KubeObject[];
  /** These will be there too, but the stage does not lock them: it only waits for them, or its child locks them itself. */
  others?: KubeObject[];
  creates?: boolean;
  /** Absent if it would change nothing. */
  intent?: Intent;
}

/** Limits for each stage and for the whole pipeline, because the result has to fit in one payload. */
const MOST_FINDINGS = { each: 10, all: 100 };

/** The pre-flight of each stage on this cluster, given what the stages that it needs will have made. */
export async function planStages(
  planner: Planner,
  { stages }: PlanTask,
): Promise<{
  plans: ({ name: string } & Omit<StagePreflight, 'objects' | 'others' | 'intent'>)[];
  scopes?: Scope[];
  demand?: Demand;
}> {
  const writers = new Map<string, { stage: string; object: KubeObject }>();
  const thereAfter = new Map<string, KubeObject[]>();
  const plans = [];
  const intents: [string, Intent][] = [];
  const all = stages.flatMap(({ type, input }) =>
    type === 'apply' && input ? readApplyRequest(input, true).request.objects : [],
  );
  const reported = { errors: 0, others: 0 };
  const fits = (finding: Finding): boolean => ++reported[isError(finding) ? 'errors' : 'others'] <= MOST_FINDINGS.all;
  for (const { name, needs, type, input } of stages) {
    const earlier = [...new Set(needs.flatMap((need) => thereAfter.get(need) ?? []))];
    const preflight =
      input === undefined ? undefined : await preflightStage(planner, type, input, earlier, all).catch(asRefusal);
    thereAfter.set(name, [...earlier, ...(preflight?.objects ?? []), ...(preflight?.others ?? [])]);
    if (!preflight) continue;
    if (preflight.intent) intents.push([name, preflight.intent]);
    const clashes: Finding[] = [];
    for (const object of type === 'apply' ? await placed(planner.api, preflight.objects, earlier) : preflight.objects) {
      const other = writers.get(keyOf(object))?.stage ?? name;
      if (other !== name && !needsOf(stages, name).has(other)) clashes.push(unordered(object, other));
      writers.set(keyOf(object), { stage: name, object });
    }
    const findings = [...clashes, ...preflight.findings].toSorted((a, b) => Number(isError(b)) - Number(isError(a)));
    plans.push({
      ...omit(preflight, 'objects', 'others', 'intent'),
      name,
      findings: findings.slice(0, MOST_FINDINGS.each).filter(fits),
    });
  }
  const scopes = scopesOf([...writers.values()].map(({ object }) => object));
  return { plans, scopes, demand: await planner.policies?.demandFor(intentOfStages(intents)) };
}

/** All that a stage needs, however indirectly. */
function needsOf(stages: PlanTask['stages'], name: string): Set<string> {
  const needed = new Set([name]);
  for (const stage of stages.toReversed()) if (needed.has(stage.name)) for (const need of stage.needs) needed.add(need);
  return needed;
}

function unordered(object: KubeObject, other: string): Finding {
  return error(
    'InvalidInput',
    `Stage ${other} writes ${labelOfObject(object)} too, and neither needs the other, so either might come last.`,
    'Give one of them needs, or write the object in one stage.',
  );
}

function asRefusal(thrown: unknown): StagePreflight {
  if (thrown instanceof Problem) return { message: 'It would be refused.', findings: thrown.findings, objects: [] };
  if (thrown instanceof ApiError && !thrown.isTransient) return asRefusal(new Problem(thrown.toFinding()));
  throw thrown;
}

async function preflightStage(
  planner: Planner,
  type: StageType,
  input: unknown,
  earlier: KubeObject[],
  all: KubeObject[],
): Promise<StagePreflight> {
  const requestedAt = new Date().toISOString();
  if (type === 'rollout') return preflightRollout(planner, { ...readRequest(input).request, requestedAt }, earlier);
  if (type === 'apply') {
    const { request, findings } = readApplyRequest(input, planner.keys?.encrypts);
    await planner.checker.check(planner, { namespace: request.namespace, permissions: {} });
    const preflight = await preflightApply(planner.api, request, earlier, planner.namespaces);
    const needs = await checkTaskNeeds(planner.api, request.objects, earlier, all);
    const changing = request.objects.filter((_, index) => preflight.changing.includes(index));
    return {
      intent: planner.policies && intentToWrite(await placed(planner.api, changing, earlier), request.namespace),
      namespace: request.namespace,
      message: preflight.message,
      findings: [...preflight.findings, ...findings, ...(valueAt(input, ['force']) ? overrule(needs) : needs)],
      objects: request.objects,
      others: request.waitFor?.map(stubOf),
    };
  }
  if (type === 'release') return { ...(await preflightReleaseStage(planner, input, earlier)), objects: [] };
  const asked = parseSchedulerRequest(input);
  await planner.checker.check(planner, { namespace: asked.namespace, permissions: { Pod: ['list'] } });
  if (onlyVerifies(asked))
    return {
      message: 'It waits for the weights.',
      findings: (await noteSchedulers(planner, { request: asked })).findings,
      objects: [],
    };
  const location = asked.target ? { target: asked.target } : await locateScheduler(planner, { request: asked });
  if (!('target' in location)) throw new Problem(...location.findings);
  return preflightRollout(planner, { ...rolloutFor(asked, location.target), requestedAt }, earlier);
}

async function preflightRollout(
  planner: Planner,
  request: TimedRequest,
  earlier: KubeObject[],
): Promise<StagePreflight> {
  const { api } = planner;
  const { namespace, target, manifest } = request;
  const objects = [objectFor(namespace, target)];
  const creates = manifest !== undefined && !(await api.get(target.kind, namespace, target.name));
  const here = earlier.filter(({ metadata }) => (metadata.namespace ?? namespace) === namespace);
  const provided = here.map(({ kind, metadata }) => `${kind}/${metadata.name}`);
  const vetted = await vetRollout(planner, request, !creates);

  const { report, findings } = await reportPlan(api, { ...request, provided }).catch((thrown: unknown) => ({
    report: undefined,
    ...asRefusal(thrown),
  }));
  const place = { namespace, target: formatTarget(target) };
  // A stage that cannot be planned yet is shown by what its input asks for.
  const asked = report && report.replicas !== null ? report.change : changeAskedBy(request);
  const intent = { written: [namespace], change: forApprovers(asked, request, report?.replicas), places: [place] };
  const subject = { ...place, creates, intent: report?.unchanged ? undefined : intent };
  const pending = foundationsOf(request).find((name) => provided.includes(name));
  if (pending === undefined || !findings.some(isError))
    return { ...subject, message: describe(request, report), findings: [...findings, ...vetted], objects };
  const message = `An earlier stage makes or changes ${pending}, so this one is checked when its turn comes.`;
  const evidence = findings.filter(isError).map((finding) => finding.message);
  return { ...subject, message, findings: [info('Unchecked', message, '', evidence), ...vetted], objects };
}

function changeAskedBy({ target, image, images = {}, manifest }: TimedRequest): ChangeSummary {
  const named = [...Object.entries(images), ...imagesIn(manifest), ...(image ? [[target.name, image] as const] : [])];
  return {
    images: named.map(([container, to]) => ({ container, from: null, to })),
    fields: [`roll ${formatTarget(target)}`],
  };
}

/** The objects that a pre-flight rests on. If an earlier stage changes one, errors on today's cluster may be false. */
function foundationsOf(request: TimedRequest): string[] {
  const { namespace, target, manifest } = request;
  const { serviceAccountName = '', priorityClassName = '' } = manifest?.spec.template?.spec ?? {};
  const own = [`Namespace/${namespace}`, `${target.kind}/${target.name}`];
  return [...own, `ServiceAccount/${serviceAccountName}`, `PriorityClass/${priorityClassName}`, ...carriersOf(request)];
}

function describe({ target }: TimedRequest, report: PlanReport | undefined): string {
  if (!report || report.replicas === null) return 'It would be refused.';
  if (report.unchanged) return `${formatTarget(target)} is already as requested.`;
  const images = report.change.images.map(({ to }) => ` to ${to}`).join(',');
  return `${formatTarget(target)}${images}: ${count(report.steps.length, 'step')} to ${count(report.replicas, 'pod')}, at least ${report.minAvailable ?? 0} ready.`;
}
