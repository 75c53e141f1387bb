import type { Entry } from '../audit/archive/entry.js';
import { readEntries } from '../audit/archive/read.js';
import { type Filter, matches, newestFirst, type Selection, select } from '../audit/filter.js';
import type { AuditRecord } from '../model/audit.js';
import { type Finding, invalidInput } from '../model/findings.js';
import { namespaceFor, targetIn } from '../model/target.js';
import { PLAN_ID_PREFIX } from '../model/workflow-contract.js';
import type { TemporalOptions } from '../temporal/settings.js';
import type { ClientOptions } from './options.js';
import { type Output, placeOf } from './views/output.js';

export interface Question {
  filter: Filter;
  limit?: number;
  /** The earliest time that was asked about. */
  reach?: number;
}

/** Temporal's client is slow to import, and an archive does not need it. */
const loadLive = () => import('./live-records.js');

/** The records that match, from Temporal or from an archive. */
export async function selectRecords(
  options: TemporalOptions & { from?: string },
  output: Output,
  { filter, limit, reach }: Question,
): Promise<Selection> {
  if (options.from !== undefined) {
    const records = archived(options.from, output).map(({ record }) => record);
    return select(records, filter, limit);
  }
  const { connect, checkReach, selectLive } = await loadLive();
  const client = await connect(options);
  if (reach !== undefined) output.findings(await checkReach(client, reach));
  return selectLive(client, filter, limit);
}

/** The record that a REF means: a TARGET, a workflow id, or the id of any run of the chain. */
export async function findRecord(
  options: ClientOptions & { from?: string },
  output: Output,
  ref: string,
): Promise<AuditRecord> {
  const { from, cluster } = options;
  if (from === undefined) return (await loadLive()).findLive(options, output, ref);
  const target = targetIn(ref);
  const namespace = namespaceFor(target, options.namespace);
  const entries = archived(from, output).sort((a, b) => newestFirst(a.record, b.record));
  const entry =
    entries.find(
      ({ record }) =>
        target !== undefined &&
        !record.id.startsWith(PLAN_ID_PREFIX) &&
        matches(record, { cluster, namespace, target }),
    ) ??
    entries.find(({ record }) => record.id === ref) ??
    entries.find(({ histories }) => histories.some(({ runId }) => runId === ref));
  if (entry) return entry.record;
  throw invalidInput(
    `${from} has no rollout ${target ? `of ${target} in cluster ${placeOf(cluster, namespace)}` : `with the id ${ref}`}.`,
    'Check -n and --cluster. A rollout is exported only once it has ended.',
  );
}

/** A damaged archive may be all that is left, so it is read, with a warning for each fault. */
function archived(folder: string, output: Output): Entry[] {
  const faults: Finding[] = [];
  const entries = [...readEntries(folder, faults)];
  output.findings(faults.map((fault) => ({ ...fault, severity: 'warning' })));
  return entries;
}
