import { invalidInput } from '../../model/findings.js';
import { SCALAR_FIELDS } from '../../model/input-fields.js';
import { isObject, type JsonObject } from '../../model/json.js';
import { readOneDocument } from './read.js';

export interface InputOptions extends Partial<Record<keyof typeof SCALAR_FIELDS, string | boolean>> {
  namespace?: string;
  spec?: string;
  images?: string[];
  label?: string[];
}

const FLAG_FIELDS = [...Object.keys(SCALAR_FIELDS), 'namespace'];

/** The workflow's input, from `--spec` and the flags. It is not checked yet. */
export async function gatherInput(options: InputOptions, target: string | undefined): Promise<JsonObject> {
  const spec = options.spec === undefined ? {} : await readOneDocument(options.spec);
  if (!isObject(spec))
    throw invalidInput(`--spec: ${options.spec ?? ''} is not a map of fields.`, 'See docs/reference/rollout.md.');
  if ('apiVersion' in spec)
    throw invalidInput(`--spec: ${options.spec ?? ''} is a Kubernetes manifest.`, 'Pass it with -f.');

  const images = options.images?.flatMap((list) => list.split(','));
  const flags = {
    ...Object.fromEntries(Object.entries(options).filter(([field]) => FLAG_FIELDS.includes(field))),
    target,
    images: pairs('--images', images),
    labels: pairs('--label', options.label),
  };
  return { ...spec, ...definedFields(flags) };
}

/** A flag that was not given must not override a file's field. */
export function definedFields(fields: JsonObject): JsonObject {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined));
}

export function pairs(flag: string, texts: string[] | undefined): Record<string, string> | undefined {
  if (!texts) return undefined;
  const entries = new Map<string, string>();
  for (const text of texts) {
    const split = text.indexOf('=');
    if (split < 1) throw invalidInput(`${flag}: a value is not of the form name=value.`, `Write ${flag} name=value.`);
    const name = text.slice(0, split);
    if (entries.has(name)) throw invalidInput(`${flag}: ${name} is given twice.`, 'Give it once.');
    entries.set(name, text.slice(split + 1));
  }
  return Object.fromEntries(entries);
}
