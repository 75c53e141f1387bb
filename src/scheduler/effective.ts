import type { Weights } from '../model/scheduler.js';
import { type Entry, names, type PluginSet, type Profile } from './config.js';
import { BUILT_IN, type Dialect, isOffered } from './dialect.js';

type Sets = Record<string, PluginSet>;

/** The plugins that run at each extension point, in order, each as the entry that decides its weight. */
export type Running = Record<string, Entry[]>;

const disables = (set: PluginSet | undefined, name: string): boolean =>
  names(set?.disabled).some((disabled) => disabled === name || disabled === '*');

function mergeSet(defaults: Entry[], own: PluginSet, { overrides }: Dialect): PluginSet {
  const enabled = own.enabled ?? [];
  const inherited = defaults
    .filter(({ name }) => !disables(own, name))
    .map((entry) => (overrides ? (enabled.findLast(({ name }) => name === entry.name) ?? entry) : entry));
  return { ...own, enabled: [...inherited, ...enabled.filter((entry) => !inherited.includes(entry))] };
}

/** A profile's lists with the defaults merged in, as the scheduler's dump shows them. */
export function withDefaults({ plugins = {} }: Profile, dialect: Dialect): Sets {
  const points = Object.keys({ ...dialect.defaults, ...plugins }).filter(
    (point) => dialect.hasMultiPoint || point !== 'multiPoint',
  );
  return Object.fromEntries(
    points.map((point) => [point, mergeSet(dialect.defaults[point] ?? [], plugins[point] ?? {}, dialect)]),
  );
}

/** What `multiPoint` would give to a point, were the point not to name the plugin itself. */
export function inheritedAt(point: string, sets: Sets, dialect: Dialect): Entry[] {
  // Where an out-of-tree plugin runs cannot be known. A weight is the one hint.
  const runsHere = ({ name, weight }: Entry): boolean =>
    BUILT_IN.has(name) ? isOffered(dialect, name, point) : point === 'score' && Boolean(weight);
  return (sets.multiPoint?.enabled ?? []).filter((entry) => runsHere(entry) && !disables(sets[point], entry.name));
}

export function expand(sets: Sets, dialect: Dialect): Running {
  const points = Object.keys({ ...dialect.offers, ...sets }).filter((point) => point !== 'multiPoint');
  const at = (point: string): Entry[] => {
    const own = sets[point]?.enabled ?? [];
    return [...own, ...inheritedAt(point, sets, dialect).filter(({ name }) => !names(own).includes(name))];
  };
  return Object.fromEntries(points.map((point) => [point, at(point)]));
}

export const runningOf = (profile: Profile, dialect: Dialect): Running =>
  expand(withDefaults(profile, dialect), dialect);

/** A weight that is missing or 0 means 1. */
export function weightsIn({ score = [] }: Running): Weights {
  const sorted = score.toSorted((a, b) => a.name.localeCompare(b.name));
  return Object.fromEntries(sorted.map(({ name, weight }) => [name, weight || 1]));
}

export const weightsOf = (profile: Profile, dialect: Dialect): Weights => weightsIn(runningOf(profile, dialect));
