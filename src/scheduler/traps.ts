import { type Finding, warning } from '../model/findings.js';
import { type Entry, nameOf, names, type Profile } from './config.js';
import { BUILT_IN, type Dialect, dialectOf, isOffered } from './dialect.js';
import { inheritedAt, runningOf, weightsOf, withDefaults } from './effective.js';
import { isUnavailable, misspeltPlugin } from './faults.js';
import { successorOf } from './hops.js';
import { at } from './origins.js';
import { argsShape } from './schema.js';

// A trap is a setting that the scheduler loads without complaint, and that does not do what it seems to say.

const RAISED = ['TaintToleration', 'NodeAffinity', 'InterPodAffinity'];

/** Plugins that fail at some points unless an earlier step of theirs has run, each from a minor version on. */
const PRE_STEPS: { step: string; points: string[]; since: Record<string, number> }[] = [
  {
    step: 'preScore',
    points: ['score'],
    since: {
      TaintToleration: 0,
      PodTopologySpread: 0,
      InterPodAffinity: 0,
      SelectorSpread: 0,
      DefaultPodTopologySpread: 0,
    },
  },
  {
    step: 'preFilter',
    points: ['filter', 'reserve', 'preBind'],
    since: {
      NodePorts: 0,
      NodeResourcesFit: 0,
      PodTopologySpread: 0,
      InterPodAffinity: 0,
      ServiceAffinity: 0,
      VolumeBinding: 19,
      VolumeRestrictions: 27,
      DynamicResources: 34,
    },
  },
];

export function missingPreSteps(profile: Profile, dialect: Dialect): { entry: Entry; point: string; step: string }[] {
  const running = runningOf(profile, dialect);
  return PRE_STEPS.flatMap(({ step, points, since }) =>
    Object.entries(since).flatMap(([name, minor]) => {
      if (dialect.minor < minor || !isOffered(dialect, name, step) || names(running[step]).includes(name)) return [];
      const uses = points.flatMap((point) => (running[point] ?? []).map((entry) => ({ entry, point, step })));
      return uses.find(({ entry }) => entry.name === name) ?? [];
    }),
  );
}

/** The entries of `score.enabled` that override one of `multiPoint`. */
export function overridesOf(profile: Profile, dialect: Dialect): Entry[] {
  const inherited = names(inheritedAt('score', withDefaults(profile, dialect), dialect));
  return (profile.plugins?.score?.enabled ?? []).filter(({ name }) => inherited.includes(name));
}

/**
 * The scorer that kubernetes#122066 runs twice, so that its weight is applied twice. The scheduler deletes overrides
 * from a list while it walks that list, and so can meet the last entry a second time.
 */
export function doubledScorer(profile: Profile, dialect: Dialect): Entry | undefined {
  if (dialect.minor < 24 || dialect.minor > 28) return undefined;
  const overrides = overridesOf(profile, dialect);
  const enabled = profile.plugins?.score?.enabled ?? [];
  const left = [...enabled];
  for (const index of enabled.keys()) {
    const entry = (left[index] ?? enabled.at(-1)) as Entry;
    if (!overrides.includes(entry)) continue;
    if (!left.includes(entry)) return entry;
    left.splice(left.indexOf(entry), 1);
  }
  return undefined;
}

/** Nobody repeats most default filters and scorers without disabling any, but a dump of v1beta2 does. */
export function isRelabelledDump({ plugins = {} }: Profile, dialect: Dialect): boolean {
  const { filter = {}, score = {} } = plugins;
  const repeats = (filter.enabled?.length ?? 0) >= 8 && (score.enabled?.length ?? 0) >= 5;
  return dialect.hasMultiPoint && repeats && !filter.disabled?.length && !score.disabled?.length;
}

function staleWeights(profile: Profile, dialect: Dialect): Finding[] {
  const weights = weightsOf(profile, dialect);
  const low = RAISED.filter((name) => weights[name] === 1);
  const newest = weightsOf({}, dialectOf(dialect.minor));
  const facts = `profile ${nameOf(profile)} weighs ${low.map((name) => `${name} 1 (default ${newest[name] ?? 1})`).join(', ')}`;
  const remedy = 'If that is not meant, rollward scheduler convert --weights adopt raises them.';
  if (dialect.minor >= 23 && !dialect.hasMultiPoint && low.length > 0)
    return [
      warning('StaleWeights', `${at(profile)}${facts}, because ${dialect.api} keeps the defaults of 1.22.`, remedy),
    ];
  const pinned = (profile.plugins?.score?.enabled ?? []).filter(({ name, weight }) => low.includes(name) && weight);
  const isDump = isRelabelledDump(profile, dialect);
  if (!dialect.hasMultiPoint || pinned.length < (isDump ? 1 : RAISED.length)) return [];
  const message = `${at(pinned[0])}${facts}: score.enabled holds the defaults of 1.22, as a relabelled dump does.`;
  return [warning('StaleWeights', message, isDump ? remedy : 'If that is not meant, take those entries out.')];
}

function* lostWeights(profile: Profile, dialect: Dialect): Generator<Finding> {
  const defaults = new Map(Object.entries(weightsOf({}, dialect)));
  for (const entry of runningOf(profile, dialect).score ?? []) {
    const byDefault = defaults.get(entry.name) ?? 1;
    if (entry.weight || byDefault === 1) continue;
    const message = `${at(entry)}${entry.name} is named without a weight, which means 1, and not its default of ${byDefault}.`;
    yield warning('WeightOmitted', message, 'Write the weight that you want.');
  }
}

const idle = (message: string, remedy: string): Finding => warning('NoEffect', message, remedy);

function idleArguments(profile: Profile, dialect: Dialect): Finding[] {
  const running = runningOf(profile, dialect);
  const used = names([...Object.values(running).flat(), ...(withDefaults(profile, dialect).multiPoint?.enabled ?? [])]);
  return (profile.pluginConfig ?? []).flatMap((item) => {
    const { name, args = {} } = item;
    const ignored = (why: string, remedy: string): Finding =>
      idle(`${at(item)}the arguments of ${name} do nothing: ${why}.`, remedy);
    const meant = misspeltPlugin(name);
    if (meant) return ignored('there is no such plugin', `Did you mean ${meant}?`);
    const successor = successorOf(name);
    if (isUnavailable(dialect, name))
      return ignored(`${dialect.label} has no such plugin`, `Remove them${successor ? `, and use ${successor}` : ''}.`);
    if (!used.includes(name))
      return ignored(`profile ${nameOf(profile)} does not run it`, 'Enable it, or remove them.');
    if (BUILT_IN.has(name) && !argsShape(name, dialect))
      return ignored(`it takes none on ${dialect.label}`, 'Remove them.');
    if (name === 'NodeResourcesFit' && args.scoringStrategy && !names(running.score).includes(name))
      return idle(
        `${at(args, 'scoringStrategy')}scoringStrategy does nothing: ${name} does not score.`,
        'Enable it at score.',
      );
    if (name !== 'VolumeBinding' || !args.shape) return [];
    const message = `${at(args, 'shape')}VolumeBinding's shape is refused unless a feature gate allows it.`;
    return warning('Unchecked', message, 'Check --feature-gates.');
  });
}

function* idleEntries({ plugins = {} }: Profile, { hasMultiPoint, api }: Dialect): Generator<Finding> {
  for (const entry of Object.values(plugins).flatMap(({ disabled = [] }) => disabled)) {
    const meant = misspeltPlugin(entry.name);
    if (meant) yield idle(`${at(entry)}disabling ${entry.name} does nothing.`, `Did you mean ${meant}?`);
  }
  if (!hasMultiPoint && Object.keys(plugins.multiPoint ?? {}).length > 0)
    yield idle(`${at(plugins, 'multiPoint')}${api} ignores multiPoint.`, 'Name the plugins at each extension point.');
}

function outOfTree(profile: Profile, dialect: Dialect): Finding[] {
  const sets = withDefaults(profile, dialect);
  const foreign = Object.values(sets).flatMap(({ enabled = [] }) => enabled.filter(({ name }) => !BUILT_IN.has(name)));
  if (foreign.length === 0) return [];
  const unsure = names(sets.multiPoint?.enabled?.filter((entry) => foreign.includes(entry) && !entry.weight));
  return [
    warning(
      'Unchecked',
      `${at(foreign[0])}out-of-tree plugins and their arguments are not checked: ${[...new Set(names(foreign))].join(', ')}.`,
      `The image must be a 1.${dialect.minor} build that has them. A stock kube-scheduler refuses the file.`,
      unsure.map(
        (name) => `${name} is under multiPoint with no weight. It is taken not to score; if it does, it weighs 1.`,
      ),
    ),
  ];
}

function* stalls(profile: Profile, dialect: Dialect): Generator<Finding> {
  for (const { entry, point, step } of missingPreSteps(profile, dialect)) {
    const message = `${at(entry) || at(profile.plugins, step)}profile ${nameOf(profile)} runs ${entry.name} at ${point} but not at ${step}, so pods stay Pending.`;
    yield warning('MissingPreStep', message, `Enable it at ${step} too.`);
  }
  const doubled = doubledScorer(profile, dialect);
  if (!doubled || (doubled.weight ?? 1) <= 1) return;
  const message = `${at(doubled)}with the overrides that profile ${nameOf(profile)} has under score.enabled, 1.${dialect.minor} ${dialect.minor > 25 ? 'may apply' : 'applies'} the weight of ${doubled.name} twice, and pods stay Pending with "invalid score".`;
  const remedy = 'Put the weights under multiPoint.enabled, or list the names under score.disabled too.';
  yield warning('ScoreOverride', message, remedy);
}

export function trapsOf(profile: Profile, dialect: Dialect): Finding[] {
  const finders = [stalls, staleWeights, lostWeights, idleArguments, idleEntries, outOfTree];
  return finders.flatMap((find) => [...find(profile, dialect)]);
}
