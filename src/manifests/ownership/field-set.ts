import { isObject, type JsonObject } from '../../model/json.js';
import type { Metadata } from '../../model/kubernetes.js';

/** One entry of `metadata.managedFields`. */
export type Entry = NonNullable<Metadata['managedFields']>[number];

/**
 * The fields of an entry, in the form FieldsV1. A step is `f:NAME` into a map, and `k:{KEYS}` or `v:VALUE` into a list.
 * A node is itself in the set if it is empty, or has the step `.`.
 */
export interface FieldSet {
  [step: string]: FieldSet;
}

export function fieldsOf(entry: Entry | undefined): FieldSet {
  return (entry?.fieldsV1 ?? {}) as FieldSet;
}

export function isEmpty(set: FieldSet): boolean {
  return Object.keys(set).length === 0;
}

export function isMember(node: FieldSet | undefined): boolean {
  return node !== undefined && (isEmpty(node) || '.' in node);
}

export function stepsOf(node: FieldSet = {}): string[] {
  return Object.keys(node).filter((step) => step !== '.');
}

type Keep = (inA: boolean, inB: boolean, path: string[]) => boolean;

function combine(a: FieldSet | undefined, b: FieldSet | undefined, keep: Keep, path: string[]): FieldSet | undefined {
  const children = [...new Set([...stepsOf(a), ...stepsOf(b)])].flatMap((step) => {
    const child = combine(a?.[step], b?.[step], keep, [...path, step]);
    return child ? [[step, child] as const] : [];
  });
  const member = path.length > 0 && keep(isMember(a), isMember(b), path);
  if (children.length === 0) return member ? {} : undefined;
  return { ...(member && { '.': {} }), ...Object.fromEntries(children) };
}

export function union(...sets: FieldSet[]): FieldSet {
  return sets.reduce((a, b) => combine(a, b, (inA, inB) => inA || inB, []) ?? {}, {});
}

export function intersection(a: FieldSet, b: FieldSet): FieldSet {
  return combine(a, b, (inA, inB) => inA && inB, []) ?? {};
}

export function difference(a: FieldSet, b: FieldSet): FieldSet {
  return combine(a, b, (inA, inB) => inA && !inB, []) ?? {};
}

export function filter(set: FieldSet, keep: (path: string[]) => boolean): FieldSet {
  return combine(set, undefined, (inSet, _, path) => inSet && keep(path), []) ?? {};
}

/** What a step leads to. As to the API server, null is the same as absent. */
export function follow(value: unknown, step: string): unknown {
  const name = step.slice(2);
  if (step.startsWith('f:'))
    return isObject(value) && Object.hasOwn(value, name) ? (value[name] ?? undefined) : undefined;
  if (!Array.isArray(value)) return undefined;
  const key: unknown = JSON.parse(name);
  if (step.startsWith('v:')) return value.find((item) => item === key);
  // A manifest may leave out the one key that has a default.
  const has = (item: JsonObject, field: string): unknown => item[field] ?? (field === 'protocol' ? 'TCP' : undefined);
  return value.find(
    (item) => isObject(item) && Object.entries(key as JsonObject).every(([field, part]) => has(item, field) === part),
  );
}
