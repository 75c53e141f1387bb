import type { WeightPolicy } from '../model/scheduler.js';
import { entryOf, list, type Profile, unlist } from './config.js';
import { type Dialect, dialectOf, isOffered } from './dialect.js';
import { runningOf, weightsOf } from './effective.js';
import { isRelabelledDump } from './traps.js';

export interface Scorer {
  /** 0 for a default that is disabled. */
  weight: number;
  /** Its weight is absent, or equal to the default. */
  followsDefault: boolean;
  wasDefault: boolean;
}

export type Scorers = Map<string, Scorer>;

export function scorersOf(profile: Profile, dialect: Dialect): Scorers {
  const defaults = new Map(Object.entries(weightsOf({}, dialect)));
  const dumped = new Map(isRelabelledDump(profile, dialect) ? Object.entries(weightsOf({}, dialectOf(22))) : []);
  const scorers: Scorers = new Map();
  for (const name of defaults.keys()) scorers.set(name, { weight: 0, followsDefault: false, wasDefault: true });
  for (const { name, weight } of runningOf(profile, dialect).score ?? []) {
    const followsDefault = !weight || weight === defaults.get(name) || weight === dumped.get(name);
    scorers.set(name, { weight: weight || 1, followsDefault, wasDefault: defaults.has(name) });
  }
  return scorers;
}

/** Edits the profile as little as it can, until each plugin scores on the target as the policy says. */
export function reweigh(profile: Profile, scorers: Scorers, target: Dialect, policy: WeightPolicy): void {
  const defaults = new Map(Object.entries(weightsOf({}, target)));
  const current = new Map(Object.entries(weightsOf(profile, target)));
  const wanted = (name: string): number => {
    const scorer = scorers.get(name);
    if (!scorer) return policy === 'adopt' ? (current.get(name) ?? 0) : 0;
    if (scorer.wasDefault && !isOffered(target, name, 'score')) return 0;
    if (policy === 'keep' || !scorer.followsDefault) return scorer.weight;
    return defaults.get(name) ?? (scorer.wasDefault ? 0 : scorer.weight);
  };
  for (const name of new Set([...scorers.keys(), ...current.keys()])) {
    const weight = wanted(name);
    const own =
      entryOf(profile, 'score', name) ?? (current.has(name) ? entryOf(profile, 'multiPoint', name) : undefined);
    // A default that is named without a weight looks as if it kept its own.
    const misleads = own && !own.weight && weight !== (defaults.get(name) ?? 1);
    if (weight === (current.get(name) ?? 0) && !misleads) continue;
    if (weight === 0) stopScoring(profile, name, target);
    else
      (
        own ?? list(profile, target.hasMultiPoint && current.has(name) ? 'multiPoint' : 'score', 'enabled', name)
      ).weight = weight;
  }
}

function stopScoring(profile: Profile, name: string, target: Dialect): void {
  unlist(profile.plugins?.score, 'enabled', name);
  if (Object.hasOwn(weightsOf(profile, target), name)) list(profile, 'score', 'disabled', name);
}
