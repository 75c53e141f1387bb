// An `apply` that is a release's stage. Its objects come from the cluster, and never pass through Temporal.
import { spentHooks } from '../../manifests/helm-hooks.js';
import { asWarning, type Finding, findingsOf } from '../../model/findings.js';
import { valueAt } from '../../model/json.js';
import { identityOf, isA, labelOfObject } from '../../model/object-kinds.js';
import { type ObjectRef, type Part, type PartStep, refTo } from '../../model/release.js';
import { intentToApply } from '../approvals/intents.js';
import { objectsOf } from '../release/source.js';
import type { Context } from '../shared/context.js';
import { awaitObjects } from './await.js';
import { deleteHook, runHook } from './hook.js';
import { runJob, settleJob } from './job.js';
import type { BatchTask } from './ledger.js';
import { applyObjects } from './write.js';
import type { Guarded } from '../shared/late-writes.js';

export interface StepTask extends BatchTask {
  part: Omit<Part, 'steps'>;
  step: PartStep;
  /** Only these of a batch are written, by `identityOf`. */
  only?: string[];
}

/** `written` is for the audit record, which needs the namespaces too. */
export async function applyStep(
  context: Guarded,
  task: StepTask,
): Promise<{ slots: number; changed: string[]; written?: ObjectRef[] }> {
  const { api } = context;
  const { part, step, only, ...base } = task;
  if (step.action === 'await') {
    await awaitObjects(context, { ...base, objects: step.objects });
    return { slots: 0, changed: [] };
  }
  const objectAt = await objectsOf(api, part);
  const objects = (step.action === 'write' ? step.objects : [step.object]).map(objectAt);
  // A release runs its rollback hooks itself.
  const rollsBack = step.action === 'hook' ? part.source : undefined;
  await context.policies?.require({ ...(await intentToApply(api, objects, base.request.namespace)), rollsBack });
  if (step.action === 'write') {
    const batch = objects.filter((object) => only?.includes(identityOf(object)) ?? true);
    const { slots, changed } = await applyObjects(
      context,
      { ...base, bridges: step.bridges, force: part.force },
      batch,
    );
    return { slots, changed: changed.map(labelOfObject), written: changed.map(refTo) };
  }
  const { slots } = await (step.action === 'job' ? runJob : runHook)(context, {
    ...base,
    object: objectAt(step.object),
  });
  return { slots, changed: [step.label], written: [refTo(objectAt(step.object))] };
}

export interface TidyTask extends Omit<StepTask, 'step' | 'slot' | 'only'> {
  /** The Jobs and hooks that were started, in order. */
  started: (PartStep & { action: 'job' | 'hook' })[];
  /** The last of them did not succeed. */
  failed: boolean;
}

/** Now that their outcomes are recorded, Jobs may expire, and hooks are deleted as their policies say. */
export async function tidySteps(
  { api, policies }: Context,
  { part, started, failed, ...base }: TidyTask,
): Promise<{ findings: Finding[] }> {
  const objectAt = await objectsOf(api, part);
  const objects = started.map(({ object }) => objectAt(object));
  await policies?.requireNow(
    { ...(await intentToApply(api, objects, base.request.namespace)), rollsBack: part.source },
    'Delete its Jobs and hooks yourself, if they may go.',
  );
  for (const object of objects)
    if (isA(object, 'Job') && valueAt(object, ['spec', 'ttlSecondsAfterFinished']) !== undefined)
      await settleJob(api, { ...base, slot: 0, object });
  const hooks = objects.filter((_, index) => started[index]?.action === 'hook');
  const last = failed ? hooks.at(-1) : undefined;
  const findings = last && isA(last, 'Pod') ? await deleteHook(api, last, true).catch(findingsOf) : [];
  for (const hook of spentHooks(hooks, last)) findings.push(...(await deleteHook(api, hook).catch(findingsOf)));
  return { findings: findings.map(asWarning) };
}
