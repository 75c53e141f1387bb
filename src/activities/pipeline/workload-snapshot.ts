import type { KubeApi } from '../../kubernetes/api.js';
import { templateDigest, withoutServerFields } from '../../manifests/change.js';
import { describeClaims, shrinkDeletesClaims } from '../../manifests/claim-retention.js';
import { type Edit, isResize, undoEdits } from '../../manifests/edits.js';
import { type Finding, findingsOf, Problem, problem, warning } from '../../model/findings.js';
import type { PodTemplate, Workload } from '../../model/kubernetes.js';
import type { ParentContext, SnapshotRef } from '../../model/pipeline.js';
import { formatTarget, type Target } from '../../model/target.js';
import { versionOf } from '../../workloads/common.js';
import type { Proposal, TimedRequest } from '../../workloads/driver.js';
import { driverFor } from '../../workloads/index.js';
import { removeFinalized, restoreConfig } from '../apply/undo-early.js';
import { intentToWrite } from '../approvals/intents.js';
import type { Context } from '../shared/context.js';
import { readSnapshot, saveSnapshot } from '../shared/undo-snapshot.js';
import { askedForSince, objectFor, requestsSince } from './later-requests.js';
import { removeWorkload } from './remove-workload.js';

/** A stored format: what a rollout stage replaced. */
export interface WorkloadSnapshot {
  /** The workload that has the new version, and that version. */
  target: Target;
  version: string;
  /** Absent if the stage created the workload. */
  way?: { edits: Edit[] } | { controller: Workload } | { keptController: Target };
  /** The ConfigMaps and Secrets that the earlier version reads. */
  reads: string[];
  /** When the stage came to it, in milliseconds. */
  at?: number;
}

/** A webhook may stamp the real write differently from its dry run. A second snapshot then has the version that was stored. */
export async function saveStampedVersion(api: KubeApi, ref: SnapshotRef): Promise<void> {
  const snapshot = await readWorkloadSnapshot(api, ref);
  const live = snapshot && (await findWorkload(api, ref, snapshot.target));
  if (live && versionOf(live) !== snapshot.version) await saveSnapshot(api, ref, 1, { version: versionOf(live) });
}

export async function readWorkloadSnapshot(api: KubeApi, ref: SnapshotRef): Promise<WorkloadSnapshot | undefined> {
  const snapshot = await readSnapshot<WorkloadSnapshot>(api, ref, 0);
  return snapshot && { ...snapshot, ...(await readSnapshot<Pick<WorkloadSnapshot, 'version'>>(api, ref, 1)) };
}

async function requireSnapshot(api: KubeApi, ref: SnapshotRef): Promise<WorkloadSnapshot> {
  const snapshot = await readWorkloadSnapshot(api, ref);
  if (snapshot) return snapshot;
  const message = `Secret rollward-undo-${ref.key}-0, which had what this stage replaced, has been deleted.`;
  throw problem('NoEarlierVersion', message, 'Roll to the version that you want.');
}

/** The change that an undo makes, as the drivers take it. */
export async function reversalOf(
  api: KubeApi,
  { namespace }: TimedRequest,
  { key }: ParentContext,
): Promise<Partial<TimedRequest>> {
  const snapshot = await requireSnapshot(api, { namespace, key });
  const { way = { edits: [] } } = snapshot;
  // This runs again under the lock, and so sees a request that came just before it was taken.
  const { sizeKept } = await weighUndo(api, namespace, snapshot);
  if ('edits' in way)
    return { reversal: way.edits.filter((edit) => !(sizeKept && isResize(edit))), template: earlierTemplate(snapshot) };
  return 'controller' in way ? { manifest: way.controller } : { newController: way.keptController };
}

function earlierTemplate({ way }: WorkloadSnapshot): PodTemplate | undefined {
  const edits = way && 'edits' in way ? way.edits : [];
  return edits.find(({ path }) => path.join('.') === 'spec.template')?.before as PodTemplate | undefined;
}

/** Throws if a later run has asked for the stage's version. Says why its size stays, if it does. */
async function weighUndo(
  api: KubeApi,
  namespace: string,
  { target, way, at }: WorkloadSnapshot,
): Promise<{ sizeKept?: Finding }> {
  const object = objectFor(namespace, target);
  const requests = await requestsSince(api, object, at);
  const edits = way && 'edits' in way ? way.edits : undefined;
  const binding = requests.findLast(({ sizeOnly }) => !sizeOnly || !edits);
  if (binding) throw new Problem(askedForSince(object, binding));
  if (!edits?.some(isResize)) return {};
  const keeps = (why: string): { sizeKept: Finding } => ({
    sizeKept: warning('NotUndone', `${formatTarget(target)} keeps its size: ${why}.`, 'Scale it yourself, if need be.'),
  });
  if (requests[0]) return keeps(`workflow ${requests[0].by.workflowId} has asked for it since`);
  const live = await api.get<Workload>(target.kind, namespace, target.name);
  const undone = live && undoEdits(live, edits);
  if (!undone || !shrinkDeletesClaims(live, undone)) return {};
  return keeps(`whenScaled is Delete, so a shrink would delete ${describeClaims(live, undone.spec.replicas)}`);
}

export async function checkStillOurs(
  api: KubeApi,
  ref: SnapshotRef,
): Promise<{ snapshot: WorkloadSnapshot; live: Workload }> {
  const snapshot = await requireSnapshot(api, ref);
  const { target, version } = snapshot;
  const live = await findWorkload(api, ref, target);
  const earlier = earlierTemplate(snapshot);
  // A rollback that failed half way has already written the earlier template.
  if (live && [version, earlier && templateDigest(earlier)].includes(versionOf(live))) return { snapshot, live };
  const message = `Someone has ${live ? 'changed the template of' : 'deleted or replaced'} ${formatTarget(target)} since this stage, and that is not undone.`;
  throw problem('OtherWriter', message, 'Decide with them which version it should have.');
}

/** With no change asked for, a proposal is a look at the workload as it is. */
export function lookAt(api: KubeApi, namespace: string, target: Target): Promise<Proposal<unknown>> {
  return driverFor(target).propose(api, { target, namespace, digest: '', requestedAt: '', force: true });
}

/** Returns `undefined` for a workload that its driver refuses, as it does one that has been deleted. */
export function lookIfThere(api: KubeApi, namespace: string, target: Target): Promise<Proposal<unknown> | undefined> {
  return lookAt(api, namespace, target).catch((thrown: unknown) => void findingsOf(thrown));
}

/** Where the cluster does not serve a kind, its driver knows the workload from its controllers. */
async function findWorkload(api: KubeApi, { namespace }: SnapshotRef, target: Target): Promise<Workload | undefined> {
  const served = await api.get<Workload>(target.kind, namespace, target.name);
  if (served) return served;
  const live = (await lookIfThere(api, namespace, target))?.live;
  return live && withoutServerFields(live);
}

export interface Restoration {
  ref: SnapshotRef;
  configs: SnapshotRef[];
}

/** The earlier pods may not be able to start with the configuration of the new ones. */
export async function restoreConfigFor(
  { api }: Pick<Context, 'api'>,
  { ref, configs }: Restoration,
): Promise<{ findings: Finding[] }> {
  const names = (await readWorkloadSnapshot(api, ref))?.reads ?? [];
  return { findings: names.length > 0 ? await restoreConfig(api, configs, { namespace: ref.namespace, names }) : [] };
}

/** Gives the workload to roll back. One that the stage created has no earlier version, and is deleted here. */
export async function prepareUndo(
  context: Context,
  task: Restoration & { halfDone?: boolean },
): Promise<{ target?: string; findings: Finding[]; message?: string }> {
  const { api } = context;
  if (task.halfDone && !(await readWorkloadSnapshot(api, task.ref)))
    return { findings: [], message: 'It had changed nothing.' };
  const { way, target } = await requireSnapshot(api, task.ref);
  if (!way && !(await findWorkload(api, task.ref, target))) return { findings: [] };
  const { live, snapshot } = await checkStillOurs(api, task.ref);
  const { sizeKept } = await weighUndo(api, task.ref.namespace, snapshot);
  await context.policies?.require({
    ...intentToWrite([objectFor(task.ref.namespace, target)], task.ref.namespace),
    restores: task.ref,
  });
  if (way) {
    const { findings } = await restoreConfigFor(context, task);
    return { target: formatTarget(target), findings: [...findings, ...(sizeKept ? [sizeKept] : [])] };
  }
  if (!live.metadata.uid)
    throw problem(
      'NoEarlierVersion',
      `${formatTarget(target)} was created by this stage, and is only its controllers here.`,
      'Delete them.',
    );
  await removeFinalized(context, task.configs);
  return { findings: await removeWorkload(api, live) };
}
