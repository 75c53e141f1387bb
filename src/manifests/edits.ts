import { digest, sameValue } from '../model/digest.js';
import { isObject, valueAt, withValueAt } from '../model/json.js';
import type { Workload } from '../model/kubernetes.js';

/** One changed value, kept in the lock so that a rollback can put it back. */
export interface Edit {
  path: string[];
  /** Absent if the field was not there. */
  before?: unknown;
  afterDigest: string;
}

/** The changes to labels, annotations and the spec, other than to the `skipped` fields of the spec. */
export function editsBetween(before: Workload, after: Workload, skipped: readonly string[]): Edit[] {
  return [['metadata', 'labels'], ['metadata', 'annotations'], ['spec']]
    .flatMap((parent) => {
      const keys = [before, after]
        .map((object) => valueAt(object, parent))
        .flatMap((map) => (isObject(map) ? Object.keys(map) : []));
      return [...new Set(keys)]
        .filter((key) => parent[0] !== 'spec' || !skipped.includes(key))
        .map((key) => [...parent, key]);
    })
    .filter((path) => !sameValue(valueAt(before, path), valueAt(after, path)))
    .map((path) => ({ path, before: valueAt(before, path), afterDigest: digest(valueAt(after, path)) }));
}

/** Undoes each edit that still stands. A value that someone has changed since is theirs, and stays. */
export function undoEdits<T extends Workload>(workload: T, edits: Edit[]): T {
  return edits.reduceRight(
    (object, { path, before, afterDigest }) =>
      digest(valueAt(object, path)) === afterDigest ? withValueAt(object, path, before) : object,
    workload,
  );
}

export function isResize({ path }: Edit): boolean {
  return sameValue(path, ['spec', 'replicas']);
}
