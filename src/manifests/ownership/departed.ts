import { isObject, omit } from '../../model/json.js';
import type { KubeObject } from '../../model/kubernetes.js';
import { isA } from '../../model/object-kinds.js';
import { authorsOf, keepsRecord } from './authors.js';
import { type FieldSet, fieldsOf, filter, follow, isMember, stepsOf, union } from './field-set.js';
import { withFieldsReturned } from './loan.js';

/** Labels and annotations that a tool adds to what it renders. Without its own, Helm would disown the object. */
const BOOKKEEPING =
  /^f:(app\.kubernetes\.io\/(managed-by|instance)$|kubernetes\.io\/change-cause$|deprecated\.daemonset\.|apply\.rollward\/|([\w.-]+\.)?(helm\.sh|fluxcd\.io|argoproj\.io|k14s\.io|(kubectl|deployment|applyset)\.kubernetes\.io)\/)/;
/** Maps whose entries are independent. In any other map, a field with no owner is a default that goes with the rest. */
const COLLECTIONS = /^f:(metadata|labels|annotations|spec|data|binaryData|resources|limits|requests|securityContext)$/;

function mayDepart([first, second, third = '']: string[]): boolean {
  if (first === 'f:metadata')
    return (second === 'f:labels' || second === 'f:annotations') && third !== '' && !BOOKKEEPING.test(third);
  // A manifest with no size leaves it to whoever scales the workload.
  return first !== 'f:status' && !(first === 'f:spec' && second === 'f:replicas');
}

/**
 * The live object without the fields that its author once gave and the manifest no longer has. `managedFields` says
 * which those are, also where Helm or a server-side apply left no last-applied annotation. Rollward's and kubectl's own
 * are left to that annotation, unless `recorded` is false.
 */
export function withoutDeparted<T extends KubeObject>(live: T, manifest: object, recorded = true): T {
  const entries = withFieldsReturned(live).metadata.managedFields ?? [];
  const authors = authorsOf(entries, manifest);
  const given = union(...authors.filter((entry) => !recorded || !keepsRecord(entry)).map(fieldsOf));
  const others = union(...entries.filter((entry) => !authors.includes(entry)).map(fieldsOf));
  const stored =
    isA(live, 'Secret') && given['f:stringData'] ? union(given, { 'f:data': given['f:stringData'] }) : given;
  return prune(live, manifest, filter(stored, mayDepart), others) as T;
}

function prune(live: unknown, wanted: unknown, given: FieldSet, others: FieldSet | undefined): unknown {
  return stepsOf(given).reduce((parent, step) => {
    const [value, kept, node = {}] = [follow(parent, step), follow(wanted, step), given[step]];
    if (value === undefined) return parent;
    if (kept === undefined && goesWhole(step, value, node, others?.[step]))
      return replace(parent, step, value, undefined);
    const rest = prune(value, kept, node, others?.[step]);
    if (rest === value) return parent;
    const isSpent = kept === undefined && Object.keys(rest as object).length === 0;
    return replace(parent, step, value, isSpent ? undefined : rest);
  }, live);
}

function goesWhole(step: string, value: unknown, given: FieldSet, others: FieldSet | undefined): boolean {
  // Another writer's change to a part of an item or a probe makes no sense without the rest.
  if (!step.startsWith('f:')) return isMember(given) && !isMember(others);
  if (step.endsWith('Probe')) return true;
  if (others) return false;
  if (stepsOf(given).length > 0) return isObject(value) && !COLLECTIONS.test(step);
  // A map that was given empty may have been filled by a webhook.
  return !isObject(value) || !COLLECTIONS.test(step);
}

function replace(parent: unknown, step: string, old: unknown, value: unknown): unknown {
  if (Array.isArray(parent))
    return value === undefined ? parent.filter((item) => item !== old) : parent.with(parent.indexOf(old), value);
  return value === undefined
    ? omit(parent as object, step.slice(2))
    : { ...(parent as object), [step.slice(2)]: value };
}
