import { parseDocuments } from '../manifests/documents.js';
import { type Finding, info, invalidInput, warning } from '../model/findings.js';
import { isObject, type JsonObject, valueAt } from '../model/json.js';
import { nearMatch } from '../model/wording.js';
import { apiOf, type Config, GROUP, KIND, type Setup } from './config.js';
import { type Dialect, dialectOf } from './dialect.js';
import { loadFaults, refuseErrors } from './faults.js';
import { foldFlags, foldProvider, namesPolicy } from './flag-rules.js';
import { hopsBetween } from './hops.js';
import { hopKeys } from './key-hops.js';
import { at, track } from './origins.js';
import { foldPolicy } from './policy.js';
import { configShape } from './schema.js';
import { checkShape } from './shape.js';
import { APIS, apisOf, LAST_WITH_POLICY, lifeOf, unmeasured } from './versions.js';

/** A ConfigMap holds no more. */
const LARGEST_BYTES = 1024 * 1024;
const MOST_VALUES = 10_000;
const MOST_PROFILES = 100;

/** A setup as one configuration, with its Policy and flags folded in. */
export interface Loaded {
  config: Config;
  dialect: Dialect;
  foldedFlags: string[];
  findings: Finding[];
  /** What was rewritten on the way, which matters only to a conversion. */
  notes: Finding[];
}

export function checkSize(bytes: number, name: string): void {
  if (bytes > LARGEST_BYTES)
    throw invalidInput(
      `${name} is larger than 1 MB, which is all that a ConfigMap holds.`,
      'Give only the scheduler configuration.',
    );
}

const countValues = (value: unknown): number =>
  typeof value === 'object' && value
    ? Object.values(value).reduce((total: number, item) => total + countValues(item), 1)
    : 1;

function readFirst(text: string, name: string, findings: Finding[]): JsonObject {
  checkSize(text.length, name);
  const documents = parseDocuments(text, name);
  const [first, second] = documents;
  if (!first || !isObject(first.value))
    throw invalidInput(`${name} holds no configuration.`, `Give a ${KIND} or a Policy.`);
  if (countValues(first.value) > MOST_VALUES)
    throw invalidInput(`${name} has more than ${MOST_VALUES} values.`, 'Give only the scheduler configuration.');
  if (second)
    findings.push(
      warning('NoEffect', `${second.locate([])}: the scheduler reads only the first document.`, 'Remove the others.'),
    );
  track([first], text);
  return first.value;
}

function checkHead(document: JsonObject, minor: number): Config {
  if (document.kind !== KIND)
    throw invalidInput(`${at(document, 'kind')}kind must be ${KIND} or Policy.`, 'Check the key and its value.');
  const api = APIS.find((candidate) => document.apiVersion === `${GROUP}/${candidate}`);
  const place = at(document, 'apiVersion');
  if (!api) {
    const slip = 'apiVersion' in document ? undefined : nearMatch('apiVersion', Object.keys(document));
    throw invalidInput(
      `${slip ? at(document, slip) : place}apiVersion must be ${GROUP}/ and one of ${APIS.join(', ')}.`,
      'Check the key and its value.',
    );
  }
  if (apisOf(minor).includes(api)) return document as Config;
  throw invalidInput(
    `${place}Kubernetes 1.${minor} does not load ${api}, which is for ${lifeOf(api)}.`,
    'Give the version that the file was written for.',
  );
}

/** The Policy that is in force, if there is one. */
function activePolicy(
  policy: JsonObject | undefined,
  file: Config | undefined,
  flags: string[],
  minor: number,
  findings: Finding[],
): JsonObject | undefined {
  const named = valueAt(file, ['algorithmSource', 'policy']);
  if (minor === 18 && file && !named) {
    const message = `${at(policy)}1.18 ignores a Policy beside a file that does not name it.`;
    if (policy) findings.push(warning('NoEffect', message, 'Name it in algorithmSource, in a v1alpha1 file.'));
    return undefined;
  }
  if (!policy && (named !== undefined || namesPolicy(flags))) {
    const where = valueAt(named, ['file', 'path']) ?? valueAt(named, ['configMap', 'name']) ?? 'named by a flag';
    throw invalidInput(
      `${at(file, 'algorithmSource')}the plugins are set by a Policy (${where as string}), which was not given.`,
      'Give the Policy too, with a second -f.',
    );
  }
  if (!policy) return undefined;
  if (policy.kind !== 'Policy') throw invalidInput(`${at(policy, 'kind')}kind must be Policy.`, 'Check the file.');
  if (minor > LAST_WITH_POLICY)
    throw invalidInput(
      `${at(policy, 'kind')}Kubernetes 1.${minor} does not load a Policy; 1.${LAST_WITH_POLICY} is the last that does.`,
      `Convert it with --from 1.${LAST_WITH_POLICY}.`,
    );
  if (file && apiOf(file) === 'v1beta2')
    throw invalidInput(
      `${at(file, 'apiVersion')}a Policy does not work beside a v1beta2 file.`,
      'Use v1beta1, or drop the Policy.',
    );
  return policy;
}

/** Reads a setup as the scheduler of that version would, and throws if the scheduler would not start. */
export function load(setup: Setup, minor: number): Loaded {
  const findings: Finding[] = [];
  const read = (text: string | undefined, name: string): JsonObject | undefined =>
    text === undefined ? undefined : readFirst(text, name, findings);
  const first = read(setup.file, setup.fileName ?? 'configuration');
  const file = first && first.kind !== 'Policy' ? checkHead(first, minor) : undefined;
  if (file) {
    if (Array.isArray(file.profiles) && file.profiles.length > MOST_PROFILES)
      throw invalidInput(`${at(file, 'profiles')}there are more than ${MOST_PROFILES} profiles.`, 'Split the file.');
    const written = dialectOf(minor, apiOf(file));
    findings.push(...refuseErrors(checkShape(file, configShape(written), written.label)));
  }
  const given = read(setup.policy, setup.policyName ?? 'Policy') ?? (file ? undefined : first);
  const policy = activePolicy(given, file, setup.flags, minor, findings);

  // The scheduler itself turns v1alpha1 into v1alpha2, and runs a Policy on the plugins of v1beta1.
  const dialect = dialectOf(minor, minor === 18 ? 'v1alpha2' : file ? apiOf(file) : policy && 'v1beta1');
  const config: Config = file ?? { apiVersion: `${GROUP}/${dialect.api}`, kind: KIND };
  const notes = hopsBetween(dialectOf(minor, apiOf(config)), dialect).flatMap((hop) => hopKeys(config, hop));
  if (config.algorithmSource)
    notes.push(info('Converted', `${at(config, 'algorithmSource')}algorithmSource is spelt out as plugins.`));
  if (policy) {
    findings.push(...foldPolicy(policy, config, dialect));
    notes.push(
      info('Converted', 'The Policy becomes part of the configuration, which the scheduler reads with --config.'),
    );
  } else foldProvider(config, valueAt(config, ['algorithmSource', 'provider']));
  delete config.algorithmSource;
  const foldedFlags = foldFlags(config, setup.flags, minor, file !== undefined);
  findings.push(...refuseErrors(loadFaults(config, dialect)), ...unmeasured(minor, dialect.api));
  return { config, dialect, foldedFlags, findings, notes };
}
