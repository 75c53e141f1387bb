import type { KubeApi } from '../../kubernetes/api.js';
import { targetOf } from '../../kubernetes/drivers/bare-successor.js';
import { versionOf } from '../../kubernetes/drivers/common.js';
import type { Proposal, TimedRequest } from '../../kubernetes/drivers/driver.js';
import { driverFor } from '../../kubernetes/drivers/index.js';
import { recall, remember } from '../../kubernetes/memory.js';
import { withoutServerFields } from '../../manifests/change.js';
import { type Edit, editsBetween } from '../../manifests/edits.js';
import { type Finding, Problem, problem } from '../../model/findings.js';
import type { PodTemplate, Workload } from '../../model/kubernetes.js';
import type { Errand, MemoryRef } from '../../model/pipeline.js';
import { formatTarget, type Target } from '../../model/target.js';
import { configurationReadBy } from '../../planning/preflight/references.js';
import { restoreConfig } from '../apply/undo.js';
import { type Context, type Turn, withSession } from '../context.js';
import { withResolution } from '../resolve-request.js';

/** A stored format: what a rollout stage replaced. */
interface WorkloadMemory {
  /** The workload that has the new version, and that version. */
  target: Target;
  version: string;
  /** Absent if the stage created the workload. */
  way?: { edits: Edit[] } | { controller: Workload } | { keptController: Target };
  /** The ConfigMaps and Secrets that the earlier version reads. */
  reads: string[];
}

export function rememberWorkload(context: Context, task: Turn & { request: TimedRequest }): Promise<object> {
  return withSession(context, task, async ({ driver, record }) => {
    const { api } = context;
    const request = await withResolution(api, task.request, record.resolution);
    const { live, wanted } = await driver.propose(api, request, record);
    const memory: WorkloadMemory = {
      target: targetOf(wanted),
      version: versionOf(wanted),
      way: live && wayBack(live, wanted, request),
      reads: live ? configurationReadBy(live.spec.template) : [],
    };
    await remember(api, { namespace: request.namespace, key: request.errand?.key ?? '' }, 0, memory);
    return {};
  });
}

/** A bare controller has a successor under another name, and is itself deleted unless `leaveOld` keeps it. */
function wayBack(live: Workload, wanted: Workload, { leaveOld }: TimedRequest): WorkloadMemory['way'] {
  if (live.metadata.name === wanted.metadata.name) return { edits: editsBetween(live, wanted, ['paused']) };
  return leaveOld ? { keptController: targetOf(live) } : { controller: withoutServerFields(live) };
}

export function recallWorkload(api: KubeApi, ref: MemoryRef): Promise<WorkloadMemory | undefined> {
  return recall<WorkloadMemory>(api, ref, 0);
}

async function mustRecall(api: KubeApi, ref: MemoryRef): Promise<WorkloadMemory> {
  const memory = await recallWorkload(api, ref);
  if (memory) return memory;
  const message = `Secret rollward-undo-${ref.key}-0, which had what this stage replaced, has been deleted.`;
  throw problem('NoEarlierVersion', message, 'Roll to the version that you want.');
}

/** The change that an undo makes, as the drivers take it. */
export async function reversalOf(
  api: KubeApi,
  { namespace }: TimedRequest,
  { key }: Errand,
): Promise<Partial<TimedRequest>> {
  const { way = { edits: [] } } = await mustRecall(api, { namespace, key });
  if ('edits' in way) {
    const template = way.edits.find(({ path }) => path.join('.') === 'spec.template')?.before as
      | PodTemplate
      | undefined;
    return { reversal: way.edits, template };
  }
  return 'controller' in way ? { manifest: way.controller } : { newController: way.keptController };
}

export async function checkStillOurs(
  api: KubeApi,
  ref: MemoryRef,
): Promise<{ memory: WorkloadMemory; live: Workload }> {
  const memory = await mustRecall(api, ref);
  const { target, version } = memory;
  const live = await findWorkload(api, ref, target);
  if (live && versionOf(live) === version) return { memory, live };
  const message = `Someone has ${live ? 'changed the template of' : 'deleted or replaced'} ${formatTarget(target)} since this stage, and that is not undone.`;
  throw problem('OtherWriter', message, 'Decide with them which version it should have.');
}

/** With no change asked for, a proposal is a look at the workload as it is. */
export function lookAt(api: KubeApi, namespace: string, target: Target): Promise<Proposal<unknown>> {
  return driverFor(target).propose(api, { target, namespace, digest: '', requestedAt: '', force: true });
}

/** Where the cluster does not serve a kind, its driver knows the workload from its controllers. */
async function findWorkload(api: KubeApi, { namespace }: MemoryRef, target: Target): Promise<Workload | undefined> {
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

interface Restoration {
  ref: MemoryRef;
  configs: MemoryRef[];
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
  task: Restoration,
): Promise<{ target?: string; findings: Finding[] }> {
  const { api } = context;
  const { way, target } = await mustRecall(api, task.ref);
  if (!way && !(await findWorkload(api, task.ref, target))) return { findings: [] };
  const { live } = await checkStillOurs(api, task.ref);
  if (way) return { target: formatTarget(target), ...(await restoreConfigFor(context, task)) };
  if (!live.metadata.uid)
    throw problem(
      'NoEarlierVersion',
      `${formatTarget(target)} was created by this stage, and is only its controllers here.`,
      'Delete them.',
    );
  await api.delete(live);
  return { findings: [] };
}
