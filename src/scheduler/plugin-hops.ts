import { type Finding, info, warning } from '../model/findings.js';
import type { JsonObject } from '../model/json.js';
import { configOf, type Entry, nameOf, names, ownArgs, type Profile, unlist } from './config.js';
import type { Hop } from './hops.js';
import { at, move } from './origins.js';
import type { Scorer, Scorers } from './reweigh.js';

const FIT = 'NodeResourcesFit';

/** A profile being converted, and the scorers that it had before. A hop renames a plugin in both. */
export interface Passage {
  profile: Profile;
  scorers: Scorers;
}

export function hopPlugins(passage: Passage, hop: Hop): Finding[] {
  const findings: Finding[] = [];
  const replace = (name: string, heir: string | undefined, finding: Finding): void => {
    const place = succeed(passage, name, heir);
    if (place !== undefined) findings.push({ ...finding, message: place + finding.message });
  };
  for (const [name, heir] of Object.entries(hop.renamedPlugins ?? {}))
    replace(name, heir, info('Converted', `${name} is now called ${heir}.`));
  for (const [name, { by, difference }] of Object.entries(hop.replacedPlugins ?? {}))
    replace(name, by, warning('NoEquivalent', `${name} is gone; ${by} takes its place.`, difference));
  for (const [name, nearest] of Object.entries(hop.removedPlugins ?? {}))
    replace(name, undefined, warning('NoEquivalent', `${name} is gone, and no plugin does its work.`, nearest));
  return hop.strategies ? [...findings, ...foldIntoFit(passage, hop.strategies)] : findings;
}

/** A chosen weight beats a default one, and either beats not scoring. */
const rank = (scorer: Scorer | undefined): number => (!scorer ? 0 : !scorer.weight ? 1 : scorer.followsDefault ? 2 : 3);

/** Replaces a plugin with `heir`, or removes it. Gives its place in the file, or `undefined` if it was not in use. */
function succeed({ profile, scorers }: Passage, name: string, heir?: string): string | undefined {
  let used: Entry | undefined = configOf(profile, name);
  const scorer = scorers.get(name);
  for (const set of Object.values(profile.plugins ?? {})) {
    const entry = set.enabled?.find((candidate) => candidate.name === name);
    used ??= entry;
    if (entry && heir && !names(set.enabled).includes(heir)) entry.name = heir;
    unlist(set, 'enabled', name);
    unlist(set, 'disabled', name);
  }
  unlist(profile, 'pluginConfig', name);
  scorers.delete(name);
  if (scorer && heir && rank(scorer) > rank(scorers.get(heir))) scorers.set(heir, scorer);
  if (used) return at(used);
  return scorer?.weight ? '' : undefined;
}

/** A profile has one strategy, so of several scorers the heaviest is kept, or at equal weight the one asked for. */
function foldIntoFit(passage: Passage, strategies: Record<string, string>): Finding[] {
  const { profile, scorers } = passage;
  const weightOf = (name: string): number => scorers.get(name)?.weight ?? 0;
  const old = Object.keys(strategies);
  const [winner, ...losers] = old
    .toReversed()
    .filter(weightOf)
    .sort((a, b) => weightOf(b) - weightOf(a));
  const findings = losers.map((name) =>
    warning(
      'NoEquivalent',
      `${at(profile, 'plugins')}profile ${nameOf(profile)} scores with both ${winner ?? ''} and ${name}, and ${FIT} has one strategy. ${name} is left out.`,
      'The nearest to a mix is a RequestedToCapacityRatio shape.',
    ),
  );
  for (const name of old.filter((other) => !weightOf(other) && configOf(profile, other)))
    findings.push(
      warning('FieldDropped', `${at(configOf(profile, name))}${name} does not score, so its arguments are left out.`),
    );
  if (winner) {
    const type = strategies[winner] ?? '';
    writeStrategy(profile, type, configOf(profile, winner)?.args ?? {});
    findings.push(info('Converted', `${winner} becomes ${FIT} with the strategy ${type}.`));
    succeed(passage, winner, FIT);
  }
  for (const name of old) succeed(passage, name);
  if (!scorers.has(FIT)) scorers.set(FIT, { weight: 0, followsDefault: false, wasDefault: true });
  return findings;
}

function writeStrategy(profile: Profile, type: string, args: JsonObject): void {
  const strategy: JsonObject = { type };
  move(args, 'resources', strategy);
  if (args.shape) move(args, 'shape', (strategy.requestedToCapacityRatio = {}));
  const isDefault = type === 'LeastAllocated' && !strategy.resources;
  if (!isDefault || configOf(profile, FIT)?.args?.scoringStrategy) ownArgs(profile, FIT).scoringStrategy = strategy;
}

/** The one step back that has an exact equivalent: before v1beta2, Fit's default strategy was a plugin. */
export function unfoldFit({ profile, scorers }: Passage): void {
  if (configOf(profile, FIT)?.args?.scoringStrategy) return;
  const { enabled = [], disabled = [] } = profile.plugins?.score ?? {};
  for (const entry of [...enabled, ...disabled]) if (entry.name === FIT) entry.name = 'NodeResourcesLeastAllocated';
  const scorer = scorers.get(FIT);
  if (scorer) scorers.set('NodeResourcesLeastAllocated', scorer);
  scorers.delete(FIT);
}
