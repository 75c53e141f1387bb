import { setTimeout as sleep } from 'node:timers/promises';
import {
  type Client,
  WorkflowExecutionAlreadyStartedError,
  type WorkflowExecutionDescription,
} from '@temporalio/client';
import { invalidInput, Problem, warning } from '../model/findings.js';
import { isObject, valueAt } from '../model/json.js';
import { EXIT, exitCode } from '../model/result.js';
import { hasStages, MEMO_KEY, type Memo, newMemo, taskQueueOf, usualId } from '../model/workflow-contract.js';
import { hasGrpcCode, keysOf, withDeadline } from '../temporal/connection.js';
import { lastPoll, noWorker } from '../temporal/pollers.js';
import { describe, isRunning, memoOf, type RunRef, resultOfRun } from '../temporal/runs.js';
import { defaultActor } from './shared/actor.js';
import { checkMayStart } from './shared/encryption-guard.js';
import { isHeldPipeline, retryHeld } from './shared/held-pipeline.js';
import { lastTaskOf } from './shared/last-task.js';
import type { Work } from './shared/work.js';

export interface Launch extends Work {
  cluster: string;
  id?: string;
  again?: boolean;
}

interface KeyedLaunch extends Launch {
  /** Every digest under which the same request may have been stored. */
  digests: string[];
}

export interface Launched extends RunRef {
  how: 'started' | 'attached' | 'recorded';
}

/** The start was sent, and its answer did not come. */
export class StartInDoubt extends Problem {
  readonly workflowId: string;

  constructor(workflowId: string) {
    const message = `Temporal did not answer the start of workflow ${workflowId}, which may be running.`;
    super(warning('TemporalUnreachable', message, 'Make the same request again. It attaches, or else starts.'));
    this.workflowId = workflowId;
  }
}

function isUnanswered(thrown: unknown): boolean {
  const causes = [thrown, (thrown as Error | undefined)?.cause];
  return causes.some((cause) => hasGrpcCode(cause, 'DEADLINE_EXCEEDED') || hasGrpcCode(cause, 'UNAVAILABLE'));
}

/** A worker that dies during a workflow task delays the run by this long. Temporal's default is 10 s. */
const WORKFLOW_TASK_TIMEOUT = '2s';
const PICK_UP_TIMEOUT_MS = 5000;
/** The run's start, and a task that was scheduled, started and failed. */
const FIRST_TASK_EVENTS = 4;

/** Starts the workflow, or finds the run that already stands for the same request. */
export async function launch(client: Client, asked: Launch): Promise<Launched> {
  const { id } = asked;
  // A pipeline's digest may cover a Secret's values. An earlier run may have it under an earlier key, or none.
  const keyed = hasStages(asked.type) ? keysOf(client).keyed(asked.digest) : [];
  const input = { actor: defaultActor(), ...asked.input };
  const keyedLaunch = { ...asked, input, digest: keyed[0] ?? asked.digest, digests: [...keyed, asked.digest] };
  for (;;) {
    const choice =
      id === undefined ? await chooseByTarget(client, keyedLaunch) : await chooseByKey(client, keyedLaunch, id);
    if (typeof choice !== 'string') return choice;
    try {
      return await startAs(client, keyedLaunch, choice);
    } catch (thrown) {
      if (!(thrown instanceof WorkflowExecutionAlreadyStartedError)) throw thrown;
    }
  }
}

function refOf({ workflowId, runId }: WorkflowExecutionDescription, how: Launched['how']): Launched {
  return { workflowId, runId, how };
}

/** The open run of the same request, or else a free workflow id. */
async function chooseByTarget(client: Client, asked: KeyedLaunch): Promise<Launched | string> {
  const { type, cluster, namespace, target, digest, digests } = asked;
  const usual = usualId(type, cluster, namespace, target ?? 'pods');
  // A held pipeline keeps its id until its successor has started.
  const ids = [usual, `${usual}/${digest}`, ...(hasStages(type) ? [`${usual}/${digest}-2`] : [])];
  const runs = await Promise.all(ids.map((id) => describe(client, id)));
  const earlier = await Promise.all(digests.slice(1, -1).map((other) => describe(client, `${usual}/${other}`)));
  for (const run of [...runs, ...earlier]) {
    const isSame = run && isRunning(run) && digests.includes(memoOf(run)?.digest ?? '');
    if (isSame && !(await isHeldPipeline(client, run))) return refOf(run, 'attached');
  }
  const free = ids.find((_, index) => !runs[index] || !isRunning(runs[index]));
  if (free === undefined)
    throw invalidInput(`Other requests are running under ${ids.join(' and ')}.`, 'Choose an id with --id.');
  return free;
}

/** For an id that the caller chose: the run that has it, or else the id, to start a run under. */
async function chooseByKey(client: Client, asked: KeyedLaunch, id: string): Promise<Launched | string> {
  const { cluster, digests, again, input } = asked;
  const run = await describe(client, id);
  if (!run) return id;
  const memo = memoOf(run);
  if (memo?.cluster !== cluster || !digests.includes(memo.digest ?? '')) {
    throw invalidInput(`--id: ${id} already stands for another request.`, 'Use a new id for a new request.');
  }
  if (isRunning(run)) return retryHeld(client, run, input).then(() => refOf(run, 'attached'));
  const result = await withDeadline(client, () => resultOfRun(client, run));
  // These exit codes say nothing about the request itself, and a later try may well succeed.
  const transient: number[] = [EXIT.busy, EXIT.unreachable, EXIT.stillRunning];
  return again || !result || transient.includes(exitCode(result)) ? id : refOf(run, 'recorded');
}

/** The clusters that a pipeline's stages name. The input has been checked. */
function clustersIn(input: object): string[] {
  const stages = (valueAt(input, ['stages']) ?? []) as { clusters?: unknown[] | null }[];
  return stages.flatMap(({ clusters }) => clusters ?? []).map((place) => String(isObject(place) ? place.name : place));
}

export async function checkWorker(client: Client, cluster: string): Promise<void> {
  // A worker that has only just started takes a moment to show.
  const deadline = Date.now() + 3000;
  while ((await lastPoll(client, cluster)) === undefined) {
    if (Date.now() > deadline) throw new Problem(noWorker(cluster));
    await sleep(200);
  }
}

async function startAs(client: Client, asked: Launch, workflowId: string): Promise<Launched> {
  const { type, cluster, input, namespace, target, digest, title } = asked;
  await checkWorker(client, cluster);
  await checkMayStart(client, [cluster, ...clustersIn(input)]);
  const memo: Memo = { ...newMemo(type, cluster), namespace, target, targets: target ? [target] : [], digest };
  const { firstExecutionRunId: runId } = await withDeadline(client, () =>
    client.workflow.start(type, {
      workflowId,
      taskQueue: taskQueueOf(cluster),
      args: [input],
      memo: { [MEMO_KEY]: memo },
      staticSummary: namespace === null ? title : `${title} in ${namespace}`,
      workflowTaskTimeout: WORKFLOW_TASK_TIMEOUT,
    }),
  ).catch((thrown: unknown) => {
    throw isUnanswered(thrown) ? new StartInDoubt(workflowId) : thrown;
  });
  try {
    await awaitPickUp(client, cluster, { workflowId, runId });
    if (keysOf(client).encrypts) await awaitDecryption(client, { workflowId, runId });
  } catch (thrown) {
    // The run has started, so an outage now must not be reported as a refusal.
    if (!isUnanswered(thrown)) throw thrown;
  }
  return { workflowId, runId, how: 'started' };
}

/**
 * Temporal lists a dead worker for minutes, so the only proof of a live one is that it takes the work. A run that
 * nobody takes is withdrawn: otherwise it would surprise everyone whenever a worker next starts.
 */
async function awaitPickUp(client: Client, cluster: string, { workflowId, runId }: RunRef): Promise<void> {
  for (const deadline = Date.now() + PICK_UP_TIMEOUT_MS; ; await sleep(50)) {
    const run = await describe(client, workflowId, runId);
    if (!run || run.historyLength > 2 || run.raw.pendingWorkflowTask?.startedTime) return;
    if (Date.now() < deadline) continue;
    // A worker that has polled since is only busy.
    if (((await lastPoll(client, cluster)) ?? 0) > run.startTime.getTime() + 1000) return;
    await withdraw(client, { workflowId, runId });
    throw new Problem(noWorker(cluster));
  }
}

/** A worker that lacks the key takes the run and fails its first task. One that has the key may yet take over. */
async function awaitDecryption(client: Client, ref: RunRef): Promise<void> {
  for (const deadline = Date.now() + PICK_UP_TIMEOUT_MS; ; await sleep(100)) {
    const { done, fault } = await lastTaskOf(client, ref);
    if (done) return;
    if (Date.now() < deadline) continue;
    // A run that has come further may have changed something, and is left to go on.
    if (!fault || ((await describe(client, ref.workflowId, ref.runId))?.historyLength ?? 0) > FIRST_TASK_EVENTS) return;
    await withdraw(client, ref);
    throw new Problem(fault);
  }
}

async function withdraw(client: Client, { workflowId, runId }: RunRef): Promise<void> {
  const handle = client.workflow.getHandle(workflowId, runId);
  await withDeadline(client, () => handle.terminate('No worker took this rollout.'));
  const withdrawal = { namespace: client.options.namespace, workflowExecution: { workflowId, runId } };
  // Deleting takes more rights than starting. Without them the run just stays, as terminated.
  await withDeadline(client, () => client.workflowService.deleteWorkflowExecution(withdrawal)).catch(() => undefined);
}
