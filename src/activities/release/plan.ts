import type { KubeApi } from '../../kubernetes/api.js';
import type { ReleaseRequest } from '../../manifests/release-request.js';
import { type Finding, isError, problem } from '../../model/findings.js';
import type { JsonObject } from '../../model/json.js';
import type { KubeObject } from '../../model/kubernetes.js';
import { identityOf } from '../../model/object-kinds.js';
import type { Scope, StageSpec } from '../../model/pipeline.js';
import type { ChangeSummary } from '../../model/plan.js';
import { type Part, type ReleaseReport, type Source, stubOf } from '../../model/release.js';
import { hooksFor, isHook } from '../../manifests/helm-hooks.js';
import { changedImages, changedPaths, changeTo, type ObjectChange, summaryOf } from '../../release/change.js';
import { lastGood, nextNumber, stampOf } from '../../release/history.js';
import { paceIn, type Settings } from '../../release/settings.js';
import { hookSteps, stagesOf } from '../../release/stages.js';
import { placed } from '../apply/object-preflight.js';
import { scopesOf } from '../pipeline/reservations.js';
import { isNews, operationFor, revisionToRestore, sourceBeforeStage } from './choose.js';
import { readHistory } from './helm-store.js';
import { type Proposed, type Review, type Reviewer, reviewRelease } from './review.js';
import type { PlannedRevision } from './revision.js';
import { findSource, loadSource } from './source.js';

export interface ReleasePlanTask {
  /** Not under `request`, so that a namespace outside the worker's is refused rather than retried. */
  release: ReleaseRequest;
  cluster: string;
  /** It takes back the revision that a pipeline's stage made under this key. */
  undoes?: string;
}

export interface ReleasePlan {
  findings: Finding[];
  report: ReleaseReport;
  change: ChangeSummary;
  /** Every object that it sets out to change. */
  objects: Pick<ObjectChange, 'object' | 'namespace' | 'action'>[];
  /** The task's, so that the history has it: a replay runs on a task queue of its own. */
  cluster: string;
  scopes: Scope[];
  stages: StageSpec[];
  inputs: JsonObject[];
  /** Absent if the release is already as asked, and recorded as such. */
  revision?: PlannedRevision;
  /** The revision whose rollback hooks run if this one fails. */
  fallback?: Source;
}

const MOST_FINDINGS = 40;

export async function planRelease(reviewer: Reviewer, task: ReleasePlanTask): Promise<ReleasePlan> {
  const { api } = reviewer;
  const { restores, ...proposed } = await propose(api, task);
  const { request, source, content, history, operation } = proposed;
  const review = await reviewRelease(reviewer, proposed);
  const { objects, reviewed, workloads, order, strays, findings } = review;
  const places = new Map(objects.map((object, place) => [object, place]));
  const { specs, inputs } = stagesOf(findings.some(isError) ? [] : order, {
    source,
    isChart: content.chart !== undefined,
    force: request.force,
    cluster: task.cluster,
    progressDeadline: request.progressDeadline,
    placeOf: (object) => places.get(object) as number,
    settingsOf: (workload) => review.settings.get(workload) as Settings,
    goesAhead: (workload) => workloads.get(workload)?.action === 'create' && !workloads.get(workload)?.lacks,
    isNew: (object) => !reviewed.get(object)?.live,
    restarts: (workload) => workloads.get(workload)?.restarts ?? false,
    isTaken: (object) => reviewed.get(object)?.isTaken ?? false,
  });

  const changes = changesIn(review, request.prune);
  const serving = lastGood(history);
  const isDue = order.length > 0 || changes.length > 0 || (await isNews(api, history, content));
  const number = nextNumber(history, content.chart !== undefined);
  const stale = [...workloads.values()]
    .filter(({ changedConfig }) => changedConfig.length > 0)
    .map(({ object }) => identityOf(object));
  // Each rollout tells of its own warnings.
  const repeated = new Set(
    [...workloads.values()].flatMap((each) => (each.action === 'none' || each.isTaken ? [] : each.findings)),
  );
  const pace = operation === 'rollback' ? undefined : paceIn(request);
  return {
    findings: findings.filter((finding) => isError(finding) || !repeated.has(finding)).slice(0, MOST_FINDINGS),
    report: {
      revision: isDue ? number : (serving?.number ?? null),
      previous: serving?.number ?? null,
      restores,
      pruned: [],
    },
    change: summaryOf(changes, request.namespace),
    objects: changes.map(({ object, namespace, action }) => ({ object, namespace, action })),
    cluster: task.cluster,
    scopes: scopesOf([...reviewed.keys(), ...strays.map(({ ref }) => stubOf(ref))]),
    stages: specs,
    inputs,
    revision: isDue ? { source, number, operation, stamp: stampOf(history), stale, pace } : undefined,
    fallback: content.chart?.noHooks ? undefined : serving?.source,
  };
}

async function propose(
  api: KubeApi,
  { release: request, undoes }: ReleasePlanTask,
): Promise<Proposed & { restores?: number }> {
  const { name, namespace, stored, toRevision = 0 } = request;
  if (!stored) {
    const history = await readHistory(api, request);
    const { source, number } = undoes
      ? sourceBeforeStage(history, undoes)
      : await revisionToRestore(api, history, toRevision);
    return {
      request,
      source,
      content: await loadSource(api, source),
      history,
      operation: 'rollback',
      restores: number,
    };
  }
  const source = { name, namespace, content: stored };
  const [content, history] = await Promise.all([findSource(api, source), readHistory(api, request)]);
  if (content) return { request, source, content, history, operation: operationFor(history, content) };
  throw problem(
    'WrongCluster',
    `The worker does not find the release's objects in namespace ${namespace} at ${api.server}. It seems to be on another cluster than the one where they were stored.`,
    'Choose the worker with --cluster, or the cluster with --context. If this run has waited long, a later deploy may have deleted them: deploy again.',
  );
}

export function changesIn(
  { reviewed, workloads, strays }: Review,
  prunes: boolean,
): (ObjectChange & Partial<Record<'live' | 'wanted', KubeObject>>)[] {
  const written = [...reviewed.values()].flatMap(({ object, action, live, wanted }) => {
    if (action === 'none') return [];
    const fields = (action === 'update' || isHook(object)) && live && wanted ? changedPaths(live, wanted) : [];
    const summary = workloads.get(object)?.report.change ?? { fields, images: changedImages(live, object) };
    return { ...changeTo(object, action, summary), live, wanted };
  });
  const pruned = strays.flatMap(({ found, reason }) =>
    prunes && found && !reason ? { ...changeTo(found.live, 'prune'), live: found.live } : [],
  );
  return [...written, ...pruned];
}

/** The hooks that a rollback to this revision would write. */
export async function rollbackHooksOf(api: KubeApi, source: Source | undefined): Promise<KubeObject[]> {
  const { objects = [] } = (source && (await findSource(api, source))) ?? {};
  return placed(api, [...new Set([...hooksFor('pre-rollback', objects), ...hooksFor('post-rollback', objects)])]);
}

/** Like Helm, a rollback runs the hooks of the revision that it goes back to. */
export async function findRollbackHooks(
  { api }: Pick<Reviewer, 'api'>,
  { source }: { source: Source },
): Promise<Record<'pre' | 'post', Part>> {
  const { objects = [] } = (await findSource(api, source)) ?? {};
  const partFor = (when: 'pre' | 'post'): Part => ({
    source,
    steps: hookSteps(hooksFor(`${when}-rollback`, objects), (hook) => objects.indexOf(hook)),
  });
  return { pre: partFor('pre'), post: partFor('post') };
}
