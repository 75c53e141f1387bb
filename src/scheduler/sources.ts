import { parseDocuments, type SourceDocument } from '../manifests/documents.js';
import { type Finding, info, invalidInput, Problem, warning } from '../model/findings.js';
import { isObject, type JsonObject, type Path, valueAt } from '../model/json.js';
import { count } from '../model/wording.js';
import { GROUP, KIND, type Setup } from './config.js';
import { load } from './load.js';
import { move, render, track } from './origins.js';
import { APIS, apisOf, KNOWN_MINORS, LAST_WITH_POLICY, minorOf, minorOfImage, NEWEST, OLDEST } from './versions.js';

/** A configuration or a Policy that was found in the user's files. */
interface Found {
  /** With blank lines in front, so that its lines have the numbers that they have in the file. */
  text: string;
  name: string;
  isPolicy: boolean;
  /** Its API version, if it is a known one. */
  api: string | undefined;
  home?: { configMap: JsonObject; data: JsonObject; key: string };
}

export interface Source {
  setup: Setup;
  found: Found;
}

export interface SchedulerFiles {
  sources: Source[];
  /** The kinds of the objects that hold no configuration. */
  otherKinds: string[];
  /** The versions of the scheduler images among them. */
  imageVersions: string[];
  findings: Finding[];
}

const MOST_CONFIGURATIONS = 50;
const LOOKS_LIKE = /kubescheduler\.config|\bkind["']?\s*:\s*["']?(Policy|KubeSchedulerConfiguration)\b/;
const lineOf = (place: string): number => Number(place.slice(place.lastIndexOf(':') + 1));

function classify(value: unknown): Pick<Found, 'isPolicy' | 'api'> | undefined {
  if (!isObject(value)) return undefined;
  const { kind, apiVersion = 'v1' } = value;
  const isOurs = typeof apiVersion === 'string' && apiVersion.startsWith('kubescheduler.');
  // Other projects have a kind Policy too. A slip in the spelling is let through, to be refused with its line.
  if (typeof kind === 'string' && /^\W*policy\W*$/i.test(kind))
    return isOurs || apiVersion === 'v1' ? { isPolicy: true, api: undefined } : undefined;
  return kind === KIND || isOurs
    ? { isPolicy: false, api: APIS.find((api) => apiVersion === `${GROUP}/${api}`) }
    : undefined;
}

/** The lines of one document, with those before it blanked. */
function textOfDocument(lines: string[], document: SourceDocument, next: SourceDocument | undefined): string {
  const isMarker = (line: string): boolean => /^---(\s|$)/.test(line);
  const [first, following] = [lineOf(document.locate([])) - 1, next ? lineOf(next.locate([])) - 1 : lines.length];
  const marker = lines.slice(0, first + 1).findLastIndex(isMarker);
  const isJson = lines[first]?.trimStart().startsWith('{');
  const start = isJson ? first : Math.max(marker, 0);
  const end = lines.findIndex((line, index) => index > first && isMarker(line));
  return (
    '\n'.repeat(start) +
    lines.slice(start, Math.max(first + 1, Math.min(following, end < 0 ? Infinity : end))).join('\n')
  );
}

function inConfigMap(configMap: JsonObject, locate: (path: Path) => string, lines: string[], file: string): Found[] {
  const data = isObject(configMap.data) ? configMap.data : {};
  return Object.entries(data).flatMap(([key, content]) => {
    if (typeof content !== 'string' || !LOOKS_LIKE.test(content)) return [];
    const line = lineOf(locate(['data', key]));
    // Only in a literal block are the lines of the value those of the file.
    const isBlock = /:\s+\|[-+\d]*\s*(#.*)?$/.test(lines[line - 1] ?? '');
    const [text, name] = isBlock ? ['\n'.repeat(line) + content, file] : [content, `${file} (${key})`];
    const kind = classify(parseDocuments(text, name)[0]?.value);
    return kind ? [{ ...kind, text, name, home: { configMap, data, key } }] : [];
  });
}

function schedulerVersionsIn(object: unknown): string[] {
  const containers =
    valueAt(object, ['spec', 'template', 'spec', 'containers']) ?? valueAt(object, ['spec', 'containers']);
  return (Array.isArray(containers) ? containers : []).flatMap((container) => {
    const image = valueAt(container, ['image']);
    return (typeof image === 'string' && image.includes('kube-scheduler') && minorOfImage(image)) || [];
  });
}

function findInFile(file: string, text: string, others: unknown[]): Found[] {
  const documents = parseDocuments(text, file);
  if (documents.filter(({ value }) => classify(value)).length > MOST_CONFIGURATIONS)
    throw invalidInput(`${file} holds more than ${MOST_CONFIGURATIONS} configurations.`, 'Split it.');
  const lines = text.split(/\r\n?|\n/);
  const found = documents.flatMap((document, index) => {
    const { value, locate } = document;
    const kind = classify(value);
    if (kind) {
      const own = documents.length === 1 ? text : textOfDocument(lines, document, documents[index + 1]);
      return [{ ...kind, name: file, text: own }];
    }
    const items = valueAt(value, ['items']);
    const objects: [unknown, Path][] = Array.isArray(items)
      ? items.map((item, at) => [item, ['items', at]])
      : [[value, []]];
    return objects.flatMap(([object, path]): Found[] => {
      const held =
        isObject(object) && object.kind === 'ConfigMap'
          ? inConfigMap(object, (rest) => locate([...path, ...rest]), lines, file)
          : [];
      if (held.length === 0) others.push(object);
      return held;
    });
  });
  if (found.some(({ home }) => home)) track(documents, text);
  return found;
}

/** Finds the configurations in some files: bare, or in ConfigMaps, among any other objects. */
export function facts(files: { name: string; text: string }[]): SchedulerFiles {
  const others: unknown[] = [];
  const all = files.flatMap(({ name, text }) => findInFile(name, text, others));
  if (all.length === 0)
    throw invalidInput(
      `${files.map(({ name }) => name).join(', ')} holds no ${KIND} and no Policy, bare or in a ConfigMap.`,
      'Check the file, and its apiVersion and kind.',
    );
  const [policy, file] = [all.find(({ isPolicy }) => isPolicy), all.find(({ isPolicy }) => !isPolicy)];
  const isPair = all.length === 2 && policy && file && !['v1beta2', 'v1beta3', 'v1'].includes(file.api ?? '');
  const alone = (found: Found): Source => ({ found, setup: { file: found.text, fileName: found.name, flags: [] } });
  const sources = isPair
    ? [{ found: file, setup: { ...alone(file).setup, policy: policy.text, policyName: policy.name } }]
    : all.map(alone);
  const several = `There are ${sources.length} configurations, and each is taken on its own. A scheduler reads only one.`;
  return {
    sources,
    otherKinds: others
      .map((object) => valueAt(object, ['kind']))
      .map((kind) => (typeof kind === 'string' ? kind : 'no kind')),
    imageVersions: [...new Set(others.flatMap(schedulerVersionsIn))],
    findings:
      sources.length > 1
        ? [warning('NoEffect', several, 'To run them in one scheduler, make them profiles of one file.')]
        : [],
  };
}

/**
 * The version of a scheduler image beside the file, or else the one nearest to `near` that loads it. Weights follow
 * the file's API version, so this choice does not change them.
 */
export function assumeVersion(
  { setup, found }: Source,
  images: string[],
  flag: string,
  near = `1.${NEWEST}`,
): { version: string; finding: Finding } {
  const assumed = (version: string, why: string): { version: string; finding: Finding } => ({
    version,
    finding: info('Unchecked', `Assuming Kubernetes ${version}, ${why}. ${flag} says otherwise.`),
  });
  const takes = (minor: number): boolean =>
    found.isPolicy ? minor <= LAST_WITH_POLICY : !found.api || apisOf(minor).includes(found.api);
  if (images[0] && images.length === 1 && minorOf(images[0]) >= OLDEST && takes(minorOf(images[0])))
    return assumed(images[0], 'that of the scheduler image in the file');
  // Measured versions are better guesses, and an upgrade is likelier than a downgrade.
  const cost = (minor: number): number =>
    ([19, 26, 27, 28].includes(minor) ? 200 : 0) + (minor > minorOf(near) ? 100 + minor : -minor);
  let refusal: Problem | undefined;
  for (const minor of KNOWN_MINORS.filter(takes).sort((a, b) => cost(a) - cost(b))) {
    try {
      load(setup, minor);
      return assumed(`1.${minor}`, 'which loads this file');
    } catch (thrown) {
      if (!(thrown instanceof Problem)) throw thrown;
      // The version with the fewest objections points at the real mistake.
      if (!refusal || thrown.findings.length < refusal.findings.length) refusal = thrown;
    }
  }
  throw refusal ?? invalidInput('No version loads this file.', `Give ${flag}.`);
}

/** Puts each converted file where its source was: on its own, or in its ConfigMap. */
export function assemble(
  results: { source: Source; file: string }[],
  otherKinds: string[],
): { text: string; findings: Finding[] } {
  const findings: Finding[] = [];
  const documents = results.map(({ source: { found }, file }) => {
    if (!found.home) return { file };
    const { configMap, data, key } = found.home;
    data[key] = file;
    if (found.isPolicy && !('config.yaml' in data)) {
      move(data, key, data, 'config.yaml');
      findings.push(info('Converted', `The ConfigMap's key ${key} becomes config.yaml.`));
    }
    return configMap;
  });
  if (otherKinds.length > 0) {
    const message = `The output leaves out ${count(otherKinds.length, 'other object')}: ${[...new Set(otherKinds)].join(', ')}.`;
    findings.push(
      warning('NotConverted', message, "Keep them, and change the scheduler's image together with its file."),
    );
  }
  const texts = [...new Set(documents)].map((document) =>
    document.kind ? render(document) : (document.file as string),
  );
  return { text: texts.join('---\n'), findings };
}
