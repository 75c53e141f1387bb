import { digest, sameValue } from '../model/digest.js';
import { isObject, type JsonObject, omit, valueAt } from '../model/json.js';
import { annotate, type KubeObject, LAST_APPLIED } from '../model/kubernetes.js';
import { isA } from '../model/object-kinds.js';
import { lastApplied, withLastApplied, withoutServerFields } from './change.js';
import { settleObject } from './exclusions.js';
import { type MergeKeys, mergeThreeWays, POD_MERGE_KEYS } from './merge.js';
import { withoutDeparted } from './ownership/departed.js';
import { VALUE_FIELDS, withBlankValues, withStoredValues } from './secret-values.js';
import { isOfRelease } from '../model/release.js';
import { isWorkload } from './choose.js';

/** The server allows 256 KiB for all of an object's annotations. */
const LARGEST_RECORD_BYTES = 200 * 1024;
const NO_KEYS: MergeKeys = new Map();

function mergeKeysOf(object: KubeObject): MergeKeys {
  if (isA(object, 'CronJob', 'PodTemplate') || isWorkload(object)) return POD_MERGE_KEYS;
  if (isA(object, 'Service')) return new Map([['ports', 'port']]);
  if (isA(object, 'ServiceAccount')) return new Map([['secrets', 'name']]);
  const hasWebhooks = isA(object, 'MutatingWebhookConfiguration', 'ValidatingWebhookConfiguration');
  return hasWebhooks ? new Map([['webhooks', 'name']]) : NO_KEYS;
}

function merge(
  applied: Partial<KubeObject>,
  wanted: KubeObject,
  live: KubeObject | undefined,
  keys: MergeKeys,
): KubeObject {
  const body = mergeThreeWays(applied, wanted, live, keys) as KubeObject;
  return { ...body, metadata: mergeThreeWays(applied.metadata, wanted.metadata, live?.metadata) } as KubeObject;
}

function isTooLargeToRecord(manifest: KubeObject): boolean {
  return Buffer.byteLength(JSON.stringify(withBlankValues(manifest))) > LARGEST_RECORD_BYTES;
}

/** Of a manifest that was too large, the last-applied annotation has only the metadata. */
function hasWholeRecord(live: KubeObject): boolean {
  const body = omit(lastApplied(live), 'apiVersion', 'kind', 'metadata');
  return Object.keys(body).length > 0 || !isTooLargeToRecord(live);
}

/** What `kubectl apply` would make of the live object, if it knew all that has been applied to it. */
export function afterApplying(manifest: KubeObject, live: KubeObject | undefined): KubeObject {
  const isSecret = isA(manifest, 'Secret');
  const wanted = annotate(isSecret ? withStoredValues(manifest) : manifest, {});
  const applied = isSecret ? withStoredValues(lastApplied(live)) : lastApplied(live);
  // Without encryption a manifest cannot give a Secret's values, so giving none does not ask for their removal.
  const kept = isSecret && !('data' in wanted) ? VALUE_FIELDS : [];
  const named = { ...Object.fromEntries(kept.map((field) => [field, valueAt(live, [field])])), ...wanted };
  const rest = live && withoutDeparted(live, named, hasWholeRecord(live));
  // A release does remove the values that it gave itself.
  const given = isOfRelease(applied) && isOfRelease(wanted) ? applied : omit(applied, ...kept);
  const merged = settleObject(merge(given, wanted, rest, mergeKeysOf(manifest)), wanted, live);
  const { apiVersion, kind, metadata } = wanted;
  const record = isTooLargeToRecord(wanted) ? { apiVersion, kind, metadata } : withBlankValues(wanted);
  return withLastApplied(merged, record, live);
}

export function isSameObject(a: KubeObject, b: KubeObject): boolean {
  return sameValue(withoutServerFields(a), withoutServerFields(b));
}

/** Fields that the server allocates or a controller fills in. They differ from a dry run's, by nobody's decision. */
function filledFieldsOf(object: KubeObject): string[] {
  if (isA(object, 'Service')) return ['clusterIP', 'clusterIPs', 'nodePort', 'healthCheckNodePort'];
  if (isA(object, 'ServiceAccount')) return ['secrets'];
  if (isA(object, 'PersistentVolumeClaim', 'PersistentVolume')) return ['volumeName', 'claimRef'];
  if (isA(object, 'ClusterRole') && 'aggregationRule' in object) return ['rules'];
  if (isA(object, 'Secret')) return valueAt(object, ['type']) === 'kubernetes.io/service-account-token' ? ['data'] : [];
  const callsOut = isA(
    object,
    'MutatingWebhookConfiguration',
    'ValidatingWebhookConfiguration',
    'CustomResourceDefinition',
    'APIService',
  );
  return callsOut ? ['caBundle'] : [];
}

function without(value: unknown, fields: string[]): unknown {
  if (Array.isArray(value)) return value.map((item) => without(item, fields));
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(omit(value, ...fields)).map(([key, item]) => [key, without(item, fields)]));
}

/** Controllers keep notes in annotations, so only those count that a manifest of one of `appliedTo` gave. */
function appliedAnnotations({ metadata }: KubeObject, ...appliedTo: KubeObject[]): Record<string, string> {
  const names = appliedTo.flatMap((object) => Object.keys(lastApplied(object).metadata?.annotations ?? {}));
  return Object.fromEntries(
    Object.entries(metadata.annotations ?? {}).filter(([name]) => name === LAST_APPLIED || names.includes(name)),
  );
}

/** The part of an object that people decide. */
function essenceOf(object: KubeObject): KubeObject {
  const { name, labels = {} } = object.metadata;
  const body = without(omit(object, 'metadata', 'status'), filledFieldsOf(object)) as JsonObject;
  return { ...body, metadata: { name, labels, annotations: appliedAnnotations(object, object) } } as KubeObject;
}

/** Changes when someone changes the object, and not when a controller tends it. */
export function fingerprintOf(object: KubeObject): string {
  return digest(essenceOf(object));
}

/** The live object as it was `before`, with what controllers have added since. */
export function afterRestoring(before: KubeObject, live: KubeObject): KubeObject {
  const ours = essenceOf(live);
  const given = lastApplied(live).metadata;
  const { name, labels = {}, finalizers = [], ownerReferences = [] } = before.metadata;
  const annotations = appliedAnnotations(before, before, live);
  return merge(
    { ...ours, metadata: { ...ours.metadata, finalizers: given?.finalizers, ownerReferences: given?.ownerReferences } },
    { ...omit(before, 'status'), metadata: { name, labels, annotations, finalizers, ownerReferences } },
    live,
    NO_KEYS,
  );
}
