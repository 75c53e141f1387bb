import { z } from 'zod';
import { sameValue } from '../../model/digest.js';
import { formatPath, isObject, omit, type Path } from '../../model/json.js';
import { parseEmbeddedJson } from '../embedded-json.js';
import { affinitySchema, PREFERRED, REQUIRED } from './affinity-schema.js';
import type { Draft } from './draft.js';
import { podTemplatePath } from './pod-template.js';

export const AFFINITY = 'scheduler.alpha.kubernetes.io/affinity';
export const TOLERATIONS = 'scheduler.alpha.kubernetes.io/tolerations';
export const INIT_CONTAINERS = 'pod.beta.kubernetes.io/init-containers';

/** `at` is the annotation, which holds its parsed JSON for the moment, so that paths lead into it. */
type Lift = (draft: Draft, at: Path, field: Path) => void;

const LIFTS: [annotation: string, field: string, lift: Lift][] = [
  [AFFINITY, 'affinity', liftAffinity],
  [TOLERATIONS, 'tolerations', liftTolerations],
  [INIT_CONTAINERS, 'initContainers', liftInitContainers],
  ['pod.alpha.kubernetes.io/init-containers', 'initContainers', liftInitContainers],
];

const word = z.string().nullish();
const tolerationsSchema = z.array(
  z.strictObject({ key: word, operator: word, value: word, effect: word, tolerationSeconds: z.int().nullish() }),
);
const containersSchema = z.array(z.looseObject({ name: z.string() }));

/** Turns the pod annotations of Kubernetes 1.5 into the fields that replaced them. */
export function liftAnnotations(draft: Draft): void {
  const template = podTemplatePath(draft.object);
  if (!template) return;
  for (const [annotation, name, lift] of LIFTS) {
    const misplaced = ['metadata', 'annotations', annotation];
    if (template.length > 0 && draft.get(misplaced) !== undefined) {
      const remedy = `Move it to ${formatPath([...template, 'metadata', 'annotations'])}, or remove it.`;
      draft.warn('NotConverted', misplaced, 'is not on the pod template, so it has never done anything', remedy);
    }
    const at = [...template, ...misplaced];
    const text = draft.get(at);
    if (text === undefined) continue;
    const value = typeof text === 'string' ? readJson(draft, at, text) : text;
    const field = [...template, 'spec', name];
    if (value !== null) {
      draft.set(at, value);
      lift(draft, at, field);
    }
    draft.prune(at);
    draft.note(`the annotation ${annotation} becomes ${formatPath(field)}, where it takes effect`);
  }
}

function readJson(draft: Draft, at: Path, text: string): unknown {
  if (text.trim() === '') return null;
  const value = parseEmbeddedJson(text, `${draft.placeOf(at)}: ${formatPath(at)}`);
  if (value === undefined) throw draft.fault(at, 'this is not valid JSON', 'Check its quotes, commas and brackets.');
  return value;
}

function check(draft: Draft, at: Path, schema: z.ZodType): void {
  const issues = schema.safeParse(draft.get(at)).error?.issues ?? [];
  // A misspelt key is also a missing one, and its spelling is the more useful thing to show.
  const issue = issues.find(({ code }) => code === 'unrecognized_keys') ?? issues[0];
  if (!issue) return;
  if (issue.code !== 'unrecognized_keys') throw draft.fault([...at, ...issue.path], issue.message, 'Correct it.');
  const [key = ''] = issue.keys;
  const remedy = key.endsWith('RequiredDuringExecution')
    ? `Kubernetes never implemented it. Use ${REQUIRED}.`
    : 'Check its spelling and its place.';
  throw draft.fault([...at, ...issue.path, key], 'Kubernetes has no such field', remedy);
}

function conflict(draft: Draft, from: Path, to: Path): Error {
  return draft.fault(from, `this conflicts with ${formatPath(to)}`, 'Keep one of the two, or make them agree.');
}

/** The pod affinity and anti-affinity terms of the affinity at `at`. */
export function podTerms(draft: Draft, at: Path): Path[] {
  return ['podAffinity', 'podAntiAffinity'].flatMap((section) => [
    ...draft.items([...at, section, REQUIRED]),
    ...draft.items([...at, section, PREFERRED]).map((weighted) => [...weighted, 'podAffinityTerm']),
  ]);
}

function liftAffinity(draft: Draft, at: Path, field: Path): void {
  for (const term of podTerms(draft, at)) {
    const outer = term.slice(0, -1);
    const flat = draft.get(outer);
    if (term.at(-1) === 'podAffinityTerm' && isObject(flat) && 'topologyKey' in flat && !('podAffinityTerm' in flat)) {
      draft.set(outer, { weight: flat.weight, podAffinityTerm: omit(flat, 'weight') });
      draft.warn('Converted', outer, 'lacks podAffinityTerm, so its term is put under one', 'Check that it is wanted.');
    }
    if (sameValue(draft.get([...term, 'namespaces']), []) && !draft.get([...term, 'namespaceSelector'])) {
      draft.set([...term, 'namespaces'], undefined);
      draft.set([...term, 'namespaceSelector'], {});
      draft.note(`the empty ${formatPath([...term, 'namespaces'])} meant all, which is now namespaceSelector: {}`);
    }
  }
  check(draft, at, affinitySchema);
  for (const rule of draft.keys(at).flatMap((section) => draft.keys([...at, section]).map((key) => [section, key]))) {
    const [ours, theirs] = [draft.get([...at, ...rule]), draft.get([...field, ...rule])];
    if (ours === undefined) continue;
    if (theirs === undefined || sameValue(theirs, [])) draft.set([...field, ...rule], ours);
    else if (!says(theirs, ours) || !says(ours, theirs)) throw conflict(draft, [...at, ...rule], [...field, ...rule]);
  }
}

function liftTolerations(draft: Draft, at: Path, field: Path): void {
  check(draft, at, tolerationsSchema);
  mergeItems(draft, at, field, (item) =>
    ['key', 'value', 'effect', 'operator'].map(
      (key) => draft.get([...item, key]) ?? (key === 'operator' ? 'Equal' : ''),
    ),
  );
}

function liftInitContainers(draft: Draft, at: Path, field: Path): void {
  check(draft, at, containersSchema);
  mergeItems(draft, at, field, (item) => draft.get([...item, 'name']));
}

/** Appends the annotation's items to the field's. An item that is in both must agree. */
function mergeItems(draft: Draft, at: Path, field: Path, identify: (item: Path) => unknown): void {
  const existing = new Map(draft.items(field).map((item) => [JSON.stringify(identify(item)), item]));
  const added = draft.items(at).filter((item) => {
    const twin = existing.get(JSON.stringify(identify(item)));
    // `identify` has compared the operator already, with its default.
    if (twin && !says(draft.get(twin), omit(draft.get(item) as object, 'operator'))) throw conflict(draft, item, twin);
    return !twin;
  });
  const merged = [...draft.items(field), ...added].map((item) => draft.get(item));
  if (added.length > 0) draft.set(field, merged);
}

/** Whether `whole` holds all that `part` does. Exports have both forms, and only the field has defaults filled in. */
function says(whole: unknown, part: unknown): boolean {
  if (Array.isArray(part))
    return Array.isArray(whole) && whole.length === part.length && part.every((item, i) => says(whole[i], item));
  if (!isObject(part)) return part === null || whole === part;
  return Object.entries(part).every(([key, value]) => says(isObject(whole) ? whole[key] : undefined, value));
}
