import { type Finding, info, warning } from '../model/findings.js';
import { GROUP, list, nameOf, names, type Profile, unlist } from './config.js';
import type { Dialect } from './dialect.js';
import { runningOf } from './effective.js';
import { isUnavailable } from './faults.js';
import { at } from './origins.js';
import { argsShape } from './schema.js';
import { doubledScorer, missingPreSteps, overridesOf } from './traps.js';

/** Drops the settings that the source version ignored: they would come to life on the target, or be refused by it. */
export function dropIgnored(profile: Profile, source: Dialect, target: Dialect): Finding[] {
  const dropped: string[] = [];
  const { plugins = {}, pluginConfig = [] } = profile;
  if (!source.hasMultiPoint && plugins.multiPoint) {
    if (Object.keys(plugins.multiPoint).length > 0) dropped.push(`${at(plugins, 'multiPoint')}multiPoint`);
    delete plugins.multiPoint;
  }
  for (const item of pluginConfig.filter(({ name }) => !argsShape(name, source) && argsShape(name, target))) {
    dropped.push(`${at(item)}the pluginConfig of ${item.name}`);
    unlist(profile, 'pluginConfig', item.name);
  }
  const why = `did nothing on ${source.label}, and would change how 1.${target.minor} behaves. It is left out.`;
  return dropped.map((what) => warning('FieldDropped', `${what} ${why}`));
}

/** Entries for a plugin or a step that a later version has folded away. */
export function dropObsolete(profile: Profile, target: Dialect): Finding[] {
  const dropped: string[] = [];
  for (const [point, set] of Object.entries(profile.plugins ?? {}))
    for (const entry of (set.enabled ?? []).filter(({ name }) => isUnavailable(target, name, point))) {
      dropped.push(`${at(entry)}${entry.name} has no ${point} step on ${target.label}, and is left out there.`);
      unlist(set, 'enabled', entry.name);
    }
  for (const item of (profile.pluginConfig ?? []).filter(({ name }) => isUnavailable(target, name))) {
    dropped.push(`${at(item)}${target.label} has no plugin ${item.name}, so its arguments are left out.`);
    unlist(profile, 'pluginConfig', item.name);
  }
  return dropped.map((message) => warning('FieldDropped', message));
}

export function relabelArgs({ pluginConfig = [] }: Profile, { api }: Dialect): void {
  for (const { args } of pluginConfig)
    if (typeof args?.apiVersion === 'string' && args.apiVersion.startsWith(`${GROUP}/`))
      args.apiVersion = `${GROUP}/${api}`;
}

export function addPreSteps(profile: Profile, target: Dialect): Finding[] {
  return missingPreSteps(profile, target).map(({ entry: { name }, point, step }) => {
    unlist(profile.plugins?.[step], 'disabled', name);
    if (!names(runningOf(profile, target)[step]).includes(name)) list(profile, step, 'enabled', name);
    return info(
      'Converted',
      `Profile ${nameOf(profile)} now runs ${name} at ${step}, without which its ${point} fails on 1.${target.minor}.`,
    );
  });
}

/** A name under both `disabled` and `enabled` is the one form of override that every version takes. */
export function makeOverridesSafe(profile: Profile, target: Dialect): Finding[] {
  if (!target.overrides)
    for (const [point, { enabled, disabled }] of Object.entries(profile.plugins ?? {}))
      for (const name of names(enabled))
        if (names(target.defaults[point]).includes(name) && !names(disabled).includes('*'))
          list(profile, point, 'disabled', name);
  if (!doubledScorer(profile, target)) return [];
  for (const { name } of overridesOf(profile, target)) list(profile, 'score', 'disabled', name);
  return [
    info(
      'Converted',
      `Profile ${nameOf(profile)} lists its scorers under score.disabled too, or 1.${target.minor} could apply a weight twice.`,
    ),
  ];
}

/** A list closed with `*` keeps out what later versions have added, which may be needed for new kinds of pods. */
export function missedNewcomers(profile: Profile, source: Dialect, target: Dialect): Finding[] {
  const missedAt = (point: string): string[] => {
    const runBy = (some: Profile, dialect: Dialect): string[] => names(runningOf(some, dialect)[point]);
    const known = [...runBy({}, source), ...runBy(profile, target)];
    return runBy({}, target).filter((name) => !known.includes(name) && name !== 'DefaultPreemption');
  };
  const all = [...new Set(['preEnqueue', 'filter'].flatMap(missedAt))];
  if (all.length === 0) return [];
  const message = `${at(profile, 'plugins')}profile ${nameOf(profile)} disables '*', and so misses what 1.${target.minor} has added: ${all.join(', ')}.`;
  return [warning('NotConverted', message, 'Enable them, unless no pod uses scheduling gates or resource claims.')];
}

/** Takes out what the edits have left empty. */
export function prune(profile: Profile): void {
  const { plugins = {} } = profile;
  for (const [point, set] of Object.entries(plugins))
    if (Object.keys(set).length === 0) Reflect.deleteProperty(plugins, point);
  if (Object.keys(plugins).length === 0) delete profile.plugins;
}
