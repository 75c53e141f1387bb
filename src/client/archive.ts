// Kept apart from history.ts: an archive needs no Temporal client, which is slow to import.
import type { Entry } from '../audit/archive/entry.js';
import { readEntries } from '../audit/archive/read.js';
import { matches, newestFirst } from '../audit/filter.js';
import type { AuditRecord } from '../model/audit.js';
import { type Finding, invalidInput } from '../model/findings.js';
import { namespaceFor, targetIn } from '../model/target.js';
import { PLAN_ID_PREFIX } from '../model/workflow-contract.js';
import type { Scope } from './find.js';
import { placeOf } from './shared/wording.js';

type Warn = (findings: Finding[]) => void;

/** A damaged archive may be all that is left, so it is read, with a warning for each fault. */
export function readArchive(folder: string, warn: Warn): Entry[] {
  const faults: Finding[] = [];
  const entries = [...readEntries(folder, faults)];
  warn(faults.map((fault) => ({ ...fault, severity: 'warning' })));
  return entries;
}

/** The record that a REF means: a TARGET, a workflow id, or the id of any run of the chain. */
export function findArchived(folder: string, ref: string, scope: Scope, warn: Warn): AuditRecord {
  const { cluster } = scope;
  const target = targetIn(ref);
  const namespace = namespaceFor(target, scope.namespace);
  const entries = readArchive(folder, warn).sort((a, b) => newestFirst(a.record, b.record));
  const isOfTarget = ({ record }: Entry): boolean =>
    target !== undefined && !record.id.startsWith(PLAN_ID_PREFIX) && matches(record, { cluster, namespace, target });
  const entry =
    entries.find(isOfTarget) ??
    entries.find(({ record }) => record.id === ref) ??
    entries.find(({ histories }) => histories.some(({ runId }) => runId === ref));
  if (entry) return entry.record;
  throw invalidInput(
    `${folder} has no rollout ${target ? `of ${target} in cluster ${placeOf(cluster, namespace)}` : `with the id ${ref}`}.`,
    'Check -n and --cluster. A rollout is exported only once it has ended.',
  );
}
