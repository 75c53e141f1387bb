import type { Client } from '@temporalio/client';
import type { Status } from '../model/result.js';
import type { Stance } from '../pipeline/conflict.js';

const QUERY_TIMEOUT_MS = 5000;
/** A worker refuses a query if the workflow moved on while the query waited. */
const TRIES = 2;

async function statusOf(client: Client, workflowId: string): Promise<Status | undefined> {
  for (let tried = 0; tried < TRIES; tried++) {
    const ask = (): Promise<Status> => client.workflow.getHandle(workflowId).query<Status>('status');
    const status = await client.withDeadline(Date.now() + QUERY_TIMEOUT_MS, ask).catch(() => undefined);
    if (status) return status;
  }
  return undefined;
}

/** Whether a pipeline, or every child that it is running, is held. One that does not answer counts as working. */
export async function stanceOf(client: Client, workflowId: string): Promise<Stance> {
  const status = await statusOf(client, workflowId);
  if (!status) return 'working';
  if (!status.steerable) return 'ending';
  if (status.held) return 'held';
  const children = (status.stages ?? []).filter(({ waitingFor }) => waitingFor === 'pods');
  for (const { id } of children) if (!id || !(await statusOf(client, id))?.held) return 'working';
  return children.length > 0 ? 'children-held' : 'working';
}
