import type { Client } from '@temporalio/client';
import { ArchiveWriter } from '../../../audit/archive/writer.js';
import { type Filter, matches } from '../../../audit/filter.js';
import { EXIT } from '../../../model/result.js';
import { count } from '../../../model/wording.js';
import type { TemporalOptions } from '../../../temporal/settings.js';
import { fetchRecords, inBatches } from '../../../client/history.js';
import { scopeLine } from '../../views/history.js';
import { listCandidates } from '../../../client/list.js';
import type { Output } from '../../views/output.js';
import { connect } from '../../../temporal/connection.js';

type Scope = Pick<Filter, 'cluster' | 'namespace'>;

export interface Exported {
  added: number;
  /** Histories that were read from Temporal. */
  fetched: number;
  /** Rollouts that are left for a later export. */
  open: number;
  records: number;
  digest: string;
}

export async function historyExport(
  options: TemporalOptions & Scope & { to: string },
  output: Output,
): Promise<number> {
  const scope = { cluster: options.cluster, namespace: options.namespace };
  output.say(scopeLine(scope));
  const exported = await exportTo(options.to, await connect(options), scope);
  const { added, open, records, digest } = exported;
  if (open > 0) output.say(`Still open, and left for a later export: ${count(open, 'rollout')}.`);
  const document = { schemaVersion: 1, ...exported, findings: [] };
  output.print(document, [`Added ${count(added, 'record')}; the archive has ${records}.`, `Digest: ${digest}`]);
  return EXIT.ok;
}

export async function exportTo(folder: string, client: Client, scope: Scope): Promise<Exported> {
  const archive = await ArchiveWriter.open(folder);
  const listed = await listCandidates(client, scope);
  // Oldest first: they are the next to expire.
  const missing = listed.filter(({ state, runId }) => state === 'closed' && !archive.has(runId)).reverse();
  const open = listed.filter(({ state }) => state === 'open').length;
  const tally = { added: 0, fetched: 0 };
  for (const batch of inBatches(missing)) {
    const found = await fetchRecords(client, batch);
    tally.fetched += found.flatMap(({ runs }) => runs).length;
    tally.added += await archive.add(found.filter(({ record }) => record.endedAt !== null && matches(record, scope)));
  }
  return { ...tally, open, ...archive.state };
}
