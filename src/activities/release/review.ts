// All that a release would do, given the cluster as it is. `rollward diff` shows it, and the workflow carries it out.
import pLimit from 'p-limit';
import type { KubeApi } from '../../kubernetes/api.js';
import { isWorkload } from '../../manifests/choose.js';
import { hooksFor, isHook } from '../../manifests/helm-hooks.js';
import type { ReleaseRequest } from '../../manifests/release-request.js';
import { sameValue } from '../../model/digest.js';
import { error, type Finding, type FindingCode, info, isError, overrule, Problem } from '../../model/findings.js';
import { groupBy, valueAt } from '../../model/json.js';
import type { KubeObject } from '../../model/kubernetes.js';
import { identityOf, isA, labelOfObject } from '../../model/object-kinds.js';
import { refTo, type Source } from '../../model/release.js';
import { formatTarget } from '../../model/target.js';
import { someOf } from '../../model/wording.js';
import { type Chores, type ObjectStage, StageOrder, waveOf } from '../../pipeline/order-objects.js';
import { statusOf } from '../../planning/object-status.js';
import type { Content } from '../../release/content.js';
import type { Operation } from '../../release/helm-record.js';
import { type History, isHalfWay, lastGood } from '../../release/history.js';
import { type Settings, settingsFor, withPace } from '../../release/settings.js';
import { checkReach, checkVerbs, placed, type Setting, settingFor } from '../apply/object-preflight.js';
import { faultsOf } from '../apply/preview.js';
import { checkTaskNeeds } from '../apply/task-needs.js';
import { checkHelm } from './choose.js';
import { findStrays, leftFinding, membersOf, readInventory, type Stray } from './inventory.js';
import { namespaceObject } from './namespace.js';
import { asWritten, findSource } from './source.js';
import { type Reviewed, reviewHook, reviewObject } from './review-object.js';
import { type Company, type ReviewedWorkload, reviewWorkload } from './review-workload.js';
import { leftToTheirOwners, notAwaited, notRolled, wasUnreadyAsItIs } from './left-alone.js';

export interface Reviewer extends Pick<Company, 'vet' | 'isInTheWay'> {
  api: KubeApi;
  /** The only namespaces in which the worker may act. */
  namespaces?: string[];
}

export interface Proposed {
  request: ReleaseRequest;
  source: Source;
  content: Content;
  history: History;
  operation: Operation;
  /** The release's namespace is still to be created. */
  isHomeless?: boolean;
}

export interface Review {
  /** By their places in the source. */
  objects: KubeObject[];
  /** Every object that the run looks at, hooks too. */
  reviewed: Map<KubeObject, Reviewed>;
  workloads: Map<KubeObject, ReviewedWorkload>;
  settings: Map<KubeObject, Settings>;
  /** Only what has to be done. */
  order: ObjectStage[];
  strays: Stray[];
  findings: Finding[];
}

const AT_ONCE = 8;

export async function reviewRelease(reviewer: Reviewer, proposed: Proposed): Promise<Review> {
  const { api, namespaces } = reviewer;
  const { request, source, content, history, operation } = proposed;
  const { chart } = content;
  const { force } = request;
  const objects = await placed(
    api,
    content.objects.map((_, place) => asWritten(content, place, source)),
  );
  const crds = objects.slice(0, chart?.crds ?? 0);
  const members = membersOf({ ...content, objects });
  const [pre = [], post = []] = (['pre', 'post'] as const).map((when) =>
    chart?.noHooks ? [] : hooksFor(`${when}-${operation}`, objects),
  );
  const spec = operation === 'rollback' ? withPace(request, history.ledger?.pace, members) : request;
  const settings = settingsFor(spec, objects, content);

  // Files may come from `helm template`, which makes up new passwords.
  const helmSecrets = chart || operation === 'rollback' ? undefined : force ? 'warn' : 'refuse';
  const home = proposed.isHomeless ? [namespaceObject(request.namespace)] : [];
  const setting = settingFor(api, [...home, ...crds, ...pre, ...members, ...post], { namespaces, helmSecrets, force });
  const ownership = {
    source,
    adopts: !chart || operation === 'rollback',
    takes: force || chart?.takeOwnership === true,
  };
  const limit = pLimit(AT_ONCE);
  const [unrolled, earlierHooks] = await Promise.all([
    leftToTheirOwners(api, members, settings),
    pre.length + post.length > 0 ? hooksOf(api, history) : [],
  ]);
  const rolls = (object: KubeObject): boolean => isWorkload(object) && !unrolled.includes(object);
  const [definitions, others, hooks, helms, strays] = await Promise.all([
    limit.map(crds, (crd) => reviewDefinition(setting, crd)),
    limit.map(
      members.filter((object) => !rolls(object)),
      (object) => reviewObject(setting, object, ownership),
    ),
    limit.map(new Set([...pre, ...post]), (hook) => reviewHook(setting, hook, earlierHooks)),
    checkHelm(api, history, content, force),
    readInventory(api, history).then((inventory) => findStrays(api, source, inventory, members.map(refTo), members)),
  ]);
  const early = [...home, ...pre].map((object): Reviewed => {
    const { live, wanted = object } = hooks.find((hook) => hook.object === object) ?? {};
    return { object, live, wanted, action: live ? 'update' : 'create', findings: [] };
  });
  const rolled = await limit.map(members.filter(rolls), (workload) => {
    const before = [...early, ...others.filter(({ object }) => waveOf(object) <= waveOf(workload))];
    const followsTask = before.some(({ object, action }) => isA(object, 'Job', 'Pod') && action !== 'none');
    const isStale = history.ledger?.stale?.includes(identityOf(workload)) ?? false;
    const input = { onConflict: request.onConflict, ...settings.get(workload)?.input };
    return reviewWorkload(workload, input, {
      ...reviewer,
      ownership,
      before,
      beside: members.filter((object) => waveOf(object) <= waveOf(workload)),
      followsTask,
      isStale,
      force,
      isChart: chart !== undefined,
    });
  });
  const reviewed = new Map([...definitions, ...hooks, ...others, ...rolled].map((each) => [each.object, each]));

  const order = new StageOrder();
  order.addWhole(
    'crds',
    'objects',
    definitions.filter(({ action }) => action === 'create').map(({ object }) => object),
  );
  order.addWhole(`pre-${operation}`, 'hooks', pre);
  const unready = isHalfWay(history) ? [] : others.filter(wasUnreadyAsItIs);
  const chores = choresOf(reviewed, history.ledger?.open !== undefined, unready);
  order.addApplication(members, { ...chores, rolls });
  order.addWhole(`post-${operation}`, 'hooks', post);

  const needs = await checkNeeds(api, order.stages, members);
  const findings = [
    ...helms,
    ...checkRepeats(members),
    ...[...reviewed.values()].flatMap((each) => each.findings),
    ...(force ? overrule(needs) : needs),
    ...rolled.filter(({ restarts }) => restarts).map(restartFinding),
    ...unchecked(rolled),
    ...unready.map(notAwaited),
    ...unrolled.flatMap((workload) => notRolled(reviewed.get(workload))),
    ...(request.prune ? await checkPruning(setting, strays) : notPruned(strays)),
  ];
  const workloads = new Map(rolled.map((each) => [each.object, each]));
  return {
    objects,
    reviewed,
    workloads,
    settings,
    order: order.stages,
    strays,
    findings: findings.toSorted((a, b) => Number(isError(b)) - Number(isError(a))),
  };
}

/** A release is planned only once its objects are stored, and one that would be refused must leave no namespace. */
export async function checkAsNew(
  api: KubeApi,
  request: ReleaseRequest,
  content: Content,
  ignored: FindingCode[] = [],
): Promise<Review> {
  const history = { name: request.name, namespace: request.namespace, helm: [], ownPending: [] };
  const proposed = { request, source: request, content, history, isHomeless: true, operation: 'install' } as const;
  const review = await reviewRelease({ api }, proposed);
  const errors = review.findings.filter((finding) => isError(finding) && !ignored.includes(finding.code));
  if (errors.length > 0) throw new Problem(...errors.slice(0, 40));
  return review;
}

async function hooksOf(api: KubeApi, history: History): Promise<KubeObject[]> {
  const serving = lastGood(history);
  return ((serving && (await findSource(api, serving.source)))?.objects ?? []).filter(isHook);
}

/** As with Helm, a definition of `crds/` that exists is left as it is. */
async function reviewDefinition(setting: Setting, object: KubeObject): Promise<Reviewed> {
  const found = await reviewObject(setting, object, { source: { name: '', namespace: '' }, adopts: true, takes: true });
  return found.live ? { object, action: 'none', findings: [] } : found;
}

/** While another run's revision is open, that run may yet change anything, so each stage has to look for itself. */
function choresOf(
  reviewed: Map<KubeObject, Reviewed>,
  isUnsettled: boolean,
  unready: Reviewed[],
): Omit<Chores, 'rolls'> {
  const writes = (object: KubeObject): boolean => isUnsettled || reviewed.get(object)?.action !== 'none';
  const selectorOf = (object: KubeObject | undefined): unknown => valueAt(object, ['spec', 'selector']);
  return {
    writes,
    runs: (job) => reviewed.get(job)?.action === 'run',
    awaits: (object) =>
      !unready.some((each) => each.object === object) &&
      (writes(object) || statusOf(reviewed.get(object)?.live).state !== 'current'),
    movesSelector(service) {
      const { live, wanted } = reviewed.get(service) ?? {};
      return isUnsettled || (live !== undefined && !sameValue(selectorOf(live), selectorOf(wanted)));
    },
  };
}

/** Two objects that name different namespaces are the same if their kind has none. */
function checkRepeats(members: KubeObject[]): Finding[] {
  return [...groupBy(members, identityOf).values()].flatMap(([, second]) =>
    second ? error('InvalidInput', `${labelOfObject(second)} is given twice.`, 'Give it once.') : [],
  );
}

async function checkNeeds(api: KubeApi, stages: ObjectStage[], members: KubeObject[]): Promise<Finding[]> {
  const all = [...members, ...stages.flatMap(({ objects }) => objects)];
  const findings: Finding[] = [];
  const earlier: KubeObject[] = [];
  for (const { objects } of stages) {
    findings.push(...(await checkTaskNeeds(api, objects, earlier, all)));
    earlier.push(...objects);
  }
  return findings;
}

function unchecked(workloads: ReviewedWorkload[]): Finding[] {
  const labels = workloads.filter(({ isUnchecked }) => isUnchecked).map(({ object }) => labelOfObject(object));
  const message = `The pods of ${someOf(labels, 3)} can be tried only once their namespace and accounts exist, so that is done in their own stages.`;
  return labels.length > 0 ? [info('Unchecked', message)] : [];
}

function restartFinding({ object, changedConfig }: ReviewedWorkload): Finding {
  const why =
    changedConfig.length > 0
      ? `${someOf(changedConfig, 5)}, which it reads as it starts, changes`
      : 'an earlier run changed its configuration, and did not finish';
  return info('Restarted', `${labelOfObject(object)} is restarted: ${why}.`);
}

/** Pruning comes when there is no way back, so the right to it is asked for now. */
async function checkPruning(setting: Setting, strays: Stray[]): Promise<Finding[]> {
  const findings = strays.filter(({ reason }) => reason).map(leftFinding);
  for (const { found, reason } of strays) {
    if (!found || reason) continue;
    const { resource, live } = found;
    try {
      checkReach(setting, live.metadata.namespace);
      await checkVerbs(setting, resource, live.metadata.namespace, ['delete']);
    } catch (thrown) {
      findings.push(...faultsOf(live, thrown));
    }
  }
  return findings;
}

function notPruned(strays: Stray[]): Finding[] {
  const labels = strays.map(({ ref }) => formatTarget(ref));
  return labels.length > 0
    ? [info('NotPruned', `Pruning is off, so these stay until a deploy prunes: ${someOf(labels, 20)}.`)]
    : [];
}
