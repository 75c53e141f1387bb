import type { Client } from '@temporalio/client';
import { taskQueueIn } from '../audit/chain.js';
import { type Filter, matches, type Selection, select, startOf } from '../audit/filter.js';
import { START_SLACK_MS } from '../audit/listing.js';
import type { AuditRecord } from '../model/audit.js';
import { formatDuration } from '../model/duration.js';
import { type Finding, invalidInput, warning } from '../model/findings.js';
import { isOurQueue } from '../model/workflow-contract.js';
import { fetchRecords, inBatches } from '../client/history.js';
import { findRun } from '../client/find.js';
import { listCandidates } from '../client/list.js';
import type { ClientOptions } from './options.js';
import type { Output } from './views/output.js';
import { connect, retentionOf } from '../temporal/connection.js';

export { connect };

/** Fetches histories, newest first, until no other can be among the first `limit`. */
export async function selectLive(client: Client, filter: Filter, limit = Infinity): Promise<Selection> {
  // By the last run, since one that continued while it was listed is reached twice.
  const found = new Map<string, AuditRecord>();
  for (const batch of inBatches(await listCandidates(client, filter))) {
    // A chain started no later than its last run did.
    const newestToCome = (batch[0]?.start ?? 0) + START_SLACK_MS;
    const isCertain = (record: AuditRecord): boolean => startOf(record) > newestToCome;
    if (found.size > limit && [...found.values()].filter(isCertain).length >= limit) break;
    for (const { record } of await fetchRecords(client, batch)) {
      if (matches(record, filter)) found.set(record.runId, record);
    }
  }
  return select([...found.values()], filter, limit);
}

export async function findLive(options: ClientOptions, output: Output, ref: string): Promise<AuditRecord> {
  const client = await connect(options);
  const [found] = await fetchRecords(client, [await findRun(client, options, output, ref)]);
  if (found?.runs.every((run) => isOurQueue(taskQueueIn(run)))) return found.record;
  throw invalidInput(`Temporal has no history of a rollout for ${ref}.`, 'If it was exported, use --from DIR.');
}

/** A warning if Temporal may have forgotten runs of that time. */
export async function checkReach(client: Client, earliest: number): Promise<Finding[]> {
  const retentionMs = await retentionOf(client);
  const horizon = Date.now() - retentionMs;
  // `--since 30d` was reckoned a moment ago, and is within a retention of 30d.
  if (retentionMs === 0 || earliest >= horizon - 60_000) return [];
  return [
    warning(
      'ShortRetention',
      `Temporal's retention is ${formatDuration(retentionMs)}, which is shorter than the period asked for: rollouts that ended before ${new Date(horizon).toISOString()} may be missing.`,
      'Keep an archive with "rollward history export --to DIR", and read it with --from DIR.',
    ),
  ];
}
