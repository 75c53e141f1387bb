// Which records are rows of a listing. A release stands for its children.
import type { AuditRecord } from '../model/audit.js';
import { type Filter, matches, newestFirst, type Selection } from './filter.js';
import { hasChanged } from './objects.js';

/** Whoever names a workload or a parent is asking for the children. */
export function foldsChildren({ children, target, parentId }: Filter): boolean {
  return !children && target === undefined && parentId === undefined;
}

/**
 * The workflow ids of the releases that stand for their children. One that is outside the filter's namespace does not,
 * or its rollouts in that namespace would be in no row. An object leads to its release from any namespace.
 */
export function foldedReleases(runs: Pick<AuditRecord, 'id' | 'type' | 'namespace'>[], filter: Filter): Set<string> {
  const isListed = (namespace: string | null): boolean =>
    filter.object !== undefined || [undefined, namespace].includes(filter.namespace);
  const releases = runs.filter(({ type, namespace }) => type === 'release' && isListed(namespace));
  return new Set(foldsChildren(filter) ? releases.map(({ id }) => id) : []);
}

/** `folded` has to be given if `records` may lack the releases of some of the children. */
export function select(
  records: AuditRecord[],
  filter: Filter,
  limit = Infinity,
  folded = foldedReleases(records, filter),
): Selection {
  const { object, namespace } = filter;
  const found =
    object === undefined
      ? records.filter((record) => matches(record, filter))
      : thatChanged(records, object, namespace).filter((record) =>
          matches(record, { ...filter, namespace: undefined }),
        );
  const rows = found.filter(({ parentId }) => parentId === null || !folded.has(parentId)).sort(newestFirst);
  return { records: rows.slice(0, limit), cut: rows.length > limit };
}

/** Only a stage's own history tells how far it came, so a release has changed what one of its children has. */
function thatChanged(records: AuditRecord[], label: string, namespace: string | undefined): AuditRecord[] {
  const writers = new Set(records.filter((record) => hasChanged(record, label, namespace)));
  // A child's id has a part of its parent's run id, so no later release has a child of that id.
  const ids = new Set([...writers].map(({ id }) => id));
  const hasWriter = ({ type, stages = [] }: AuditRecord): boolean =>
    type === 'release' && stages.some(({ runs }) => runs.some(({ id }) => ids.has(id)));
  return records.filter((record) => writers.has(record) || hasWriter(record));
}
