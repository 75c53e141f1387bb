import type { Client, WorkflowExecutionDescription } from '@temporalio/client';
import type { WorkflowRef } from '../model/workflow-contract.js';
import { withDeadline } from './connection.js';

/** The workflow that a run belongs to. An older server names the first run only in the history. */
export async function workflowOf(client: Client, run: WorkflowExecutionDescription): Promise<WorkflowRef> {
  const { workflowId, runId } = run;
  const firstRunId = run.raw.workflowExecutionInfo?.firstRunId;
  if (firstRunId) return { workflowId, firstRunId };
  const request = { namespace: client.options.namespace, execution: { workflowId, runId }, maximumPageSize: 1 };
  const { history } = await withDeadline(client, () => client.workflowService.getWorkflowExecutionHistory(request));
  const started = history?.events?.[0]?.workflowExecutionStartedEventAttributes;
  return { workflowId, firstRunId: started?.firstExecutionRunId ?? runId };
}
