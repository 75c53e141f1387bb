import type { Client } from '@temporalio/client';
import { keyFaultIn } from '../../temporal/codec/key-fault.js';
import { error, type Finding } from '../../model/findings.js';
import type { RunRef } from '../find.js';
import { promptly } from '../../temporal/connection.js';

/**
 * Temporal itself fails a task for these, which the client does not export: UNHANDLED_COMMAND, RESET_STICKY_TASK_QUEUE,
 * FORCE_CLOSE_COMMAND, FAILOVER_CLOSE_COMMAND and RESET_WORKFLOW.
 */
const PASSING_CAUSES = [1, 13, 17, 18, 20];

/** What to say if a worker's failure has this message, and it is about a key. */
export function workerLacksKey(message: string | null | undefined): Finding | undefined {
  const fault = keyFaultIn(message);
  const remedy = 'Restart every worker of the cluster with a key file that has the key.';
  return fault ? error('KeyMissing', `A worker lacks a key. ${fault}`, remedy) : undefined;
}

export interface LastTask {
  done: boolean;
  /** A worker has reported that it cannot do the task. One that only ran out of time has not. */
  failed: boolean;
  fault?: Finding;
}

/** How the run's latest workflow task ended. Temporal records only the first failure of a series. */
export async function lastTaskOf(client: Client, execution: RunRef): Promise<LastTask> {
  const request = { namespace: client.options.namespace, execution, maximumPageSize: 50 };
  const { history } = await promptly(client, () => client.workflowService.getWorkflowExecutionHistoryReverse(request));
  const last = history?.events?.find(
    (event) =>
      event.workflowTaskCompletedEventAttributes ??
      event.workflowTaskFailedEventAttributes ??
      event.workflowTaskTimedOutEventAttributes,
  );
  const { cause, failure } = last?.workflowTaskFailedEventAttributes ?? {};
  return {
    done: Boolean(last?.workflowTaskCompletedEventAttributes),
    failed: Boolean(last?.workflowTaskFailedEventAttributes) && !PASSING_CAUSES.includes(Number(cause)),
    fault: workerLacksKey(failure?.message),
  };
}
