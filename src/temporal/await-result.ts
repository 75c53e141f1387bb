import {
  ApplicationFailure,
  type Client,
  type WorkflowExecutionDescription,
  WorkflowFailedError,
  WorkflowNotFoundError,
} from '@temporalio/client';
import { isObject } from '../model/json.js';
import type { Result } from '../model/result.js';
import { isOurs, type WorkflowRef } from '../model/workflow-contract.js';

/** A run that an operator has paused in Temporal itself will go on. */
export function isRunning({ status }: Pick<WorkflowExecutionDescription, 'status'>): boolean {
  return status.name === 'RUNNING' || status.name === 'PAUSED';
}

/** The run that carries a workflow on, after any reset or continue-as-new. Retention may have deleted its first. */
export async function latestRunOf(
  client: Client,
  { workflowId, firstRunId }: WorkflowRef,
): Promise<WorkflowExecutionDescription | undefined> {
  try {
    const latest = await client.workflow.getHandle(workflowId).describe();
    // Else the id has been used again, or the server is too old to say which run was first.
    const same = latest.raw.workflowExecutionInfo?.firstRunId === firstRunId;
    return same ? latest : await client.workflow.getHandle(workflowId, firstRunId).describe();
  } catch (thrown) {
    if (thrown instanceof WorkflowNotFoundError) return undefined;
    throw thrown;
  }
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
export async function resultOfRun(
  client: Client,
  { workflowId, runId }: Record<'workflowId' | 'runId', string>,
): Promise<Result | undefined> {
  try {
    return (await client.workflow.getHandle(workflowId, runId).result()) as Result;
  } catch (thrown) {
    if (!(thrown instanceof WorkflowFailedError)) throw thrown;
    const details: unknown = thrown.cause instanceof ApplicationFailure ? thrown.cause.details?.[0] : undefined;
    return isObject(details) && isOurs(details.type) ? (details as unknown as Result) : undefined;
  }
}
