import { setTimeout as sleep } from 'node:timers/promises';
import {
  type Client,
  isGrpcServiceError,
  WorkflowExecutionAlreadyStartedError,
  type WorkflowExecutionDescription,
} from '@temporalio/client';
import { isRunning, resultOfRun } from '../temporal/await-result.js';
import { invalidInput, Problem, warning } from '../model/findings.js';
import { isObject, valueAt } from '../model/json.js';
import { EXIT, exitCode } from '../model/result.js';
import { MEMO_KEY, type Memo, newMemo, taskQueueOf, usualId, type WorkflowType } from '../model/workflow-contract.js';
import type { RunRef } from './find.js';
import { checkMayStart } from './shared/encryption-guard.js';
import { isHeldPipeline, retryHeld } from './shared/held-pipeline.js';
import { describe, keysOf, lastPoll, memoOf, noWorker, promptly } from '../temporal/connection.js';
import { lastTaskOf } from './shared/last-task.js';

export interface Work {
  type: WorkflowType;
  input: object;
  /** A pipeline may have none. */
  namespace: string | null;
  /** A scheduler may be named by its pods' labels instead. */
  target: string | null;
  digest: string;
  title: string;
}

export interface Launch extends Work {
  cluster: string;
  id?: string;
  again?: boolean;
}

interface Order extends Launch {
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

/** gRPC's DEADLINE_EXCEEDED and UNAVAILABLE. */
const UNANSWERED = [4, 14];

function isUnanswered(thrown: unknown): boolean {
  const causes = [thrown, (thrown as Error | undefined)?.cause];
  return causes.some((cause) => isGrpcServiceError(cause) && UNANSWERED.includes(cause.code));
}

/** A kill just after a write costs this timeout, which is 10 s by default. */
const WORKFLOW_TASK_TIMEOUT = '2s';
const WORKER_PATIENCE_MS = 5000;
/** The run's start, and a task that was scheduled, started and failed. */
const FIRST_TASK_EVENTS = 4;

/** Starts the rollout, or finds the run that already stands for the same request. */
export async function launch(client: Client, asked: Launch): Promise<Launched> {
  // A pipeline's digest may cover a Secret's values. An earlier run may have it under an earlier key, or none.
  const keyed = asked.type === 'pipeline' ? keysOf(client).keyed(asked.digest) : [];
  const order = { ...asked, digest: keyed[0] ?? asked.digest, digests: [...keyed, asked.digest] };
  for (;;) {
    const choice =
      order.id === undefined ? await chooseByTarget(client, order) : await chooseByKey(client, order, order.id);
    if (typeof choice !== 'string') return choice;
    try {
      return await startAs(client, order, choice);
    } catch (thrown) {
      if (!(thrown instanceof WorkflowExecutionAlreadyStartedError)) throw thrown;
    }
  }
}

function refOf({ workflowId, runId }: WorkflowExecutionDescription, how: Launched['how']): Launched {
  return { workflowId, runId, how };
}

async function chooseByTarget(
  client: Client,
  { type, cluster, namespace, target, digest, digests }: Order,
): Promise<Launched | string> {
  const usual = usualId(type, cluster, namespace, target ?? 'pods');
  // A held pipeline keeps its id until its successor has started.
  const ids = [usual, `${usual}/${digest}`, ...(type === 'pipeline' ? [`${usual}/${digest}-2`] : [])];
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

async function chooseByKey(
  client: Client,
  { cluster, digests, again, input }: Order,
  id: string,
): Promise<Launched | string> {
  const run = await describe(client, id);
  if (!run) return id;
  const memo = memoOf(run);
  if (memo?.cluster !== cluster || !digests.includes(memo.digest ?? '')) {
    throw invalidInput(`--id: ${id} already stands for another request.`, 'Use a new id for a new request.');
  }
  if (isRunning(run)) return retryHeld(client, run, input).then(() => refOf(run, 'attached'));
  const result = await promptly(client, () => resultOfRun(client, run));
  // These say nothing about the request itself, and a later try may well succeed.
  const passing: number[] = [EXIT.busy, EXIT.unreachable, EXIT.stillRunning];
  return again || !result || passing.includes(exitCode(result)) ? id : refOf(run, 'recorded');
}

/** Those that a pipeline's stages name. Its input has been checked. */
function clustersIn(input: object): string[] {
  const stages = (valueAt(input, ['stages']) ?? []) as { clusters?: unknown[] | null }[];
  return stages.flatMap(({ clusters }) => clusters ?? []).map((place) => String(isObject(place) ? place.name : place));
}

async function startAs(client: Client, order: Launch, workflowId: string): Promise<Launched> {
  const { type, cluster, input, namespace, target, digest, title } = order;
  // A worker that has only just started takes a moment to show.
  const deadline = Date.now() + 3000;
  while ((await lastPoll(client, cluster)) === undefined) {
    if (Date.now() > deadline) throw new Problem(noWorker(cluster));
    await sleep(200);
  }
  await checkMayStart(client, [cluster, ...clustersIn(input)]);
  const memo: Memo = { ...newMemo(type, cluster), namespace, target, targets: target ? [target] : [], digest };
  const { firstExecutionRunId: runId } = await promptly(client, () =>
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
    // It has started, and must not be reported as refused.
    if (!isUnanswered(thrown)) throw thrown;
  }
  return { workflowId, runId, how: 'started' };
}

/**
 * Temporal lists a dead worker for minutes, so the only proof of a live one is that it takes the work. A run that
 * nobody takes is withdrawn: otherwise it would surprise everyone whenever a worker next starts.
 */
async function awaitPickUp(client: Client, cluster: string, { workflowId, runId }: RunRef): Promise<void> {
  for (const deadline = Date.now() + WORKER_PATIENCE_MS; ; await sleep(50)) {
    const run = await describe(client, workflowId, runId);
    if (!run || run.historyLength > 2 || run.raw.pendingWorkflowTask?.startedTime) return;
    if (Date.now() < deadline) continue;
    // A worker that has polled since is only busy.
    if (((await lastPoll(client, cluster)) ?? 0) > run.startTime.getTime() + 1000) return;
    await withdraw(client, { workflowId, runId });
    throw new Problem(noWorker(cluster));
  }
}

/** A worker that lacks the key takes the run and fails its first task. Another is given time to do better. */
async function awaitDecryption(client: Client, ref: RunRef): Promise<void> {
  for (const deadline = Date.now() + WORKER_PATIENCE_MS; ; await sleep(100)) {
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
  await promptly(client, () => client.workflow.getHandle(workflowId, runId).terminate('No worker took this rollout.'));
  const withdrawal = { namespace: client.options.namespace, workflowExecution: { workflowId, runId } };
  // Deleting takes more rights than starting. Without them the run just stays, as terminated.
  await promptly(client, () => client.workflowService.deleteWorkflowExecution(withdrawal)).catch(() => undefined);
}
