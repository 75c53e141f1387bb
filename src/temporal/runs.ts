import {
  ApplicationFailure,
  type Client,
  type WorkflowExecutionDescription,
  type WorkflowExecutionInfo,
  WorkflowFailedError,
  WorkflowNotFoundError,
} from '@temporalio/client';
import { isObject } from '../model/json.js';
import type { Result } from '../model/result.js';
import { isOurs, MEMO_KEY, type Memo, type WorkflowRef } from '../model/workflow-contract.js';
import { withDeadline } from './connection.js';

export interface RunRef {
  workflowId: string;
  runId: string;
}

/** What a description and a list's entry have in common. */
export type RunInfo = Omit<WorkflowExecutionInfo, 'raw'>;

type Description = WorkflowExecutionDescription;

const ONLY_THE_CLOSE_EVENT = 2;

export function ignoreNotFound(thrown: unknown): undefined {
  if (!(thrown instanceof WorkflowNotFoundError)) throw thrown;
}

export async function describe(client: Client, workflowId: string, runId?: string): Promise<Description | undefined> {
  return withDeadline(client, () => client.workflow.getHandle(workflowId, runId).describe()).catch(ignoreNotFound);
}

/** Like `describe`, but follows every continue-as-new and reset to the latest run. */
export async function describeLatest(client: Client, { workflowId, runId }: RunRef): Promise<Description | undefined> {
  const run = await describe(client, workflowId, runId);
  const firstRunId = run?.raw.workflowExecutionInfo?.firstRunId;
  if (run?.status.name === 'TERMINATED' && firstRunId)
    return (await withDeadline(client, () => latestRunOf(client, { workflowId, firstRunId }))) ?? run;
  if (run?.status.name !== 'CONTINUED_AS_NEW') return run;
  const { history } = await withDeadline(client, () =>
    client.workflowService.getWorkflowExecutionHistory({
      namespace: client.options.namespace,
      execution: { workflowId, runId },
      // eslint-disable-next-line @typescript-eslint/no-unsafe-enum-assignment -- the client does not export this enum
      historyEventFilterType: ONLY_THE_CLOSE_EVENT,
    }),
  );
  const next = history?.events?.at(-1)?.workflowExecutionContinuedAsNewEventAttributes?.newExecutionRunId;
  return next ? describeLatest(client, { workflowId, runId: next }) : run;
}

export function memoOf({ memo }: RunInfo): Memo | undefined {
  return memo?.[MEMO_KEY] as Memo | undefined;
}

/** A run that an operator has paused in Temporal itself will go on. */
export function isRunning({ status }: Pick<Description, 'status'>): boolean {
  return status.name === 'RUNNING' || status.name === 'PAUSED';
}

/** The run that carries a workflow on, after any reset or continue-as-new. Retention may have deleted its first. */
export async function latestRunOf(client: Client, workflow: WorkflowRef): Promise<Description | undefined> {
  const { workflowId, firstRunId } = workflow;
  const latest = await client.workflow.getHandle(workflowId).describe().catch(ignoreNotFound);
  if (!latest || latest.raw.workflowExecutionInfo?.firstRunId === firstRunId) return latest;
  // The id has been used again, or the server is too old to say which run was first.
  return client.workflow.getHandle(workflowId, firstRunId).describe().catch(ignoreNotFound);
}

/** Waits for a workflow to end. One that was ended from outside, or has been deleted, has no result. */
export async function awaitResult(client: Client, workflow: WorkflowRef): Promise<Result | undefined> {
  // A reset terminates a run, and starts another in its place.
  for (let awaited: string | undefined; ; ) {
    const run = await latestRunOf(client, workflow);
    if (!run || run.runId === awaited) return undefined;
    const result = await resultOfRun(client, run);
    if (result) return result;
    awaited = run.runId;
  }
}

/** Waits for one run, or for the last that it continues as. */
export async function resultOfRun(client: Client, { workflowId, runId }: RunRef): Promise<Result | undefined> {
  try {
    return (await client.workflow.getHandle(workflowId, runId).result()) as Result;
  } catch (thrown) {
    if (!(thrown instanceof WorkflowFailedError)) throw thrown;
    const details: unknown = thrown.cause instanceof ApplicationFailure ? thrown.cause.details?.[0] : undefined;
    return isObject(details) && isOurs(details.type) ? (details as unknown as Result) : undefined;
  }
}
