import type { KubeApi } from '../../kubernetes/api.js';
import { targetOf } from '../../workloads/bare/successor.js';
import { versionOf } from '../../workloads/common.js';
import type { Proposal, TimedRequest } from '../../workloads/driver.js';
import { driverFor } from '../../workloads/index.js';
import { recall, remember } from '../shared/undo-snapshot.js';
import { templateDigest, withoutServerFields } from '../../manifests/change.js';
import { describeClaims, shrinkDeletesClaims } from '../../manifests/claim-retention.js';
import { type Edit, editsBetween, isResize, undoEdits } from '../../manifests/edits.js';
import { type Finding, Problem, problem, warning } from '../../model/findings.js';
import type { PodTemplate, Workload } from '../../model/kubernetes.js';
import type { ParentContext, SnapshotRef } from '../../model/pipeline.js';
import { formatTarget, type Target } from '../../model/target.js';
import { configurationReadBy } from '../../planning/preflight/references.js';
import { restoreConfig } from '../apply/undo.js';
import { type Context, type FencingToken, withSession } from '../rollout/context.js';
import { withResolution } from '../rollout/resolve-request.js';
import { askedForSince, objectFor, requestsSince } from './later-requests.js';
import { removeWorkload } from './remove-workload.js';

/** A stored format: what a rollout stage replaced. */
interface WorkloadMemory {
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

export function rememberWorkload(context: Context, task: FencingToken & { request: TimedRequest }): Promise<object> {
  return withSession(context, task, async ({ driver, fence, record }) => {
    const { api } = context;
    const request = await withResolution(api, task.request, record.resolution);
    const { live, wanted } = await driver.propose(api, request, record);
    const memory: WorkloadMemory = {
      target: targetOf(wanted),
      version: versionOf(wanted),
      way: live && wayBack(live, wanted, request),
      reads: live ? configurationReadBy(live.spec.template) : [],
      at: Date.now(),
    };
    const { key = '', configs = [] } = request.errand ?? {};
    const ref = { namespace: request.namespace, key };
    await remember(api, ref, 0, memory);
    // For `recover`, which has only the lock.
    if (configs.length > 0 && memory.reads.length > 0)
      await fence.amend((held) => ({ ...held, restoration: { ref, configs } }));
    return {};
  });
}

/** A bare controller has a successor under another name, and is itself deleted unless `leaveOld` keeps it. */
function wayBack(live: Workload, wanted: Workload, { leaveOld }: TimedRequest): WorkloadMemory['way'] {
  if (live.metadata.name === wanted.metadata.name) return { edits: editsBetween(live, wanted, ['paused']) };
  return leaveOld ? { keptController: targetOf(live) } : { controller: withoutServerFields(live) };
}

/** A webhook may stamp the real write differently from its dry run. A second memory then has the version that was stored. */
export async function rememberStamp(api: KubeApi, ref: SnapshotRef): Promise<void> {
  const memory = await recallWorkload(api, ref);
  const live = memory && (await findWorkload(api, ref, memory.target));
  if (live && versionOf(live) !== memory.version) await remember(api, ref, 1, { version: versionOf(live) });
}

export async function recallWorkload(api: KubeApi, ref: SnapshotRef): Promise<WorkloadMemory | undefined> {
  const memory = await recall<WorkloadMemory>(api, ref, 0);
  return memory && { ...memory, ...(await recall<Pick<WorkloadMemory, 'version'>>(api, ref, 1)) };
}

async function mustRecall(api: KubeApi, ref: SnapshotRef): Promise<WorkloadMemory> {
  const memory = await recallWorkload(api, ref);
  if (memory) return memory;
  const message = `Secret rollward-undo-${ref.key}-0, which had what this stage replaced, has been deleted.`;
  throw problem('NoEarlierVersion', message, 'Roll to the version that you want.');
}

/** The change that an undo makes, as the drivers take it. */
export async function reversalOf(
  api: KubeApi,
  { namespace }: TimedRequest,
  { key }: ParentContext,
): Promise<Partial<TimedRequest>> {
  const memory = await mustRecall(api, { namespace, key });
  const { way = { edits: [] } } = memory;
  // This runs again under the lock, and so sees a request that came just before it was taken.
  const { sizeKept } = await weighUndo(api, namespace, memory);
  if ('edits' in way)
    return { reversal: way.edits.filter((edit) => !(sizeKept && isResize(edit))), template: earlierTemplate(memory) };
  return 'controller' in way ? { manifest: way.controller } : { newController: way.keptController };
}

function earlierTemplate({ way }: WorkloadMemory): PodTemplate | undefined {
  const edits = way && 'edits' in way ? way.edits : [];
  return edits.find(({ path }) => path.join('.') === 'spec.template')?.before as PodTemplate | undefined;
}

/** Throws if a later run has asked for the stage's version. Says why its size stays, if it does. */
async function weighUndo(
  api: KubeApi,
  namespace: string,
  { target, way, at }: WorkloadMemory,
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
): Promise<{ memory: WorkloadMemory; live: Workload }> {
  const memory = await mustRecall(api, ref);
  const { target, version } = memory;
  const live = await findWorkload(api, ref, target);
  const earlier = earlierTemplate(memory);
  // A rollback that failed half way has already written the earlier template.
  if (live && [version, earlier && templateDigest(earlier)].includes(versionOf(live))) return { memory, live };
  const message = `Someone has ${live ? 'changed the template of' : 'deleted or replaced'} ${formatTarget(target)} since this stage, and that is not undone.`;
  throw problem('OtherWriter', message, 'Decide with them which version it should have.');
}

/** With no change asked for, a proposal is a look at the workload as it is. */
export function lookAt(api: KubeApi, namespace: string, target: Target): Promise<Proposal<unknown>> {
  return driverFor(target).propose(api, { target, namespace, digest: '', requestedAt: '', force: true });
}

/** Where the cluster does not serve a kind, its driver knows the workload from its controllers. */
async function findWorkload(api: KubeApi, { namespace }: SnapshotRef, target: Target): Promise<Workload | undefined> {
  const served = await api.get<Workload>(target.kind, namespace, target.name);
  if (served) return served;
  try {
    const { live } = await lookAt(api, namespace, target);
    return live && withoutServerFields(live);
  } catch (thrown) {
    if (thrown instanceof Problem) return undefined;
    throw thrown;
  }
}

export interface Restoration {
  ref: SnapshotRef;
  configs: SnapshotRef[];
}

/** The earlier pods may not be able to start with the configuration of the new ones. */
export async function restoreConfigFor(
  { api }: Context,
  { ref, configs }: Restoration,
): Promise<{ findings: Finding[] }> {
  const names = (await recallWorkload(api, ref))?.reads ?? [];
  return { findings: names.length > 0 ? await restoreConfig(api, configs, { namespace: ref.namespace, names }) : [] };
}

/** Gives the workload to roll back. One that the stage created has no earlier version, and is deleted here. */
export async function prepareUndo(
  context: Context,
  task: Restoration & { halfDone?: boolean },
): Promise<{ target?: string; findings: Finding[]; message?: string }> {
  const { api } = context;
  if (task.halfDone && !(await recallWorkload(api, task.ref)))
    return { findings: [], message: 'It had changed nothing.' };
  const { way, target } = await mustRecall(api, task.ref);
  if (!way && !(await findWorkload(api, task.ref, target))) return { findings: [] };
  const { live, memory } = await checkStillOurs(api, task.ref);
  const { sizeKept } = await weighUndo(api, task.ref.namespace, memory);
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
  return { findings: await removeWorkload(api, live) };
}
