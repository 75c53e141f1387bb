// Which objects a run has really changed, as opposed to those that it planned to.
import type { AuditRecord } from '../model/audit.js';
import { listOf } from '../model/json.js';
import type { ObjectRef } from '../model/release.js';
import { formatTarget } from '../model/target.js';
import { textAt } from './payloads.js';

export function refsIn(value: unknown): ObjectRef[] {
  return listOf<ObjectRef>(value).filter((ref) => textAt(ref, 'kind') && textAt(ref, 'name'));
}

export function noteWritten(record: AuditRecord, refs: ObjectRef[]): void {
  const keyOf = (ref: ObjectRef): string => `${ref.namespace ?? ''}/${formatTarget(ref)}`;
  record.written = [...new Map([...(record.written ?? []), ...refs].map((ref) => [keyOf(ref), ref])).values()];
}

/** An object that is in no namespace is found under any. */
function isAmong(refs: ObjectRef[] | undefined, label: string, namespace: string | undefined): boolean {
  return (refs ?? []).some(
    (ref) => formatTarget(ref) === label && (!namespace || !ref.namespace || ref.namespace === namespace),
  );
}

/** By the run itself. What a release's stages write is in their records. */
export function hasChanged(record: AuditRecord, label: string, namespace: string | undefined): boolean {
  const { type, written, pruned, change, outcome, events } = record;
  if (written ?? type !== 'apply') return isAmong(written, label, namespace) || isAmong(pruned, label, namespace);
  // Release 0.1.0 recorded only labels, so the run's namespace has to stand for the object's.
  const wasApplied = events.some((event) => event.type === 'applied' && event.message.endsWith(` ${label}.`));
  return (
    [undefined, record.namespace].includes(namespace) &&
    (change?.fields.includes(label) ?? false) &&
    (outcome === 'succeeded' || wasApplied)
  );
}
