import { z } from 'zod';
import { digest } from '../model/digest.js';
import { type Finding, info, invalidInput, type Problem } from '../model/findings.js';
import { inputSchema } from '../model/input-schema.js';
import { formatPath, isObject, type JsonObject, type Path, valueAt } from '../model/json.js';
import type { KubeObject } from '../model/kubernetes.js';
import { identityOf, isA, labelOfObject } from '../model/object-kinds.js';
import { parseInput } from '../model/parse.js';
import { flag } from '../model/schema-parts.js';
import { DNS_LABEL } from '../model/target.js';
import { isWorkload } from './choose.js';
import { isArgo } from './convert/argo/parts.js';
import { convertObject } from './convert/index.js';
import type { SourceDocument } from './documents.js';
import { faultAt } from './faults.js';
import { labelOf, objectsIn, type SourceObject } from './objects.js';
import { checkSize } from './read-request.js';
import { faultInValues, VALUE_FIELDS, withStoredValues } from './secret-values.js';
import type { Bridge, ObjectRef } from '../model/release.js';

/** Each object is an activity, and one run's history has to hold them all. */
const MOST_OBJECTS = 500;
const DEFAULT_DEADLINE_MS = 600_000;
const API_VERSION = /^([a-z0-9][-a-z0-9.]*\/)?[a-z0-9][-a-z0-9]*$/;

const text = z.string('text').min(1, 'text').max(253, 'at most 253 characters');
const { namespace: namespaceField } = inputSchema.shape;
const apiVersionField = z.string().regex(API_VERSION, 'an API version, such as v1');

export const applyInputSchema = z.strictObject(
  {
    manifests: z.array(z.unknown(), 'a list of Kubernetes objects'),
    keepHelmSecrets: flag.optional(),
    bridges: z
      .array(
        z.strictObject({ service: text, namespace: namespaceField, selector: z.record(z.string(), z.string('text')) }),
        'a list of maps with service and selector',
      )
      .optional(),
    waitFor: z
      .array(
        z.strictObject({ apiVersion: apiVersionField, kind: text, name: text, namespace: namespaceField }),
        'a list of maps with apiVersion, kind and name',
      )
      .max(MOST_OBJECTS, `at most ${MOST_OBJECTS} objects`)
      .optional(),
    ...inputSchema.pick({
      namespace: true,
      progressDeadline: true,
      force: true,
      actor: true,
      reason: true,
      labels: true,
    }).shape,
  },
  'one JSON object, such as {"manifests": [...]}',
);

/** The input of `apply`, checked and in canonical form. */
export interface ApplyRequest {
  namespace: string;
  /** In the order of applying. Each names a namespace, which is ignored where the server says that its kind has none. */
  objects: KubeObject[];
  progressDeadline: number;
  /** Whether to refuse or warn of a change to the values of a Secret that Helm owns. Absent, it is allowed. */
  helmSecrets?: 'refuse' | 'warn';
  bridges?: Bridge[];
  waitFor?: ObjectRef[];
  digest: string;
}

/**
 * Checks the input of `apply`, and converts its objects. Throws a `Problem`, which quotes no value of an object.
 * A Secret may have values only if payloads are `encrypted`. An undo and a release's stage have their objects in the cluster.
 */
export function readApplyRequest(
  raw: unknown,
  encrypted = false,
  inCluster = false,
): { request: ApplyRequest; findings: Finding[] } {
  const input = parseInput(applyInputSchema, raw);
  const sources = objectsIn(input.manifests.map(asDocument));
  if (sources.length === 0 && !inCluster && !input.waitFor?.length)
    throw invalidInput('manifests holds no object.', 'Give at least one.');
  if (sources.length > MOST_OBJECTS)
    throw invalidInput(
      `manifests holds ${sources.length} objects, and the limit is ${MOST_OBJECTS}.`,
      'Split the stage.',
    );
  for (const source of sources) {
    checkAppliable(source);
    checkObject(source, encrypted);
  }
  checkSize(input);

  const converted = sources.map((source) => convertObject(source));
  const given = converted
    .map(({ object }) => object as unknown as KubeObject)
    .map((object) => (isA(object, 'Secret') ? withStoredValues(object) : object));
  const named = [...new Set(given.flatMap(({ metadata }) => metadata.namespace || []))];
  const namespace = input.namespace ?? (named.length === 1 ? named[0] : undefined) ?? 'default';
  const placed = given.map((object) => inNamespace(object, namespace));
  checkRepeats(placed, sources);

  const objects = placed.toSorted((a, b) => rankOf(a, namespace) - rankOf(b, namespace));
  const here = <T extends { namespace?: string }>(list: T[] | undefined): T[] | undefined =>
    list?.map((item) => ({ ...item, namespace: item.namespace ?? namespace }));
  const progressDeadline = input.progressDeadline ?? DEFAULT_DEADLINE_MS;
  const meaning = { namespace, objects, progressDeadline, bridges: here(input.bridges), waitFor: here(input.waitFor) };
  const elsewhere = named
    .filter((other) => input.namespace && other !== namespace)
    .map((other) =>
      info('SettingOverridden', `Objects that name namespace ${other} go there, and not to ${namespace}.`),
    );
  const findings = [...[...sources, ...converted].flatMap((each) => each.findings), ...elsewhere];
  const guard = input.keepHelmSecrets && ({ helmSecrets: input.force ? 'warn' : 'refuse' } as const);
  return { request: { ...meaning, ...guard, digest: digest(meaning) }, findings };
}

export function asDocument(value: unknown, index: number): SourceDocument {
  const place = formatPath(['manifests', index]);
  if (typeof value !== 'string') return { value, locate: () => place, findings: [] };
  const remedy = 'A worker reads no files. Give the object itself, or let rollward pipeline start -f read the file.';
  throw faultAt(place, [], 'this is text, such as a path, and not a Kubernetes object', remedy);
}

function fault({ value, locate }: SourceObject, path: Path, message: string, remedy: string): Problem {
  return faultAt(`${locate(path)}: ${labelOf(value)}`, path, message, remedy);
}

function checkAppliable(source: SourceObject): void {
  const { value, generated } = source;
  if (isWorkload(value) || isArgo(value, 'Rollout'))
    throw fault(source, [], 'apply does not change workloads', 'Give it to a rollout stage, as its manifest.');
  if (isA(value, 'Pod'))
    throw fault(source, [], 'apply does not run a bare Pod', 'Make it a Job, which is waited for.');
  if (generated.length > 0) {
    const message = `the Template generates ${generated.join(', ')}, which would be stored in Temporal's history`;
    throw fault(source, [], message, 'Give each a value.');
  }
}

/** `mayHaveSecrets`: the object reaches no history in clear. */
export function checkObject(source: SourceObject, mayHaveSecrets: boolean): void {
  const { value } = source;
  if (!API_VERSION.test(value.apiVersion))
    throw fault(source, ['apiVersion'], 'expected a version, or a group and a version', 'Write it as in batch/v1.');
  checkMetadata(source);
  const secret = isA(value, 'Secret') && VALUE_FIELDS.find((field) => hasContent(value[field]));
  if (secret && !mayHaveSecrets) {
    const message = "a Secret's values would be stored in Temporal's history, which is not encrypted";
    throw fault(
      source,
      [secret],
      message,
      'Give the commands and the workers a --key-file, write the Secret with kubectl first, or use rollward deploy.',
    );
  }
  const badValue = secret && faultInValues(value);
  if (badValue) throw fault(source, ...badValue);
}

function hasContent(value: unknown): boolean {
  return isObject(value) ? Object.keys(value).length > 0 : value !== undefined && value !== null;
}

function checkMetadata(source: SourceObject): void {
  const metadata = (valueAt(source.value, ['metadata']) ?? {}) as JsonObject;
  const { name, namespace } = metadata;
  if (typeof name !== 'string' || !/^(?!\.\.?$)[^/%]{1,253}$/.test(name))
    throw fault(source, ['metadata', 'name'], 'expected a name', 'Give one. generateName cannot be repeated safely.');
  if (namespace && (typeof namespace !== 'string' || !DNS_LABEL.test(namespace)))
    throw fault(
      source,
      ['metadata', 'namespace'],
      'expected a namespace name',
      'Use lower-case letters, digits and "-".',
    );
  const map = ['labels', 'annotations'].find((field) => !isObject(metadata[field] ?? {}));
  if (map) throw fault(source, ['metadata', map], 'expected a map', 'Correct it.');
}

export function inNamespace(object: KubeObject, namespace: string): KubeObject {
  return { ...object, metadata: { ...object.metadata, namespace: object.metadata.namespace || namespace } };
}

export function checkRepeats(objects: KubeObject[], sources: SourceObject[]): void {
  const firsts = new Map<string, number>();
  for (const [index, object] of objects.entries()) {
    const first = firsts.get(identityOf(object));
    firsts.set(identityOf(object), index);
    if (first === undefined) continue;
    const [here, there] = [index, first].map((at) => sources[at]?.locate([]) ?? '');
    throw faultAt(here ?? '', [], `${labelOfObject(object)} is also given at ${there ?? ''}`, 'Give it once.');
  }
}

/** The order of applying. The stage's own namespace is first, since the stage keeps its undo snapshot there. */
export function rankOf(object: KubeObject, namespace: string): number {
  if (isA(object, 'Namespace')) return object.metadata.name === namespace ? 0 : 1;
  if (isA(object, 'CustomResourceDefinition')) return 2;
  // The server refuses a binding to a role that it does not have, unless the writer may bind any.
  // A token's Secret is deleted, and a pod is refused, unless its account exists.
  if (isA(object, 'Role', 'ClusterRole', 'ServiceAccount')) return 3;
  // A webhook whose server has not started would refuse what comes after it.
  if (isA(object, 'MutatingWebhookConfiguration', 'ValidatingWebhookConfiguration')) return 5;
  return isA(object, 'Job', 'Pod') ? 6 : 4;
}
