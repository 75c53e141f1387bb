import { Allowance } from '../../manifests/allowance.js';
import { readDocuments, type SourceDocument } from '../../manifests/documents.js';
import { objectsIn, type SourceObject } from '../../manifests/objects.js';
import { readParameterFile } from '../../manifests/parameter-file.js';
import { type Finding, info, invalidInput, warning } from '../../model/findings.js';
import { pairs } from './input.js';
import { displayName, filesAt, readBytes } from './read.js';

export interface ManifestOptions {
  filename?: string[];
  param?: string[];
  paramFile?: string[];
}

export interface Manifests {
  objects: SourceObject[];
  findings: Finding[];
}

/** The objects that `-f`, `-p` and `--param-file` stand for, or nothing without `-f`. */
export async function readManifests(options: ManifestOptions): Promise<Manifests | undefined> {
  if (!options.filename) {
    if (options.param ?? options.paramFile) throw invalidInput('Parameters need a Template.', 'Give it with -f.');
    return undefined;
  }
  return objectsFrom(options, await readFiles(options.filename));
}

interface Files {
  documents: (SourceDocument & { file: string })[];
  findings: Finding[];
}

export async function readFiles(paths: string[]): Promise<Files> {
  const documents: Files['documents'][] = [];
  const findings: Finding[] = [];
  const allowance = new Allowance();
  for (const path of paths) {
    const { files, skipped } = await filesAt(path);
    if (skipped.length > 0) findings.push(info('NotApplied', `Not read in ${path}: ${skipped.join(', ')}.`));
    for (const file of files)
      documents.push(
        readDocuments(await readBytes(file), displayName(file), allowance).map((document) => ({ ...document, file })),
      );
  }
  if (documents.every((found) => found.length === 0))
    throw invalidInput(`There is no object in ${paths.map(displayName).join(', ')}.`, 'Check what made it.');
  return { documents: documents.flat(), findings };
}

export async function objectsFrom(options: ManifestOptions, files: Files): Promise<Manifests> {
  const { param, paramFile = [] } = options;
  const parameters = new Map<string, string>();
  const findings: Finding[] = [];
  for (const file of paramFile) {
    for (const [name, value] of readParameterFile(await readBytes(file), displayName(file))) {
      if (parameters.has(name)) throw invalidInput(`--param-file: ${name} is in two files.`, 'Give it once.');
      parameters.set(name, value);
    }
  }
  for (const [name, value] of Object.entries(pairs('-p', param) ?? {})) {
    if (parameters.has(name)) findings.push(warning('SettingOverridden', `-p overrides ${name} of --param-file.`));
    parameters.set(name, value);
  }
  return { objects: objectsIn(files.documents, parameters), findings: [...findings, ...files.findings] };
}
