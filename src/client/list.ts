import type { Client } from '@temporalio/client';
import pLimit from 'p-limit';
import { type Filter, matches, type Selection, startOf } from '../audit/filter.js';
import { candidates, isMemo, type ListedRun, queryFor, START_SLACK_MS } from '../audit/listing.js';
import { foldedReleases, foldsChildren, select } from '../audit/rows.js';
import type { AuditRecord } from '../model/audit.js';
import { formatDuration } from '../model/duration.js';
import { type Finding, warning } from '../model/findings.js';
import { hasGrpcCode, retentionOf } from '../temporal/connection.js';
import { FETCHED_AT_ONCE, fetchRecord } from './history.js';
import { listAll } from './shared/visibility.js';

/** The records that match. Histories are fetched newest first, until no other can be among the first `limit`. */
export async function listRecords(client: Client, filter: Filter, limit = Infinity): Promise<Selection> {
  const listed = await listCandidates(
    client,
    filter.object === undefined ? filter : { cluster: filter.cluster, since: filter.since },
  );
  // After the other list, so that it has the release of every child in that.
  const folded = await listFolded(client, filter);
  if (filter.object !== undefined) return listChanges(client, listed, filter, limit, folded);
  const isRow = ({ parentId }: { parentId?: string | null }): boolean => !parentId || !folded.has(parentId);
  // By the last run's id, since a workflow that continued as new during the listing is reached twice.
  const found = new Map<string, AuditRecord>();
  const pool = pLimit(FETCHED_AT_ONCE);
  let enough = false;
  await pool
    .map(listed.filter(isRow), async (run) => {
      enough ||= found.size > limit && newerThan(run, [...found.values()]) >= limit;
      const fetched = enough ? undefined : await fetchRecord(client, run);
      if (fetched && isRow(fetched.record) && matches(fetched.record, filter))
        found.set(fetched.record.runId, fetched.record);
    })
    .finally(pool.clearQueue);
  return select([...found.values()], filter, limit, folded);
}

/** A record starts no later than its last run, which is the one that is listed. */
function newerThan({ start }: ListedRun, records: AuditRecord[]): number {
  return records.filter((record) => startOf(record) > start + START_SLACK_MS).length;
}

/** No memo names the objects of a run, and a release may match through a child that does not match itself. */
async function listChanges(
  client: Client,
  listed: ListedRun[],
  filter: Filter,
  limit: number,
  folded: Set<string>,
): Promise<Selection> {
  const due = listed.filter(({ type }) => type === 'apply' || type === 'release');
  const read = new Map<string, AuditRecord>();
  for (;;) {
    const { records } = select([...read.values()], filter, Infinity, folded);
    const [next] = due;
    if (!next || (records.length > limit && newerThan(next, records) >= limit))
      return { records: records.slice(0, limit), cut: records.length > limit };
    for (const fetched of await Promise.all(due.splice(0, FETCHED_AT_ONCE).map((run) => fetchRecord(client, run))))
      if (fetched) read.set(fetched.record.runId, fetched.record);
  }
}

/** A child's history does not say what type its parent has, and the parent may have started before the period. */
async function listFolded(client: Client, filter: Filter): Promise<Set<string>> {
  const listed = foldsChildren(filter) ? await listAll(client, "WorkflowType = 'release'") : [];
  const releases = listed.map(({ workflowId: id, memo }) => ({
    id,
    type: 'release' as const,
    namespace: isMemo(memo) ? memo.namespace : null,
  }));
  return foldedReleases(releases, filter);
}

/** A warning if Temporal may have forgotten runs from as long ago as `earliest`. */
export async function checkRetention(client: Client, earliest: number): Promise<Finding[]> {
  const retentionMs = await retentionOf(client);
  const horizon = Date.now() - retentionMs;
  // `--since 30d` was reckoned a moment ago, and is within a retention of 30d.
  if (retentionMs === 0 || earliest >= horizon - 60_000) return [];
  const message = `Temporal's retention is ${formatDuration(retentionMs)}, which is shorter than the period asked for: rollouts that ended before ${new Date(horizon).toISOString()} may be missing.`;
  const remedy = 'Keep an archive with "rollward history export --to DIR", and read it with --from DIR.';
  return [warning('ShortRetention', message, remedy)];
}

/** The last run of each rollout that may match, newest first. It fetches no history. */
export async function listCandidates(client: Client, filter: Filter, pageSize?: number): Promise<ListedRun[]> {
  // Only an operator may ask which search attributes are registered, so the query is simply tried with them first.
  const listed = await listAll(client, queryFor(filter, true), pageSize).catch((thrown: unknown) => {
    if (!hasGrpcCode(thrown, 'INVALID_ARGUMENT')) throw thrown;
    return listAll(client, queryFor(filter, false), pageSize);
  });
  return candidates(listed, filter);
}
