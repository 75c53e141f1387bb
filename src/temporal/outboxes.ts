import type { Client } from '@temporalio/client';
import { DELIVERIES_KEY, type Deliveries, OUTBOX_QUERY, OUTBOX_TYPE } from '../model/notifications.js';
import { taskQueueOf } from '../model/workflow-contract.js';
import { PAGE_TIMEOUT_MS, withDeadline } from './connection.js';

export interface Outbox {
  id: string;
  isOpen: boolean;
  /** Absent if no delivery has failed. */
  deliveries?: Deliveries;
}

/** A cluster's open outboxes, and those that have ended with a loss since `lostSince`. It needs no worker. */
export function listOutboxes(client: Client, cluster: string, lostSince = new Date()): Promise<Outbox[]> {
  const lost = `ExecutionStatus = 'Failed' AND CloseTime > '${lostSince.toISOString()}'`;
  const ours = `WorkflowType = '${OUTBOX_TYPE}' AND TaskQueue = '${taskQueueOf(cluster)}'`;
  const query = `${ours} AND (ExecutionStatus = 'Running' OR (${lost}))`;
  const list = async (): Promise<Outbox[]> => {
    const outboxes: Outbox[] = [];
    for await (const { workflowId: id, status, memo } of client.workflow.list({ query })) {
      const deliveries = memo?.[DELIVERIES_KEY] as Deliveries | undefined;
      outboxes.push({ id, isOpen: status.name === 'RUNNING', deliveries });
    }
    return outboxes;
  };
  return withDeadline(client, list, PAGE_TIMEOUT_MS);
}

/** It needs a worker. An outbox that does not answer counts as having something. */
export async function hasUnsent(client: Client, { id, isOpen }: Outbox): Promise<boolean> {
  const ask = (): Promise<boolean> => client.workflow.getHandle(id).query<boolean>(OUTBOX_QUERY);
  return isOpen && (await withDeadline(client, ask).catch(() => true));
}
