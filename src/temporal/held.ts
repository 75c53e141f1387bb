import type { Client } from '@temporalio/client';
import type { Status } from '../model/result.js';
import type { Stance } from '../pipeline/conflict.js';

const PATIENCE_MS = 5000;
/** A worker refuses a query that its workflow has overtaken. */
const TRIES = 2;

async function statusOf(client: Client, workflowId: string): Promise<Status | undefined> {
  for (let tried = 0; tried < TRIES; tried++) {
    const ask = (): Promise<Status> => client.workflow.getHandle(workflowId).query<Status>('status');
    const status = await client.withDeadline(Date.now() + PATIENCE_MS, ask).catch(() => undefined);
    if (status) return status;
  }
  return undefined;
}

/** Whether a running pipeline has stopped after a failure, itself or in each running child. Silence means work. */
export async function stanceOf(client: Client, workflowId: string): Promise<Stance> {
  const status = await statusOf(client, workflowId);
  if (!status) return 'working';
  if (!status.steerable) return 'ending';
  if (status.held) return 'held';
  const children = (status.stages ?? []).filter(({ waitingFor }) => waitingFor === 'pods');
  for (const { id } of children) if (!id || !(await statusOf(client, id))?.held) return 'working';
  return children.length > 0 ? 'children-held' : 'working';
}
