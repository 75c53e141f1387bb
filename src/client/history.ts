import type { Client } from '@temporalio/client';
import type { Documented } from '../audit/archive/writer.js';
import { earlierRunId, type HistoryEvent, laterRunId, type RunHistory, taskQueueIn } from '../audit/history.js';
import { maskRuns } from '../audit/mask.js';
import { recordOf } from '../audit/record.js';
import type { AuditRecord } from '../model/audit.js';
import { invalidInput } from '../model/findings.js';
import { isOurQueue } from '../model/workflow-contract.js';
import { decryptEvents } from '../temporal/codec/decrypt-events.js';
import { hasGrpcCode, keysOf, PAGE_TIMEOUT_MS, withDeadline } from '../temporal/connection.js';
import type { RunRef } from '../temporal/runs.js';
import { eventToJson } from './shared/history-json.js';

/** How many histories are fetched, and so held in memory, at once. */
export const FETCHED_AT_ONCE = 25;

/** The audit record of the run that `ref` was found to mean. */
export async function recordFor(client: Client, run: RunRef, ref: string): Promise<AuditRecord> {
  const found = await fetchRecord(client, run);
  if (found?.runs.every((history) => isOurQueue(taskQueueIn(history)))) return found.record;
  throw invalidInput(`Temporal has no history of a rollout for ${ref}.`, 'If it was exported, use --from DIR.');
}

/**
 * Gives nothing for a run that has expired since it was listed. Every history comes in here and is masked here, so that
 * a live record and an archived one are made from the same events.
 */
export async function fetchRecord(client: Client, ref: RunRef): Promise<Documented | undefined> {
  const chain = await fetchChain(client, ref);
  if (chain.length === 0) return undefined;
  const runs = maskRuns(chain);
  return { record: recordOf(runs), runs };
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
      const page = await withDeadline(client, fetchPage, PAGE_TIMEOUT_MS);
      const fetched = (page.history?.events ?? []).map(eventToJson);
      // This throws if a key is missing. Otherwise masking would drop the payloads, and an archive lose them for good.
      decryptEvents(fetched, keysOf(client));
      events.push(...fetched);
      nextPageToken = page.nextPageToken;
    } while (nextPageToken.length > 0);
  } catch (thrown) {
    if (hasGrpcCode(thrown, 'NOT_FOUND')) return undefined;
    throw thrown;
  }
  return events.length > 0 ? { ...execution, events } : undefined;
}
