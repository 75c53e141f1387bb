import type { Client } from '@temporalio/client';
import { ArchiveWriter } from '../audit/archive/writer.js';
import { matches } from '../audit/filter.js';
import type { Scope } from './find.js';
import { FETCHED_AT_ONCE, fetchRecord } from './history.js';
import { listCandidates } from './list.js';

export interface Exported {
  added: number;
  /** Histories that were read from Temporal. */
  fetched: number;
  /** Rollouts that are left for a later export. */
  open: number;
  records: number;
  digest: string;
}

/** Adds the runs that have ended, and that it lacks, to the archive in `folder`. */
export async function exportTo(folder: string, client: Client, scope: Partial<Scope>): Promise<Exported> {
  const archive = await ArchiveWriter.open(folder);
  const listed = await listCandidates(client, scope);
  // Oldest first: they are the next to expire.
  const missing = listed.filter(({ state, runId }) => state === 'closed' && !archive.has(runId)).reverse();
  const open = listed.filter(({ state }) => state === 'open').length;
  const tally = { added: 0, fetched: 0 };
  // In batches, because the archive takes its records in order, and syncs its folders once for each batch.
  while (missing.length > 0) {
    const fetched = await Promise.all(missing.splice(0, FETCHED_AT_ONCE).map((run) => fetchRecord(client, run)));
    const found = fetched.filter((documented) => documented !== undefined);
    tally.fetched += found.flatMap(({ runs }) => runs).length;
    tally.added += await archive.add(found.filter(({ record }) => record.endedAt !== null && matches(record, scope)));
  }
  return { ...tally, open, ...archive.state };
}
