import { type Client, isGrpcServiceError } from '@temporalio/client';
import type { Documented } from '../audit/archive/writer.js';
import { earlierRunId, laterRunId } from '../audit/chain.js';
import type { HistoryEvent, RunHistory } from '../audit/history.js';
import { maskRuns } from '../audit/mask.js';
import { recordOf } from '../audit/record.js';
import { decryptEvents } from '../temporal/codec/decrypt-events.js';
import type { RunRef } from './find.js';
import { eventToJson } from './shared/history-json.js';
import { PAGE_PATIENCE_MS } from './list.js';
import { GRPC_NOT_FOUND, keysOf, promptly } from '../temporal/connection.js';

/** How many histories are fetched, and so held in memory, at once. */
const BATCH_SIZE = 25;

export function inBatches<T>(items: T[]): T[][] {
  return Array.from({ length: Math.ceil(items.length / BATCH_SIZE) }, (_, index) =>
    items.slice(index * BATCH_SIZE, (index + 1) * BATCH_SIZE),
  );
}

/**
 * Leaves out a run that has expired since it was listed. Masked here, at the one way in, so that a live record and an
 * archived one are made from the same events.
 */
export async function fetchRecords(client: Client, refs: RunRef[]): Promise<Documented[]> {
  const chains = await Promise.all(refs.map((ref) => fetchChain(client, ref)));
  return chains
    .filter((runs) => runs.length > 0)
    .map(maskRuns)
    .map((runs) => ({ record: recordOf(runs), runs }));
}

/** The run, with those that it continued from and as, oldest first, as far as Temporal still has them. */
async function fetchChain(client: Client, { workflowId, runId }: RunRef): Promise<RunHistory[]> {
  const follow = async (from: RunHistory, step: typeof laterRunId): Promise<RunHistory[]> => {
    const nextId = step(from);
    const next = nextId === undefined ? undefined : await fetchRun(client, { workflowId, runId: nextId });
    return next ? [next, ...(await follow(next, step))] : [];
  };
  const run = await fetchRun(client, { workflowId, runId });
  return run ? [...(await follow(run, earlierRunId)).reverse(), run, ...(await follow(run, laterRunId))] : [];
}

async function fetchRun(client: Client, execution: RunRef): Promise<RunHistory | undefined> {
  const events: HistoryEvent[] = [];
  let nextPageToken: Uint8Array | undefined;
  try {
    do {
      const request = { namespace: client.options.namespace, execution, nextPageToken };
      const fetchPage = () => client.workflowService.getWorkflowExecutionHistory(request);
      const page = await promptly(client, fetchPage, PAGE_PATIENCE_MS);
      const fetched = (page.history?.events ?? []).map(eventToJson);
      // Without its key this throws. Masking would withhold the payloads, and an archive keep them so for good.
      decryptEvents(fetched, keysOf(client));
      events.push(...fetched);
      nextPageToken = page.nextPageToken;
    } while (nextPageToken.length > 0);
  } catch (thrown) {
    if (isGrpcServiceError(thrown) && (thrown.code as number) === GRPC_NOT_FOUND) return undefined;
    throw thrown;
  }
  return events.length > 0 ? { ...execution, events } : undefined;
}
