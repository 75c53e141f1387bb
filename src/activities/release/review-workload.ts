import type { KubeApi } from '../../kubernetes/api.js';
import { unless } from '../../kubernetes/api-error.js';
import { liveSource } from '../../kubernetes/source.js';
import { describeOwner, findLock, type LockOwner } from '../../lock/lease.js';
import { afterApplying } from '../../manifests/apply-merge.js';
import { sameValue } from '../../model/digest.js';
import { error, type Finding, type FindingCode, isError, overrule } from '../../model/findings.js';
import { type JsonObject, valueAt } from '../../model/json.js';
import type { KubeObject } from '../../model/kubernetes.js';
import { isA, labelOfObject } from '../../model/object-kinds.js';
import { NO_PLAN, type PlanReport } from '../../model/plan.js';
import { parseRequest } from '../../model/request.js';
import {
  configNeededBy,
  configReadAtStart,
  changedKeys,
  mayMakeSecret,
  type Need,
  needsOf,
  provides,
  readsAnyOf,
  valuesOf,
} from '../../planning/dependencies.js';
import type { TimedRequest } from '../../workloads/driver.js';
import { faultsOf } from '../apply/preview.js';
import { lookIfThere } from '../pipeline/workload-snapshot.js';
import { reportPlan } from '../rollout/dry-run.js';
import { judgeOwner, type Ownership, type Reviewed } from './review-object.js';
import { carriersOf } from '../../model/steps.js';

export interface ReviewedWorkload extends Reviewed {
  report: PlanReport;
  /** The objects that it reads as it starts, and that change. */
  changedConfig: string[];
  restarts: boolean;
  /** It needs something that is not in the release, and that a Job or a hook may make. */
  lacks: boolean;
  /** Its namespace, its account or the like is still to be created, so its pods cannot be tried yet. */
  isUnchecked?: boolean;
}

export interface Company {
  api: KubeApi;
  ownership: Ownership;
  /** The other objects that are written before it. */
  before: Reviewed[];
  /** Those, and the workloads of its wave or an earlier one. */
  beside: KubeObject[];
  /** A Job or a hook runs before it. */
  followsTask: boolean;
  /** An earlier run may have changed its configuration, and stopped before it had restarted it. */
  isStale: boolean;
  force: boolean;
  isChart: boolean;
  /** A worker's own checks, which `diff` cannot make. */
  vet?: (request: TimedRequest, exists: boolean) => Promise<Finding[]>;
  /** Whether a rollout that has locked the workload would keep the release out. */
  isInTheWay?: (owner: LockOwner) => Promise<boolean>;
}

/** Errors that no object of the release can cure. */
const INCURABLE: FindingCode[] = [
  'InvalidInput',
  'FieldDropped',
  'SelectorConflict',
  'Paused',
  'OtherWriter',
  'Forbidden',
];

export async function reviewWorkload(
  manifest: KubeObject,
  settings: JsonObject,
  company: Company,
): Promise<ReviewedWorkload> {
  const blank = { report: NO_PLAN, changedConfig: [], restarts: false, lacks: false };
  return reviewOrThrow(manifest, settings, company).catch((thrown: unknown) => ({
    ...blank,
    object: manifest,
    action: 'update',
    findings: faultsOf(manifest, thrown),
  }));
}

async function reviewOrThrow(manifest: KubeObject, settings: JsonObject, company: Company): Promise<ReviewedWorkload> {
  const { api, ownership, force } = company;
  const before = company.before.filter(({ object: { metadata } }) =>
    [undefined, manifest.metadata.namespace].includes(metadata.namespace),
  );
  const supplierOf = (need: Need): Reviewed | undefined =>
    before.find(({ object }) => provides(object, need, manifest.metadata.namespace));
  const provided = needsOf(manifest).flatMap((need) => {
    const { object, action } = supplierOf(need) ?? {};
    return object && (action !== 'none' || !isA(object, need.kind)) ? `${need.kind}/${need.name}` : [];
  });
  const request = {
    ...parseRequest({ force, ...settings, manifest }),
    provided,
    isChart: company.isChart,
    requestedAt: new Date().toISOString(),
  };
  const { namespace, target } = request;

  const changedConfig = configReadAtStart(manifest).flatMap((reference) => {
    const { object, action, live, wanted } = supplierOf(reference) ?? {};
    if (!object || action === 'none') return [];
    const keys = isA(object, reference.kind) ? changedKeys(live, wanted) : undefined;
    const changes = keys ? readsAnyOf(reference, keys) : !sameValue(valueAt(live, ['spec']), valueAt(wanted, ['spec']));
    return changes ? labelOfObject(object) : [];
  });
  const unborn = before.find(
    ({ object, action }) =>
      action === 'create' &&
      (isA(object, 'Namespace') ? object.metadata.name === namespace : isNamedIn(request, object)),
  )?.object;
  const plan = (restart?: boolean): ReturnType<typeof reportPlan> =>
    reportPlan(api, { ...request, restart }).catch((thrown: unknown) => ({
      report: NO_PLAN,
      findings: faultsOf(manifest, thrown),
    }));

  const [first, found] = await Promise.all([plan(), api.get(target.kind, namespace, target.name)]);
  const live = first.proposal?.live ?? found;
  const changesPods =
    first.report.change.images.length > 0 ||
    first.report.change.fields.some((path) => path.startsWith('spec.template'));
  const restarts = live !== undefined && !changesPods && (changedConfig.length > 0 || company.isStale);
  const { report, findings: predicted, proposal } = restarts ? await plan(true) : first;

  let lacks = false;
  const soften = (finding: Finding): Finding | [] => {
    if (!isError(finding)) return finding;
    const maker = finding.code === 'ConfigMissing' && likelyMaker(manifest, finding, company.beside);
    if (maker)
      return {
        ...finding,
        severity: 'warning',
        message: `${finding.message} It is waited for, since ${labelOfObject(maker)} may make it.`,
      };
    if (finding.code === 'ConfigMissing' && company.followsTask) {
      lacks = true;
      return { ...finding, severity: 'warning', message: `${finding.message} A Job or a hook may create it.` };
    }
    if (!unborn || (INCURABLE.includes(finding.code) && !isA(unborn, 'Namespace')) || finding.code === 'ConfigMissing')
      return finding;
    return [];
  };
  const missing = missingKeys(manifest, supplierOf);
  const own = [
    ...predicted.flatMap(soften),
    ...(force ? overrule(missing) : missing),
    ...(await rivalry(request, predicted, company)),
  ];
  const changes = report.change.images.length + report.change.fields.length > 0;
  // What Helm has written lacks only the last-applied annotation, and that is no reason for a rollout.
  const isWhole = async (): Promise<boolean> =>
    !predicted.some(({ code }) => code === 'Busy') && ((await lookIfThere(api, namespace, target))?.unchanged ?? false);
  const isSame = !restarts && (report.unchanged || (!changes && proposal?.live !== undefined && (await isWhole())));
  if (!isSame) own.push(...((await company.vet?.(request, live !== undefined)) ?? []));
  const owner = judgeOwner(live, ownership);
  const label = labelOfObject(manifest);
  const named = own.map((finding) =>
    finding.message.startsWith(label) ? finding : { ...finding, message: `${label}: ${finding.message}` },
  );
  return {
    object: manifest,
    action: !live ? 'create' : restarts ? 'restart' : isSame ? 'none' : changes || !proposal ? 'update' : 'wait',
    ...owner,
    findings: [...owner.findings, ...named],
    live,
    wanted: first.proposal?.wanted ?? afterApplying(manifest, live),
    report: { ...report, unchanged: isSame, change: first.report.change },
    changedConfig: [...new Set(changedConfig)],
    restarts,
    lacks,
    isUnchecked: unborn !== undefined,
  };
}

function likelyMaker(manifest: KubeObject, { message }: Finding, others: KubeObject[]): KubeObject | undefined {
  const missed = configNeededBy(manifest).find(
    ({ kind, name }) => kind === 'Secret' && message.includes(`Secret ${name} `),
  );
  const isNeighbour = (other: KubeObject): boolean =>
    other !== manifest && other.metadata.namespace === manifest.metadata.namespace;
  return missed && others.find((other) => isNeighbour(other) && mayMakeSecret(other, missed.name));
}

function isNamedIn(request: TimedRequest, { kind, metadata: { name } }: KubeObject): boolean {
  const { serviceAccountName, serviceAccount, priorityClassName, runtimeClassName } =
    request.manifest?.spec.template?.spec ?? {};
  const names: Record<string, unknown[] | undefined> = {
    ServiceAccount: [serviceAccountName, serviceAccount],
    PriorityClass: [priorityClassName],
    RuntimeClass: [runtimeClassName],
  };
  return names[kind]?.includes(name) ?? carriersOf(request).includes(`${kind}/${name}`);
}

/** The rollout's own pre-flight takes a ConfigMap that is about to be written on trust. */
function missingKeys(manifest: KubeObject, supplierOf: (need: Need) => Reviewed | undefined): Finding[] {
  return configNeededBy(manifest).flatMap(({ kind, name, keys, by }) => {
    const { object, action, wanted } = supplierOf({ kind, name }) ?? {};
    const values = valuesOf(wanted);
    // A controller fills in a Secret that is given with no values.
    const isKnown = object && isA(object, kind) && action !== 'none' && Object.keys(values).length > 0;
    const missing = isKnown ? keys.filter((key) => !(key in values)) : [];
    const message = `${kind} ${name} will have no key ${missing.join(' or ')}, which ${by} needs.`;
    return missing.length > 0 ? error('ConfigMissing', message, 'Add the key, or mark the reference optional.') : [];
  });
}

/** Found only in its own stage, a rollout that is under way would fail the release after its first writes. */
async function rivalry(
  { namespace, target, onConflict }: TimedRequest,
  predicted: Finding[],
  { api, isInTheWay }: Company,
): Promise<Finding[]> {
  if (!isInTheWay || (onConflict ?? 'refuse') !== 'refuse' || !predicted.some(({ code }) => code === 'Busy')) return [];
  const owner = (await unless([403], findLock(liveSource(api, namespace), target)))?.record.owner;
  if (!owner || !(await isInTheWay(owner))) return [];
  return [
    error(
      'Busy',
      `It is being rolled by ${describeOwner(owner)}.`,
      'Try again later, or set onConflict to wait or replace.',
    ),
  ];
}
