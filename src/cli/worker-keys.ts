import type { Client } from '@temporalio/client';
import { keyFaultIn } from '../codec/key-fault.js';
import { error, type Finding } from '../model/findings.js';
import type { RunRef } from './find-run.js';
import { promptly } from './temporal.js';

/** What to say if a worker's failure has this message, and it is about a key. */
export function workerLacksKey(message: string | null | undefined): Finding | undefined {
  const fault = keyFaultIn(message);
  const remedy = 'Restart every worker of the cluster with a key file that has the key.';
  return fault ? error('KeyMissing', `A worker lacks a key. ${fault}`, remedy) : undefined;
}

/** How the run's latest workflow task ended. Temporal records only the first failure of a series. */
export async function lastTaskOf(client: Client, execution: RunRef): Promise<{ done: boolean; fault?: Finding }> {
  const request = { namespace: client.options.namespace, execution, maximumPageSize: 50 };
  const { history } = await promptly(client, () => client.workflowService.getWorkflowExecutionHistoryReverse(request));
  const last = history?.events?.find(
    (event) => event.workflowTaskCompletedEventAttributes ?? event.workflowTaskFailedEventAttributes,
  );
  return {
    done: Boolean(last?.workflowTaskCompletedEventAttributes),
    fault: workerLacksKey(last?.workflowTaskFailedEventAttributes?.failure?.message),
  };
}
