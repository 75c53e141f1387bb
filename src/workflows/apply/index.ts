import { uuid4 } from '@temporalio/workflow';
import type { ObjectTask } from '../../activities/apply/ledger.js';
import type { ApplyRequest } from '../../manifests/apply-request.js';
import { isError } from '../../model/findings.js';
import { valueAt } from '../../model/json.js';
import type { KubeObject } from '../../model/kubernetes.js';
import { identityOf, isA, labelOfObject } from '../../model/object-kinds.js';
import type { Result } from '../../model/result.js';
import { formatTarget } from '../../model/target.js';
import { parentContextIn } from '../shared/this-workflow.js';
import { INTERRUPTED, unless } from '../shared/interrupt.js';
import { asWorkflow, type Conclusion, REFUSED, type Run, thisWorkflow } from '../shared/run.js';
import { stopOrRethrow, type Stop } from '../shared/stops.js';
import { applyPart } from './part.js';
import { type Apply, finish, listed, mayGoOn, tidy, UNCHANGED, withGrace } from './stage.js';

/** Applies objects that are not workloads, in order, and puts them back if one fails. */
export function apply(input: unknown, _continued?: unknown, fromParent?: unknown): Promise<Result> {
  const parent = parentContextIn(fromParent);
  return asWorkflow('apply', input, undefined, async (run) => {
    const read = await run.callLocal('readApplyInput', input, parent?.undo ?? parent?.part !== undefined);
    const opening = parent?.undo && read.valid ? { ...read, findings: [] } : read;
    run.journal.open(opening, read.valid ? read.request.digest : null);
    run.gates.setUp(read, parent?.permit);
    if (!read.valid) return REFUSED;
    const { namespace, progressDeadline } = read.request;
    const stage = { ...run, base: { request: { namespace, progressDeadline }, key: parent?.key ?? uuid4() } };
    if (parent?.undo) return undo(stage, parent.part && true);

    const back = (thrown: unknown): Promise<Conclusion> => goBack(stage, stopOrRethrow(thrown));
    if (parent?.part) return applyPart(stage, parent.part, parent.only, back);

    const objects = await preflight(run, narrowed(read.request, parent?.only), !parent);
    if (!objects) return REFUSED;
    if (objects.length === 0 && !read.request.waitFor) return UNCHANGED;
    const conclusion = await applyAll(stage, objects, read.request).catch(back);
    // A pipeline keeps the snapshot for its undo.
    if (!parent) await tidy(run, run.call('forgetApply', 'forget what was replaced', stage.base));
    return conclusion;
  });
}

function narrowed(request: ApplyRequest, only: string[] | undefined): ApplyRequest {
  return only
    ? { ...request, objects: request.objects.filter((object) => only.includes(identityOf(object))) }
    : request;
}

/** The objects that would change, unless something is wrong. */
async function preflight(
  { journal, call }: Run,
  request: ApplyRequest,
  isAlone: boolean,
): Promise<KubeObject[] | undefined> {
  const task = { stage: request, alone: isAlone ? thisWorkflow() : undefined };
  const { findings, changing, change } = await call('checkApply', 'check permissions, and dry-run each object', task);
  // The journal keeps the last findings only.
  journal.find(...findings.filter((finding) => !isError(finding)), ...findings.filter(isError));
  journal.show({ change });
  return findings.some(isError) ? undefined : request.objects.filter((_, index) => changing.includes(index));
}

async function applyAll(stage: Apply, objects: KubeObject[], { bridges, waitFor }: ApplyRequest): Promise<Conclusion> {
  const { journal, steering, call, base } = stage;
  const changed: string[] = [];
  let slot = 0;
  for (const object of objects) {
    await mayGoOn(stage);
    const task = { ...base, slot, object, ...(isA(object, 'Service') && { bridges }) };
    const outcome = await (isA(object, 'Job') ? runJob(stage, task) : write(stage, task));
    if (outcome === INTERRUPTED) throw steering.abortion();
    slot += outcome.slots;
    if (outcome.slots === 0) continue;
    changed.push(labelOfObject(object));
    journal.record('applied', `Applied ${labelOfObject(object)}.`);
  }
  if (waitFor) {
    journal.doing('pods', 'Waiting for objects to become ready.');
    const task = { ...base, objects: waitFor };
    await unless(
      () => steering.aborted,
      () => call('awaitObjects', `wait for ${listed(waitFor.map(formatTarget))}`, task),
    );
  }
  return finish(stage, changed, objects.length === 0);
}

type Applied = { slots: number } | typeof INTERRUPTED;

function write(stage: Apply, task: ObjectTask): Promise<Applied> {
  const label = labelOfObject(task.object);
  stage.journal.doing(null, `Applying ${label}.`);
  return withGrace(stage, () => stage.call('applyObject', `apply ${label}`, task));
}

async function runJob(stage: Apply, task: ObjectTask): Promise<Applied> {
  const { journal, steering, call } = stage;
  const label = labelOfObject(task.object);
  journal.doing('pods', `Waiting for ${label}.`);
  try {
    return await unless(
      () => steering.aborted,
      () => call('runJob', `run ${label}`, task),
    );
  } finally {
    if (valueAt(task.object, ['spec', 'ttlSecondsAfterFinished']) !== undefined)
      await tidy(stage, call('settleJob', `let ${label} expire`, task));
  }
}

async function putBack(
  { journal, steering, call, base }: Apply,
  allOrNothing: boolean,
  isPart?: boolean,
): Promise<{ whole: boolean; declined: boolean; objects: string[] }> {
  steering.close('the objects are being put back');
  journal.doing(null, 'Putting the objects back.');
  try {
    const { findings, declined, objects, change } = await call('undoApply', 'put back what the stage replaced', {
      ...base,
      allOrNothing,
      isPart,
    });
    journal.find(...findings);
    if (allOrNothing) journal.show({ change });
    return { whole: !findings.some(isError), declined, objects };
  } catch (thrown) {
    journal.find(...stopOrRethrow(thrown).findings);
    return { whole: false, declined: false, objects: [] };
  }
}

const PARTLY_BACK: Readonly<Conclusion> = {
  outcome: 'rollback-failed',
  message: 'Not every object could be put back.',
};

async function goBack(stage: Apply, stop: Stop): Promise<Conclusion> {
  stage.journal.find(...stop.findings);
  const { whole, objects } = await putBack(stage, false);
  if (!whole) return PARTLY_BACK;
  const message = objects.length === 0 ? 'Nothing was changed.' : `Went back on ${listed(objects)}.`;
  return { outcome: stop.kind === 'Aborted' ? 'aborted' : objects.length === 0 ? 'refused' : 'rolled-back', message };
}

async function undo(stage: Apply, isPart?: boolean): Promise<Conclusion> {
  const { whole, declined, objects } = await putBack(stage, true, isPart);
  if (declined) return { outcome: 'failed', message: 'The stage cannot be undone. Nothing was changed.' };
  if (!whole) return PARTLY_BACK;
  return {
    outcome: 'succeeded',
    message: objects.length === 0 ? 'The stage had changed nothing.' : `Went back on ${listed(objects)}.`,
  };
}
