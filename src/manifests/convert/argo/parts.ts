import type { z } from 'zod';
import { Problem } from '../../../model/findings.js';
import { type JsonObject, type Path, valueAt } from '../../../model/json.js';
import { parseRequest } from '../../../model/request.js';
import { type ApiObject, nameOf, type SourceObject } from '../../objects.js';
import type { Draft } from '../draft.js';

export const CANARY = ['spec', 'strategy', 'canary'];

export function isArgo({ apiVersion, kind }: ApiObject, ...kinds: string[]): boolean {
  return apiVersion.startsWith('argoproj.io/') && kinds.includes(kind);
}

export const namespaceOf = (object: ApiObject): unknown => valueAt(object, ['metadata', 'namespace']);

/** Whether `object` is what `from` means by this name. One with no namespace may be applied to any. */
export function isNamed(object: ApiObject, name: unknown, from: ApiObject): boolean {
  const [here, there] = [namespaceOf(from), namespaceOf(object)];
  return nameOf(object) === name && (here === undefined || there === undefined || here === there);
}

export function changed(source: SourceObject, draft: Draft): SourceObject {
  return { ...source, value: draft.object, findings: [...source.findings, ...draft.findings] };
}

/** A field's value, or a fault that names its line. The schema's error text says what is expected. */
export function read<T>(draft: Draft, path: Path, schema: z.ZodType<T>): T {
  const value = draft.get(path);
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  const expected = parsed.error.issues[0]?.message ?? 'another value';
  throw draft.fault(path, value === undefined ? 'this is missing' : 'this is not valid', `Give ${expected}.`);
}

/** Why Rollward would refuse a rollout's input with these fields, if it would. */
export function objectionTo(fields: JsonObject): string | undefined {
  try {
    parseRequest({ ...fields, restart: true });
    return undefined;
  } catch (thrown) {
    if (thrown instanceof Problem) return thrown.message;
    throw thrown;
  }
}

const BY_PODS = "A canary's share of the traffic is its share of the pods.";
const OLD_PODS =
  'Rollward removes pods as soon as they are replaced, and keeps the old side of blue-green for keepOld.';
const LABELS = 'Both versions have the labels of their templates. A query can name the new pods with {{pods}}.';
const ONE_SERVICE = 'Such a Service now selects both versions. A query can name the new pods with {{pods}}.';

const ADVICE = new Map([
  ['trafficRouting', `Only one Gateway API route is carried over. ${BY_PODS} Point the route at one Service.`],
  ['setCanaryScale', BY_PODS],
  ['setHeaderRoute', BY_PODS],
  ['setMirrorRoute', BY_PODS],
  ['dynamicStableScale', BY_PODS],
  ['minPodsPerReplicaSet', BY_PODS],
  ['canaryService', ONE_SERVICE],
  ['stableService', ONE_SERVICE],
  ['pingPong', ONE_SERVICE],
  ['canaryMetadata', LABELS],
  ['stableMetadata', LABELS],
  ['activeMetadata', LABELS],
  ['previewMetadata', LABELS],
  ['scaleDownDelaySeconds', OLD_PODS],
  ['scaleDownDelayRevisionLimit', OLD_PODS],
  ['abortScaleDownDelaySeconds', OLD_PODS],
  ['antiAffinity', "Put an anti-affinity or a topology spread constraint in the pod's template."],
  ['previewReplicaCount', 'The preview runs at full size.'],
  ['postPromotionAnalysis', 'Move it to checks, which run until the rollout ends.'],
  ['startingStep', 'A background check runs throughout. To begin later, make it a step.'],
  ['restartAt', 'Use rollward start --restart.'],
  ['rollbackWindow', 'rollward undo takes no steps unless it is given some.'],
  ['analysis', 'Every measurement is kept in the audit record.'],
  ['dryRun', 'These checks now count. Remove those that should not.'],
  ['inconclusiveLimit', "A check's inconclusiveLimit counts those in a row, and the rollout then holds."],
  ['consecutiveErrorLimit', "An error is inconclusive, and after the check's inconclusiveLimit the rollout holds."],
]);

export function lose(draft: Draft, path: Path, remedy = ADVICE.get(String(path.at(-1))) ?? ''): void {
  draft.warn('NotConverted', path, 'has no equivalent, and is left out', remedy);
}

/** Names every other field of a map, so that not even one of a later Argo is dropped in silence. */
export function loseAllBut(draft: Draft, path: Path, converted: string[], remedy?: string): void {
  for (const key of draft.keys(path))
    if (!converted.includes(key) && draft.get([...path, key]) !== undefined) lose(draft, [...path, key], remedy);
}
