import { distance } from 'fastest-levenshtein';
import { error, type Finding, isError, Problem } from '../model/findings.js';
import { valueAt } from '../model/json.js';
import { type Config, configOf, type Entry, GROUP, nameOf, names, type Profile, profilesOf } from './config.js';
import { BUILT_IN, type Dialect, isOffered } from './dialect.js';
import { runningOf, withDefaults } from './effective.js';
import { RESOURCE_SCORERS, successorOf } from './hops.js';
import { at } from './origins.js';
import { argsShape } from './schema.js';
import { checkShape, MOST_FAULTS } from './shape.js';

// Why a scheduler would not start with a file whose keys and types are right.

export const fault = (message: string, remedy: string): Finding => error('InvalidInput', message, remedy);
const repeats = <Item>(items: Item[], key: (item: Item) => string): Item[] => {
  const seen = new Set<string>();
  return items.filter((item) => seen.size === seen.add(key(item)).size);
};

/** Throws the errors, and hands back the rest. */
export function refuseErrors(findings: Finding[]): Finding[] {
  if (findings.some(isError)) throw new Problem(...findings.filter(isError).slice(0, MOST_FAULTS));
  return findings;
}

/** A built-in plugin that this version does not have, or not at `point`. */
export const isUnavailable = (dialect: Dialect, name: string, point?: string): boolean =>
  BUILT_IN.has(name) && !isOffered(dialect, name, point);

/** The built-in plugin that a name is close enough to be a slip of, and not an out-of-tree plugin. */
export function misspeltPlugin(name: string): string | undefined {
  if (BUILT_IN.has(name) || name.length > 40) return undefined;
  return [...BUILT_IN].find((known) => distance(known.toLowerCase(), name.toLowerCase()) <= known.length / 9);
}

function entryFaults(entry: Entry, point: string, dialect: Dialect): Finding[] {
  const { name } = entry;
  const meant = misspeltPlugin(name);
  if (meant) return [fault(`${at(entry)}there is no plugin ${name}.`, `Did you mean ${meant}?`)];
  // 1.31 no longer takes the cloud volume limits at a point, but has not yet removed them.
  const lingers =
    dialect.minor === 31 && point === 'multiPoint' && name.endsWith('Limits') && name !== 'NodeResourceLimits';
  if (!isUnavailable(dialect, name, point) || lingers) return [];
  if (isOffered(dialect, name))
    return [fault(`${at(entry)}${name} cannot run at ${point} on ${dialect.label}.`, 'Remove it there.')];
  const successor = successorOf(name);
  const remedy = successor
    ? `The nearest is ${successor}. Convert from the version that the file was written for.`
    : 'Remove it.';
  return [fault(`${at(entry)}${dialect.label} has no plugin ${name}.`, remedy)];
}

function* listFaults(profile: Profile, dialect: Dialect): Generator<Finding> {
  const remedy = dialect.overrides ? 'List it once.' : 'List it once. If it is a default, list it under disabled too.';
  for (const [point, { enabled = [] }] of Object.entries(withDefaults(profile, dialect))) {
    for (const entry of enabled) yield* entryFaults(entry, point, dialect);
    for (const entry of repeats(enabled, ({ name }) => name))
      yield fault(`${at(entry)}${entry.name} is enabled twice at ${point}, which ${dialect.label} refuses.`, remedy);
  }
}

function* wholeProfileFaults(profile: Profile, dialect: Dialect): Generator<Finding> {
  const { queueSort = [], bind = [], score = [] } = runningOf(profile, dialect);
  // An out-of-tree plugin under multiPoint may fill any point.
  const isOpen =
    dialect.hasMultiPoint && names(profile.plugins?.multiPoint?.enabled).some((name) => !BUILT_IN.has(name));
  const who = `${at(profile, 'plugins')}profile ${nameOf(profile)}`;
  if (queueSort.length > 1 || (queueSort.length === 0 && !isOpen))
    yield fault(`${who} has ${queueSort.length} queueSort plugins.`, 'Leave exactly one, such as PrioritySort.');
  if (bind.length === 0 && !isOpen) yield fault(`${who} has no bind plugin.`, 'Enable DefaultBinder.');
  if (names(score).includes('NodeResourcesFit') && names(score).some((name) => RESOURCE_SCORERS.includes(name)))
    yield fault(`${who} scores with NodeResourcesFit and an older resource scorer.`, 'Disable one of them.');
  const ratio = score.find(({ name }) => name === 'RequestedToCapacityRatio');
  if (ratio && !configOf(profile, ratio.name)?.args?.shape)
    yield fault(`${at(ratio)}${ratio.name} has no shape.`, 'Give it one under pluginConfig.');
}

function* argsFaults({ pluginConfig = [] }: Profile, dialect: Dialect): Generator<Finding> {
  for (const item of repeats(pluginConfig, ({ name }) => name))
    yield fault(`${at(item)}pluginConfig names ${item.name} twice.`, 'Merge the two.');
  for (const item of pluginConfig) {
    const { name, args = {} } = item;
    const isGone = isUnavailable(dialect, name);
    if (dialect.minor === 22 && dialect.overrides && isGone && argsShape(name, { ...dialect, overrides: false })) {
      yield fault(`${at(item)}${dialect.label} has no plugin ${name}, and refuses its arguments.`, 'Remove them.');
      continue;
    }
    const shape = argsShape(name, dialect);
    if (shape) yield* checkShape(args, shape, dialect.label, [name, 'args']);
    if (!shape || dialect.minor === 18) continue;
    for (const [key, wanted] of Object.entries({ apiVersion: `${GROUP}/${dialect.api}`, kind: `${name}Args` }))
      if ((args[key] ?? wanted) !== wanted)
        yield fault(`${at(args, key)}the ${key} of ${name}'s arguments must be ${wanted}.`, 'Correct or remove it.');
    const defaulting = args.defaultingType ?? (dialect.overrides ? 'System' : 'List');
    if (defaulting === 'System' && valueAt(args, ['defaultConstraints']) && String(args.defaultConstraints) !== '')
      yield fault(`${at(args, 'defaultConstraints')}defaultConstraints need defaultingType: List.`, 'Add it.');
  }
}

function* profileNameFaults(profiles: Profile[], dialect: Dialect): Generator<Finding> {
  const unnamed = profiles.filter(
    ({ schedulerName }) => schedulerName === '' || (!schedulerName && profiles.length > 1),
  );
  for (const profile of unnamed) yield fault(`${at(profile)}this profile has no schedulerName.`, 'Name it.');
  if (unnamed.length > 0) return;
  for (const profile of repeats(profiles, nameOf))
    yield fault(`${at(profile)}two profiles are named ${nameOf(profile)}.`, 'Rename one.');
  const sorter = (profile: Profile): string => names(runningOf(profile, dialect).queueSort).join();
  const odd = profiles.find((profile) => sorter(profile) !== sorter(profiles[0] ?? {}));
  if (odd)
    yield fault(`${at(odd)}the profiles differ in their queueSort plugin.`, 'They share one queue: give all the same.');
}

function* settingFaults(config: Config, { locks, label, minor }: Dialect): Generator<Finding> {
  const { leaderElection = {}, extenders = [] } = config;
  const lock = leaderElection.resourceLock as string | undefined;
  if (lock && leaderElection.leaderElect !== false && !locks.includes(lock))
    yield fault(
      `${at(leaderElection, 'resourceLock')}${label} has no lock type ${lock}.`,
      `Use one of ${locks.join(', ')}.`,
    );
  for (const key of ['healthzBindAddress', 'metricsBindAddress'])
    if (minor >= 23 && /:0*[1-9]\d*$/.test((config[key] ?? '') as string))
      yield fault(`${at(config, key)}${label} refuses a port in ${key}.`, 'Remove it, and use the secure port.');
  if (Number(config.podMaxBackoffSeconds ?? 10) < Number(config.podInitialBackoffSeconds ?? 1))
    yield fault(
      `${at(config, 'podInitialBackoffSeconds')}podInitialBackoffSeconds is above podMaxBackoffSeconds.`,
      'Lower it.',
    );
  for (const extender of extenders.filter(({ prioritizeVerb, weight }) => prioritizeVerb && !(Number(weight) > 0)))
    yield fault(`${at(extender)}an extender with a prioritizeVerb needs a weight above 0.`, 'Give it one.');
  for (const extender of extenders.filter(({ bindVerb }) => bindVerb).slice(1))
    yield fault(`${at(extender, 'bindVerb')}only one extender may bind.`, 'Remove this bindVerb.');
}

export function loadFaults(config: Config, dialect: Dialect): Finding[] {
  const profiles = profilesOf(config);
  return [
    ...settingFaults(config, dialect),
    ...profileNameFaults(profiles, dialect),
    ...profiles.flatMap((profile) => {
      const faults = [...listFaults(profile, dialect), ...argsFaults(profile, dialect)];
      return faults.some(isError) ? faults : [...faults, ...wholeProfileFaults(profile, dialect)];
    }),
  ];
}
