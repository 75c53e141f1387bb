import { condition, uuid4, workflowInfo } from '@temporalio/workflow';
import type { ObjectTask } from '../../activities/apply/ledger.js';
import type { ApplyRequest } from '../../manifests/apply-request.js';
import { error, type Finding, isError } from '../../model/findings.js';
import { valueAt } from '../../model/json.js';
import type { KubeObject } from '../../model/kubernetes.js';
import { identityOf, isA, labelOfObject } from '../../model/object-kinds.js';
import type { ParentContext } from '../../model/pipeline.js';
import type { Result } from '../../model/result.js';
import { call, readApplyInput } from '../shared/calls.js';
import type { Journal } from '../shared/journal.js';
import { REFUSED } from '../rollout/roll.js';
import { asWorkflow, type Conclusion } from '../shared/run.js';
import { INTERRUPTED, type Steering, unless } from '../shared/steering.js';
import { asStop, Stop } from '../shared/stops.js';

interface Stage {
  journal: Journal;
  steering: Steering;
  /** What every activity is told. */
  base: Pick<ObjectTask, 'request' | 'key'>;
}

/** Applies objects that are not workloads. Anyone can pass an errand, so it counts only from a parent workflow. */
export function apply(input: unknown, _carried?: unknown, given?: ParentContext): Promise<Result> {
  const errand = workflowInfo().parent ? given : undefined;
  return asWorkflow('apply', undefined, async (journal, steering) => {
    const read = await readApplyInput(input, errand?.undo);
    journal.open(
      errand?.undo && read.valid ? { ...read, findings: [] } : read,
      read.valid ? read.request.digest : null,
    );
    if (!read.valid) return REFUSED;
    const { namespace, progressDeadline } = read.request;
    const stage = {
      journal,
      steering,
      base: { request: { namespace, progressDeadline }, key: errand?.key ?? uuid4() },
    };
    if (errand?.undo) return undo(stage);

    const objects = await preflight(journal, narrowed(read.request, errand), !errand);
    if (!objects) return REFUSED;
    if (objects.length === 0) return UNCHANGED;
    const conclusion = await applyAll(stage, objects).catch((thrown: unknown) => goBack(stage, asStop(thrown)));
    if (!errand) await tidy(journal, call(journal, 'forgetApply', 'forget what was replaced', stage.base));
    return conclusion;
  });
}

const UNCHANGED: Conclusion = { outcome: 'unchanged', message: 'Every object is already as its manifest says.' };

function narrowed(request: ApplyRequest, { only }: Partial<ParentContext> = {}): ApplyRequest {
  return only
    ? { ...request, objects: request.objects.filter((object) => only.includes(identityOf(object))) }
    : request;
}

/** The objects that would change, unless something is wrong. */
async function preflight(journal: Journal, request: ApplyRequest, isAlone: boolean): Promise<KubeObject[] | undefined> {
  const { workflowId, firstExecutionRunId: firstRunId } = workflowInfo();
  try {
    const { findings, changing, change } = await call(
      journal,
      'checkApply',
      'check permissions, and dry-run each object',
      { stage: request, alone: isAlone ? { workflowId, firstRunId } : undefined },
    );
    // The journal keeps the last findings only.
    journal.find(...findings.filter((finding) => !isError(finding)), ...findings.filter(isError));
    journal.change = change;
    return findings.some(isError) ? undefined : request.objects.filter((_, index) => changing.includes(index));
  } catch (thrown) {
    journal.find(...asStop(thrown).findings);
    return undefined;
  }
}

async function applyAll(stage: Stage, objects: KubeObject[]): Promise<Conclusion> {
  const { journal, steering, base } = stage;
  const changed: string[] = [];
  let slot = 0;
  for (const object of objects) {
    await mayGoOn(stage);
    const task = { ...base, slot, object };
    const outcome = await (isA(object, 'Job') ? runJob(stage, task) : write(stage, task));
    if (outcome === INTERRUPTED) throw aborted(steering);
    slot += outcome.slots;
    if (outcome.slots === 0) continue;
    changed.push(labelOfObject(object));
    journal.note(`Applied ${labelOfObject(object)}.`);
  }
  if (steering.aborted) throw aborted(steering);
  journal.committed = 'every object has been applied';
  return changed.length === 0 ? UNCHANGED : { outcome: 'succeeded', message: `Applied ${listed(changed)}.` };
}

async function mayGoOn({ journal, steering }: Stage): Promise<void> {
  if (steering.paused) {
    journal.doing('resume', 'Paused.');
    await condition(() => !steering.paused || steering.aborted);
  }
  if (steering.aborted) throw aborted(steering);
}

function aborted({ abortedBy = '' }: Steering): Stop {
  return new Stop('Aborted', [error('Aborted', `Aborted${abortedBy}.`)]);
}

type Applied = { slots: number } | typeof INTERRUPTED;

/** A write that is cancelled may still arrive after the undo has looked, so an abort first gives it time to finish. */
const ABORT_GRACE = '5s';

async function write({ journal, steering }: Stage, task: ObjectTask): Promise<Applied> {
  const label = labelOfObject(task.object);
  journal.doing(null, `Applying ${label}.`);
  const state = { settled: false, overdue: false };
  const writing = unless(
    () => state.overdue,
    () => call(journal, 'applyObject', `apply ${label}`, task),
  );
  const settle = (): void => {
    state.settled = true;
  };
  writing.then(settle, settle);
  await condition(() => state.settled || steering.aborted);
  if (!state.settled) state.overdue = !(await condition(() => state.settled, ABORT_GRACE));
  return writing;
}

async function runJob({ journal, steering }: Stage, task: ObjectTask): Promise<Applied> {
  const label = labelOfObject(task.object);
  journal.doing('pods', `Waiting for ${label}.`);
  try {
    return await unless(
      () => steering.aborted,
      () => call(journal, 'runJob', `run ${label}`, task),
    );
  } finally {
    if (valueAt(task.object, ['spec', 'ttlSecondsAfterFinished']) !== undefined)
      await tidy(journal, call(journal, 'settleJob', `let ${label} expire`, task));
  }
}

/** A failure to tidy up does not change the outcome. */
async function tidy(journal: Journal, work: Promise<unknown>): Promise<void> {
  await work.catch((thrown: unknown) => {
    journal.find(...asStop(thrown).findings.map((finding): Finding => ({ ...finding, severity: 'warning' })));
  });
}

async function putBack(
  { journal, base }: Stage,
  allOrNothing: boolean,
): Promise<{ whole: boolean; declined: boolean; objects: string[] }> {
  journal.committed = 'the objects are being put back';
  journal.doing(null, 'Putting the objects back.');
  try {
    const { findings, declined, objects, change } = await call(
      journal,
      'undoApply',
      'put back what the stage replaced',
      { ...base, allOrNothing },
    );
    journal.find(...findings);
    journal.change ??= change;
    return { whole: !findings.some(isError), declined, objects };
  } catch (thrown) {
    journal.find(...asStop(thrown).findings);
    return { whole: false, declined: false, objects: [] };
  }
}

const PARTLY_BACK: Conclusion = { outcome: 'rollback-failed', message: 'Not every object could be put back.' };

async function goBack(stage: Stage, stop: Stop): Promise<Conclusion> {
  stage.journal.find(...stop.findings);
  const { whole, objects } = await putBack(stage, false);
  if (!whole) return PARTLY_BACK;
  const message = objects.length === 0 ? 'Nothing was changed.' : `Went back on ${listed(objects)}.`;
  return { outcome: stop.kind === 'Aborted' ? 'aborted' : objects.length === 0 ? 'refused' : 'rolled-back', message };
}

async function undo(stage: Stage): Promise<Conclusion> {
  const { whole, declined, objects } = await putBack(stage, true);
  if (declined) return { outcome: 'failed', message: 'The stage cannot be undone. Nothing was changed.' };
  if (!whole) return PARTLY_BACK;
  return {
    outcome: 'succeeded',
    message: objects.length === 0 ? 'The stage had changed nothing.' : `Went back on ${listed(objects)}.`,
  };
}

function listed(labels: string[]): string {
  const shown = labels.slice(0, 5).join(', ');
  return labels.length > 5 ? `${shown} and ${labels.length - 5} more` : shown;
}
