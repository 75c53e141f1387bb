import { ApplicationFailure, type Client, WorkflowFailedError } from '@temporalio/client';
import { isObject } from '../model/json.js';
import type { Result } from '../model/result.js';
import { isOurs, type WorkflowRef } from '../model/workflow-contract.js';

/** Waits for a rollout to end. One that was ended from outside has no result. */
export async function awaitResult(
  client: Client,
  { workflowId, firstRunId }: WorkflowRef,
): Promise<Result | undefined> {
  try {
    return (await client.workflow.getHandle(workflowId, firstRunId).result()) as Result;
  } catch (thrown) {
    if (!(thrown instanceof WorkflowFailedError)) throw thrown;
    const details: unknown = thrown.cause instanceof ApplicationFailure ? thrown.cause.details?.[0] : undefined;
    return isObject(details) && isOurs(details.type) ? (details as unknown as Result) : undefined;
  }
}
