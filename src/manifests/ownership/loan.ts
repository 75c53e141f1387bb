import { parseJson, valueAt } from '../../model/json.js';
import { type KubeObject, LAST_APPLIED } from '../../model/kubernetes.js';
import { authorsOf, OUR_MANAGER } from './authors.js';
import {
  difference,
  type Entry,
  type FieldSet,
  fieldsOf,
  filter,
  follow,
  intersection,
  isEmpty,
  stepsOf,
  union,
} from './field-set.js';

/**
 * A stored format. A write takes each field that it changes from its manager, so the same write notes who had what, in
 * an entry of `managedFields` whose paths are of no real field. No crash can come between the two, the note outlives a
 * lock, and no controller copies it as it would an annotation.
 */
const NOTE_MANAGER = 'rollward-earlier-managers';
const NOTE_ROOT = 'f:earlierManagersV1';

/** Fields that get no new owner: one whose manifest lacks them would reset the size, or restart the pods. */
const INCIDENTAL =
  /^f:spec f:(replicas|paused|strategy|updateStrategy|minReadySeconds|progressDeadlineSeconds)( |$)|\/restartedAt$/;

const isNote = ({ manager }: Entry): boolean => manager === NOTE_MANAGER;
const isOurs = ({ manager, subresource }: Entry): boolean => manager === OUR_MANAGER && !subresource;

function stepFor({ manager, operation, apiVersion, subresource = '' }: Entry): string {
  return `f:${JSON.stringify([manager, operation, apiVersion, subresource])}`;
}

function notedIn(entries: Entry[]): Entry[] | undefined {
  const noted = fieldsOf(entries.find(isNote))[NOTE_ROOT];
  if (!noted) return undefined;
  return stepsOf(noted).map((step) => {
    const [manager, operation, apiVersion, subresource] = JSON.parse(step.slice(2)) as string[];
    const identity = { manager, operation, apiVersion, ...(subresource && { subresource }) };
    return { ...identity, fieldsType: 'FieldsV1', fieldsV1: noted[step] };
  });
}

/** One entry for each manager, with the fields of all of its entries. */
function joined(entries: Entry[]): Entry[] {
  const managers = new Map<string, Entry>();
  for (const entry of entries) {
    const known = managers.get(stepFor(entry));
    managers.set(stepFor(entry), known ? { ...known, fieldsV1: union(fieldsOf(known), fieldsOf(entry)) } : entry);
  }
  return [...managers.values()].filter((entry) => !isEmpty(fieldsOf(entry)));
}

function withEntries<T extends KubeObject>(object: T, managedFields: Entry[]): T {
  return { ...object, metadata: { ...object.metadata, managedFields } };
}

export function hasManagersNoted({ metadata }: KubeObject): boolean {
  return metadata.managedFields?.some(isNote) ?? false;
}

/** For an object that is about to be written. What a manager has taken since the last note is that manager's. */
export function withManagersNoted<T extends KubeObject>(object: T): T {
  const entries = object.metadata.managedFields ?? [];
  const real = entries.filter((entry) => !isNote(entry));
  const writers = real.filter(({ subresource }) => subresource !== 'status');
  const others = writers.filter((entry) => !isOurs(entry));
  if (others.length === 0) return object;
  const taken = union(...others.map(fieldsOf));
  const earlier = notedIn(entries)?.map((entry) => ({ ...entry, fieldsV1: difference(fieldsOf(entry), taken) }));
  const noted = joined(earlier ? [...earlier, ...others] : writers).map(
    (entry) => [stepFor(entry), fieldsOf(entry)] as const,
  );
  const note = {
    manager: NOTE_MANAGER,
    // The server keeps only ten entries that update.
    operation: 'Apply',
    apiVersion: object.apiVersion,
    fieldsType: 'FieldsV1',
    fieldsV1: { [NOTE_ROOT]: Object.fromEntries(noted) },
  };
  return withEntries(object, [...real, note]);
}

/**
 * Each field that Rollward has taken goes back to its manager. A new one goes to the object's author, whose next apply
 * can then change it or take it away. Only an object that Rollward has made keeps Rollward as a manager.
 */
export function withFieldsReturned<T extends KubeObject>(object: T): T {
  const entries = object.metadata.managedFields ?? [];
  const ours = entries.filter(isOurs);
  if (ours.length === 0 && !entries.some(isNote)) return object;
  const others = entries.filter((entry) => !isOurs(entry) && !isNote(entry));
  const earlier = notedIn(entries) ?? entries;
  const lenders = earlier.filter((entry) => !isOurs(entry));
  const taken = union(...ours.map(fieldsOf));
  const returned = lenders.map((entry) => ({ ...entry, fieldsV1: intersection(fieldsOf(entry), taken) }));

  const fresh = difference(taken, union(...lenders.map(fieldsOf)));
  // Somebody's broken annotation must not keep a rollout from ending.
  const record = parseJson(object.metadata.annotations?.[LAST_APPLIED]);
  const [author] = authorsOf(earlier, record ?? object);
  const inherited =
    author && isOurs(author)
      ? ours.map((entry) => ({ ...entry, fieldsV1: intersection(fieldsOf(entry), fresh) }))
      : // Paths differ between the versions of an API.
        ours.flatMap(({ apiVersion }) =>
          author?.apiVersion === apiVersion ? { ...author, fieldsV1: worthOwning(fresh, record) } : [],
        );
  const result = joined([...others, ...returned, ...inherited]);
  // To the server an empty list means no change, and an object with no manager conflicts with every apply.
  return withEntries(object, result.length > 0 ? result : entries.filter((entry) => !isNote(entry)));
}

/** Makes another tool the author of an object that Rollward has made, so that its next apply meets no conflict. */
export function withFieldsGivenTo<T extends KubeObject>(object: T, heir: Pick<Entry, 'manager' | 'operation'>): T {
  const entries = withFieldsReturned(object).metadata.managedFields ?? [];
  const record = parseJson(object.metadata.annotations?.[LAST_APPLIED]);
  const handOver = (entry: Entry): Entry => ({ ...entry, ...heir, fieldsV1: worthOwning(fieldsOf(entry), record) });
  return withEntries(object, joined(entries.map((entry) => (isOurs(entry) ? handOver(entry) : entry))));
}

function worthOwning(fresh: FieldSet, record: unknown): FieldSet {
  return filter(fresh, (path) => {
    // Whoever owns a whole map would take other writers' entries away with it.
    const isMap = path.at(-1)?.startsWith('f:') && stepsOf(valueAt(fresh, path) as FieldSet).length > 0;
    return !isMap && (!INCIDENTAL.test(path.join(' ')) || path.reduce(follow, record) !== undefined);
  });
}
