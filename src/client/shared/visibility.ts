import type { Client, RawWorkflowExecutionInfo } from '@temporalio/client';
import type { Payload } from '@temporalio/common';
import type { ListedRun } from '../../audit/listing.js';
import { STANDING_KEY } from '../../model/open-run.js';
import { MEMO_KEY } from '../../model/workflow-contract.js';
import type { Keyring } from '../../temporal/codec/keyring.js';
import { keysOf, PAGE_TIMEOUT_MS, withDeadline } from '../../temporal/connection.js';

/** By `WorkflowExecutionStatus`: running, continued as new, paused. */
const STATES: Record<number, ListedRun['state']> = { 1: 'open', 6: 'continued', 8: 'open' };

/** The SDK's own list decodes every memo, and fails as a whole on one that it cannot. */
export async function listAll(client: Client, query: string, pageSize = 1000): Promise<ListedRun[]> {
  const runs = new Map<string, ListedRun>();
  let nextPageToken: Uint8Array | undefined;
  do {
    const request = { namespace: client.options.namespace, query, pageSize, nextPageToken };
    const fetchPage = () => client.workflowService.listWorkflowExecutions(request);
    const page = await withDeadline(client, fetchPage, PAGE_TIMEOUT_MS);
    for (const run of page.executions.map((raw) => listedRun(raw, keysOf(client)))) runs.set(run.runId, run);
    nextPageToken = page.nextPageToken;
  } while (nextPageToken.length > 0);
  return [...runs.values()];
}

function listedRun(raw: RawWorkflowExecutionInfo, keys: Keyring): ListedRun {
  const { execution, parentExecution, type, taskQueue, status, startTime, memo } = raw;
  const state = STATES[status ?? 0] ?? 'closed';
  const ours = memo?.fields?.[MEMO_KEY];
  const decoded = jsonIn(ours, keys);
  return {
    workflowId: execution?.workflowId ?? '',
    runId: execution?.runId ?? '',
    taskQueue: taskQueue ?? '',
    type: type?.name ?? undefined,
    parentId: parentExecution?.workflowId ?? undefined,
    state,
    start: Number(startTime?.seconds ?? 0) * 1000 + (startTime?.nanos ?? 0) / 1e6,
    memo: decoded,
    isSealed: ours !== undefined && decoded === undefined,
    standing: state === 'open' ? jsonIn(memo?.fields?.[STANDING_KEY], keys) : undefined,
  };
}

/** A run whose key is missing stays a candidate. If the filter wants it, fetching its history names the key. */
function jsonIn(payload: Payload | undefined, keys: Keyring): unknown {
  try {
    const bytes = payload && keys.decrypt(payload).data;
    return bytes ? JSON.parse(Buffer.from(bytes).toString()) : undefined;
  } catch {
    return undefined;
  }
}
