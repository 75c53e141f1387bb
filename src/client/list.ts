import { type Client, isGrpcServiceError, type RawWorkflowExecutionInfo } from '@temporalio/client';
import type { Payload } from '@temporalio/common';
import type { Filter } from '../audit/filter.js';
import { candidates, type ListedRun, queryFor } from '../audit/listing.js';
import type { Keyring } from '../temporal/codec/keyring.js';
import { MEMO_KEY } from '../model/workflow-contract.js';
import { keysOf, promptly } from '../temporal/connection.js';

export const PAGE_PATIENCE_MS = 30_000;
const PAGE_SIZE = 1000;
const GRPC_INVALID_ARGUMENT = 3;
/** By `WorkflowExecutionStatus`: running, continued as new, paused. */
const STATES: Record<number, ListedRun['state']> = { 1: 'open', 6: 'continued', 8: 'open' };

/** The last run of each rollout that may match, newest first. It fetches no history. */
export async function listCandidates(client: Client, filter: Filter, pageSize = PAGE_SIZE): Promise<ListedRun[]> {
  // The query is how to learn whether the attributes are registered: listing them takes an operator's rights.
  const listed = await listAll(client, queryFor(filter, true), pageSize).catch((thrown: unknown) => {
    if (!isGrpcServiceError(thrown) || (thrown.code as number) !== GRPC_INVALID_ARGUMENT) throw thrown;
    return listAll(client, queryFor(filter, false), pageSize);
  });
  return candidates(listed, filter);
}

/** The SDK's own list decodes every memo, and fails as a whole on one that it cannot. */
async function listAll(client: Client, query: string, pageSize: number): Promise<ListedRun[]> {
  const runs = new Map<string, ListedRun>();
  let nextPageToken: Uint8Array | undefined;
  do {
    const request = { namespace: client.options.namespace, query, pageSize, nextPageToken };
    const page = await promptly(client, () => client.workflowService.listWorkflowExecutions(request), PAGE_PATIENCE_MS);
    for (const run of page.executions.map((raw) => listedRun(raw, keysOf(client)))) runs.set(run.runId, run);
    nextPageToken = page.nextPageToken;
  } while (nextPageToken.length > 0);
  return [...runs.values()];
}

function listedRun(
  { execution, taskQueue, status, startTime, memo }: RawWorkflowExecutionInfo,
  keys: Keyring,
): ListedRun {
  return {
    workflowId: execution?.workflowId ?? '',
    runId: execution?.runId ?? '',
    taskQueue: taskQueue ?? '',
    state: STATES[status ?? 0] ?? 'closed',
    start: Number(startTime?.seconds ?? 0) * 1000 + (startTime?.nanos ?? 0) / 1e6,
    memo: jsonIn(memo?.fields?.[MEMO_KEY], keys),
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
