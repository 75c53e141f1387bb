import { randomUUID } from 'node:crypto';
import type { Client } from '@temporalio/client';

/** Gives a function that resets a run to its last workflow task, and gives the id of the run that comes of it. */
export async function resetterOf(client: Client, workflowId: string, runId: string) {
  const { events } = await client.workflow.getHandle(workflowId, runId).fetchHistory();
  const request = {
    namespace: client.options.namespace,
    workflowExecution: { workflowId, runId },
    workflowTaskFinishEventId: events!.findLast((event) => event.workflowTaskCompletedEventAttributes)!.eventId,
    reason: 'again',
  };
  return async () =>
    (await client.workflowService.resetWorkflowExecution({ ...request, requestId: randomUUID() })).runId;
}
