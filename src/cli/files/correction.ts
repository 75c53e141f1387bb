import { objectsIn } from '../../manifests/objects.js';
import { type Finding, invalidInput } from '../../model/findings.js';
import { isObject, type JsonObject, withValueAt } from '../../model/json.js';
import { checkCorrection } from '../../pipeline/correction.js';
import { checkNamespace } from '../../pipeline/from-manifests.js';
import { type KeyOptions, readKeyring } from '../../temporal/codec/key-file.js';
import { Inliner } from './inliner.js';
import { pairs } from './input.js';
import { readFiles } from './manifests.js';
import { displayName } from './read.js';

export interface CorrectionOptions extends KeyOptions {
  with?: string;
  set?: string[];
  namespace?: string;
}

/** Any other value stays text: the input takes numbers as text too, and 1.20 would lose its zero. */
const WORDS = new Map<string, unknown>([
  ['true', true],
  ['false', false],
  ['null', null],
]);

/** What `--with` and `--set` ask a retry to change. `--set` wins. */
export async function readCorrection(
  options: CorrectionOptions,
): Promise<{ fields?: JsonObject; findings: Finding[] }> {
  if (options.with === undefined && !options.set) return { findings: [] };
  const file = options.with === undefined ? { fields: {}, findings: [] } : await readWith(options.with);
  let { fields } = file;
  for (const [key, text] of Object.entries(pairs('--set', options.set) ?? {}))
    fields = withValueAt(fields, key.split('.'), WORDS.has(text) ? WORDS.get(text) : text);
  // A path in a flag is relative to the current folder.
  const flags = new Inliner({ value: fields, locate: () => '--set', findings: [] }, '-');
  await flags.fields(fields, []);
  checkCorrection(fields, readKeyring(options).encrypts);
  if (options.namespace !== undefined) {
    const given = [fields.manifests, fields.manifest]
      .flat()
      .filter((value) => isObject(value) && value.kind && value.apiVersion);
    const manifests = objectsIn(given.map((value) => ({ value, locate: () => 'The correction', findings: [] })));
    checkNamespace([{ apply: { manifests } }], options.namespace);
  }
  return { fields, findings: [...file.findings, ...flags.findings] };
}

async function readWith(file: string): Promise<{ fields: JsonObject; findings: Finding[] }> {
  const [document, ...others] = (await readFiles([file])).documents;
  const fields = document?.value;
  if (!document || others.length > 0 || !isObject(fields) || 'apiVersion' in fields)
    throw invalidInput(
      `--with: ${displayName(file)} is not one map of a stage's fields.`,
      'For a manifest, give --set manifest=FILE or --set manifests=FILE.',
    );
  const inliner = new Inliner(document, document.file);
  await inliner.fields(fields, []);
  return { fields, findings: inliner.findings };
}
