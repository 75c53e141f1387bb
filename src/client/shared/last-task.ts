import type { Client } from '@temporalio/client';
import type { temporal } from '@temporalio/proto';
import { error, type Finding } from '../../model/findings.js';
import { keyFaultIn } from '../../temporal/codec/key-fault.js';
import { withDeadline } from '../../temporal/connection.js';
import type { RunRef } from '../../temporal/runs.js';

/**
 * Temporal itself fails a task for these, which the client does not export: UNHANDLED_COMMAND, RESET_STICKY_TASK_QUEUE,
 * FORCE_CLOSE_COMMAND, FAILOVER_CLOSE_COMMAND and RESET_WORKFLOW.
 */
const TRANSIENT_CAUSES = [1, 13, 17, 18, 20];

/** The finding for a worker's failure message, if the message says that a key is missing. */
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
  const last = (await latestEvents(client, execution)).find(
    (event) =>
      event.workflowTaskCompletedEventAttributes ??
      event.workflowTaskFailedEventAttributes ??
      event.workflowTaskTimedOutEventAttributes,
  );
  const { cause, failure } = last?.workflowTaskFailedEventAttributes ?? {};
  return {
    done: Boolean(last?.workflowTaskCompletedEventAttributes),
    failed: Boolean(last?.workflowTaskFailedEventAttributes) && !TRANSIENT_CAUSES.includes(Number(cause)),
    fault: workerLacksKey(failure?.message),
  };
}

/** The identity of the worker that took the run's latest workflow task. */
export async function lastWorkerOf(client: Client, execution: RunRef): Promise<string> {
  const events = await latestEvents(client, execution);
  return events.flatMap((event) => event.workflowTaskStartedEventAttributes ?? [])[0]?.identity ?? '';
}

/** Newest first. */
async function latestEvents(client: Client, execution: RunRef): Promise<temporal.api.history.v1.IHistoryEvent[]> {
  const request = { namespace: client.options.namespace, execution, maximumPageSize: 50 };
  const fetchPage = () => client.workflowService.getWorkflowExecutionHistoryReverse(request);
  return (await withDeadline(client, fetchPage)).history?.events ?? [];
}
