import { sameValue } from '../model/digest.js';
import { isObject, type JsonObject, valueAt } from '../model/json.js';
import { withoutExcluded } from './exclusions.js';

/** Lists that kubectl merges item by item, with the field that identifies an item. Any other list is replaced. */
export type MergeKeys = ReadonlyMap<string, string>;

export const POD_MERGE_KEYS: MergeKeys = new Map([
  ['containers', 'name'],
  ['initContainers', 'name'],
  ['env', 'name'],
  ['ports', 'containerPort'],
  ['volumeMounts', 'mountPath'],
  ['volumeDevices', 'devicePath'],
  ['volumes', 'name'],
  ['imagePullSecrets', 'name'],
  ['hostAliases', 'ip'],
  ['topologySpreadConstraints', 'topologyKey'],
  ['schedulingGates', 'name'],
  ['resourceClaims', 'name'],
  ['ownerReferences', 'uid'],
  ['finalizers', ''],
]);

/** Unions: when the manifest changes one, the members that it does not name go, whoever set them. */
const UNIONS = new Set(['strategy', 'volumes', 'resourceClaims']);

/**
 * The three-way merge of `kubectl apply`. What `wanted` sets wins, what `applied` had and `wanted` lacks goes,
 * and what only `live` has belongs to another writer and stays.
 */
export function mergeThreeWays(
  applied: unknown,
  wanted: unknown,
  live: unknown,
  keys = POD_MERGE_KEYS,
  field = '',
): unknown {
  if (isObject(wanted))
    return mergeMaps(isObject(applied) ? applied : {}, wanted, isObject(live) ? live : {}, keys, field);
  if (!Array.isArray(wanted)) return wanted;
  const asList = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
  return keys.has(field) ? mergeLists(asList(applied), wanted, asList(live), keys, field) : wanted;
}

function mergeMaps(
  applied: JsonObject,
  wanted: JsonObject,
  live: JsonObject,
  keys: MergeKeys,
  field: string,
): JsonObject {
  const merged = new Map(
    Object.entries(live).filter(([key]) => !Object.hasOwn(applied, key) || Object.hasOwn(wanted, key)),
  );
  for (const [key, value] of Object.entries(wanted)) {
    if (value === null) merged.delete(key);
    else if (value !== undefined) merged.set(key, mergeThreeWays(applied[key], value, live[key], keys, key));
  }
  const result = withoutExcluded(field, wanted, Object.fromEntries(merged));
  const switchesMember =
    keys === POD_MERGE_KEYS && UNIONS.has(field) && Object.keys(wanted).length > 0 && !sameValue(result, live);
  return switchesMember ? Object.fromEntries([...merged].filter(([key]) => Object.hasOwn(wanted, key))) : result;
}

function mergeLists(applied: unknown[], wanted: unknown[], live: unknown[], keys: MergeKeys, field: string): unknown[] {
  const keyOf = (item: unknown): string => {
    if (!isObject(item)) return JSON.stringify(item);
    // kubectl goes by the number alone, and so loses one of a TCP and a UDP port that share it.
    const protocol = field === 'ports' ? (item.protocol ?? 'TCP') : undefined;
    return JSON.stringify([item[keys.get(field) ?? ''], protocol]);
  };
  const [appliedItems, wantedItems, liveItems] = [byKey(applied, keyOf), byKey(wanted, keyOf), byKey(live, keyOf)];

  const merged = [...wantedItems].map(([key, item]) => ({
    position: [...liveItems.keys()].indexOf(key),
    item: mergeThreeWays(appliedItems.get(key), item, liveItems.get(key), keys, field),
  }));
  // Order matters for env and init containers. Others' items keep their place relative to ours.
  [...liveItems].forEach(([key, item], position) => {
    if (wantedItems.has(key) || appliedItems.has(key)) return;
    // A port goes by its number, but two cannot have one name.
    const name = field === 'ports' ? valueAt(item, ['name']) : undefined;
    if (name && wanted.some((port) => valueAt(port, ['name']) === name)) return;
    const next = merged.findIndex((entry) => entry.position > position);
    merged.splice(next < 0 ? merged.length : next, 0, { position, item });
  });
  return merged.map(({ item }) => item);
}

/** Kubernetes allows repeats, such as an env name given twice. Each is matched with its like by occurrence. */
function byKey(list: unknown[], keyOf: (item: unknown) => string): Map<string, unknown> {
  const items = new Map<string, unknown>();
  for (const item of list) {
    let key = keyOf(item);
    while (items.has(key)) key += '+';
    items.set(key, item);
  }
  return items;
}
