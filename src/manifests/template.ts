import { z } from 'zod';
import { info, Problem } from '../model/findings.js';
import { isObject, type JsonObject, omit, type Path } from '../model/json.js';
import { LARGEST_FILE_BYTES, type SourceDocument } from './documents.js';
import { parseEmbeddedJson } from './embedded-json.js';
import { faultAt } from './faults.js';
import { generateValue } from './generate.js';

export type Parameters = ReadonlyMap<string, string>;

const text = z.string('expected text, so put it in quotes');
const templateSchema = z.looseObject({
  objects: z.array(z.unknown(), 'expected a list of objects'),
  labels: z.record(z.string(), text).nullish(),
  parameters: z
    .array(
      z.looseObject({
        name: text,
        value: text.nullish(),
        generate: z.enum(['expression', '']).nullish(),
        from: text.nullish(),
        required: z.boolean().nullish(),
      }),
    )
    .nullish(),
});
type Template = z.output<typeof templateSchema>;

const AS_TEXT = /\$\{(\w+)\}/g;
const AS_JSON = /^\$\{\{(\w+)\}\}$/;

export interface TemplateObject extends SourceDocument {
  /** The generated parameters that went into it. */
  generated: string[];
}

export function isTemplate({ apiVersion, kind }: JsonObject): boolean {
  return kind === 'Template' && (apiVersion === 'v1' || apiVersion === 'template.openshift.io/v1');
}

/** Does what `oc process --local` does. `declared` are the names of the Template's parameters. */
export function processTemplate(
  { value, locate }: SourceDocument,
  given: Parameters,
): { objects: TemplateObject[]; declared: string[] } {
  const parsed = templateSchema.safeParse(value);
  if (!parsed.success) {
    const faults = parsed.error.issues.map(({ path, message }) => faultAt(locate(path), path, message, 'Correct it.'));
    throw new Problem(...faults.slice(0, 20).flatMap(({ findings }) => findings));
  }
  const { values, generated } = chooseValues(parsed.data, given, locate);
  let growth = 0;

  const objects = parsed.data.objects.map((raw, index): TemplateObject => {
    const used = new Set<string>();
    const within = (path: Path): string => locate(['objects', index, ...path]);
    const valueOf = (name: string): string | undefined => {
      used.add(name);
      growth += values.get(name)?.length ?? 0;
      if (growth > LARGEST_FILE_BYTES)
        throw faultAt(within([]), [], 'parameters expand to over 32 MB', 'Use fewer or shorter ones.');
      return values.get(name);
    };
    const namespace = isObject(raw) && isObject(raw.metadata) ? raw.metadata.namespace : undefined;
    const fixed = typeof namespace === 'string' && namespace !== '' && namespace.search(AS_TEXT) < 0;
    const object = substitute(raw, valueOf, within([]));
    if (isObject(object) && isObject(object.metadata)) {
      if (fixed) object.metadata = omit(object.metadata, 'namespace');
      addLabels(object.metadata as JsonObject, parsed.data, valueOf);
    }
    const remark = `${within(['metadata', 'namespace'])}: metadata.namespace is left out, as oc process does unless it is a parameter.`;
    return {
      value: object,
      locate: within,
      findings: fixed ? [info('Converted', remark)] : [],
      generated: generated.filter((name) => used.has(name)),
    };
  });
  return { objects, declared: [...values.keys()] };
}

function chooseValues(
  { parameters }: Template,
  given: Parameters,
  locate: SourceDocument['locate'],
): { values: Parameters; generated: string[] } {
  const values = new Map<string, string>();
  const generated: string[] = [];
  const faults: Problem[] = [];
  for (const [index, { name, value, generate, from, required }] of (parameters ?? []).entries()) {
    const path = ['parameters', index];
    const fault = (message: string, remedy: string): number =>
      faults.push(faultAt(locate(path), path, message, remedy));
    let chosen: string | undefined = given.get(name) ?? value ?? '';
    if (chosen === '' && generate && !given.has(name)) {
      chosen = generateValue(from ?? '');
      generated.push(name);
    }
    if (chosen === undefined) fault(`${name} cannot be generated`, 'Write from as in [a-z0-9]{8}, with 1 to 255.');
    if (chosen === '' && required) fault(`the parameter ${name} is required`, `Give it with -p ${name}=VALUE.`);
    values.set(name, chosen ?? '');
  }
  if (faults.length > 0) throw new Problem(...faults.slice(0, 20).flatMap(({ findings }) => findings));
  return { values, generated };
}

type ValueOf = (name: string) => string | undefined;

/** Each reference replaces its first occurrence in the result so far, as in oc, where a value may hold a reference. */
function fill(original: string, valueOf: ValueOf): string {
  const whole = valueOf(AS_JSON.exec(original)?.[1] ?? '');
  if (whole !== undefined) return whole;
  const references = [...original.matchAll(AS_TEXT)].map(
    ([reference, name = '']) => [reference, valueOf(name)] as const,
  );
  if (!references.some(([, value]) => value?.includes('${'))) {
    let next = 0;
    return original.replace(AS_TEXT, (reference) => references[next++]?.[1] ?? reference);
  }
  return references.reduce(
    (result, [reference, value]) => result.replace(reference, () => value ?? reference),
    original,
  );
}

function substitute(value: unknown, valueOf: ValueOf, place: string): unknown {
  if (Array.isArray(value)) return value.map((item) => substitute(item, valueOf, place));
  if (isObject(value)) {
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [fill(key, valueOf), substitute(item, valueOf, place)]),
    );
  }
  if (typeof value !== 'string' || !value.includes('${')) return value;
  const filled = fill(value, valueOf);
  const json = AS_JSON.test(value) ? parseEmbeddedJson(filled, `${place}: ${value}`) : undefined;
  return json === undefined ? filled : json;
}

function addLabels(metadata: JsonObject, { labels }: Template, valueOf: ValueOf): void {
  if (!labels) return;
  const filled = Object.entries(labels).map(([key, value]) => [fill(key, valueOf), fill(value, valueOf)] as const);
  metadata.labels = { ...(isObject(metadata.labels) ? metadata.labels : {}), ...Object.fromEntries(filled) };
}
