import type { Client } from '@temporalio/client';
import { error, type Finding } from '../model/findings.js';
import { DEFAULT_CLUSTER, taskQueueOf } from '../model/workflow-contract.js';
import type { Poller } from './codec/worker-mark.js';
import { withDeadline } from './connection.js';

/** The workers that have polled the cluster's task queue. A dead one stays on the list for minutes. */
export async function pollersOf(client: Client, cluster: string): Promise<Poller[]> {
  const request = { namespace: client.options.namespace, taskQueue: { name: taskQueueOf(cluster) } };
  const { pollers } = await withDeadline(client, () => client.workflowService.describeTaskQueue(request));
  return pollers.map(({ identity, lastAccessTime }) => ({
    identity: identity ?? '',
    at: Number(lastAccessTime?.seconds ?? 0) * 1000 + (lastAccessTime?.nanos ?? 0) / 1e6,
  }));
}

/** When a worker last asked for work, by the server's clock. */
export async function lastPoll(client: Client, cluster: string): Promise<number | undefined> {
  const times = (await pollersOf(client, cluster)).map(({ at }) => at);
  return times.length > 0 ? Math.max(...times) : undefined;
}

export function noWorker(cluster: string): Finding {
  const command = `rollward worker${cluster === DEFAULT_CLUSTER ? '' : ` --cluster ${cluster}`}`;
  const message = `No worker for cluster ${cluster} answers on task queue ${taskQueueOf(cluster)}.`;
  return error('NoWorker', message, `Start one with: ${command}`);
}
