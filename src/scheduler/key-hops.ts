import { type Finding, info, warning } from '../model/findings.js';
import { isObject, type JsonObject } from '../model/json.js';
import { type Config, configOf, list, names, ownProfiles, type Profile, profilesOf, slotsAt } from './config.js';
import type { Hop } from './hops.js';
import { at, copy, move } from './origins.js';

/** The rules of a hop that are about keys, and not about which plugins there are. */
export function hopKeys(config: Config, hop: Hop): Finding[] {
  const findings = Object.entries(hop.movedKeys ?? {}).flatMap(([from, to]) => moveKey(config, from, to));
  for (const [key, remedy] of Object.entries(hop.droppedKeys ?? {})) {
    if (key in config)
      findings.push(warning('NoEquivalent', `${at(config, key)}${key} is gone, and is left out.`, remedy));
    Reflect.deleteProperty(config, key);
  }
  for (const [key, { point, plugin }] of Object.entries(hop.switches ?? {})) {
    if (config[key]) for (const profile of ownProfiles(config)) list(profile, point, 'disabled', plugin);
    const outcome = config[key] ? `becomes ${plugin} under ${point}.disabled` : 'is false, and is left out';
    if (key in config) findings.push(info('Converted', `${at(config, key)}${key} ${outcome}.`));
    Reflect.deleteProperty(config, key);
  }
  for (const profile of profilesOf(config)) {
    for (const [from, to] of Object.entries(hop.mergedPoints ?? {})) findings.push(...mergePoint(profile, from, to));
    for (const { plugin, given, key, value } of hop.impliedArgs ?? []) {
      const args = configOf(profile, plugin)?.args ?? {};
      if (key in args || !Array.isArray(args[given]) || args[given].length === 0) continue;
      args[key] = value;
      findings.push(info('Converted', `${at(args, given)}${given} now needs ${key}: ${value}, which is added.`));
    }
  }
  return findings;
}

function moveKey(config: Config, from: string, to: string): Finding[] {
  const [first = '', second] = from.split('.');
  const [holder, key] = second ? [config[first], second] : [config, first];
  if (!isObject(holder) || !(key in holder)) return [];
  for (const [newHolder, newKey] of slotsAt(config, to)) copy(holder, key, newHolder, newKey);
  Reflect.deleteProperty(holder, key);
  return [info('Converted', `${at(holder, key)}${from} moves to ${to}.`)];
}

function mergePoint(profile: Profile, from: string, to: string): Finding[] {
  const { plugins = {} } = profile;
  const [old, heir] = [plugins[from], plugins[to]];
  if (!old) return [];
  if (!heir) move(plugins, from, plugins, to);
  else {
    const added = (old.enabled ?? []).filter(({ name }) => !names(heir.enabled).includes(name));
    if (added.length > 0) (heir.enabled ??= []).push(...added);
    Reflect.deleteProperty(plugins, from);
  }
  return [info('Converted', `${at(plugins, from)}the plugins of ${from} move to ${to}.`)];
}

/** From the form of a Policy and the alpha APIs, which count a timeout in nanoseconds. */
export function modernizeExtender(extender: JsonObject): void {
  move(extender, 'enableHttps', extender, 'enableHTTPS');
  const timeout = extender.httpTimeout;
  if (typeof timeout === 'number') extender.httpTimeout = timeout % 1e9 === 0 ? `${timeout / 1e9}s` : `${timeout}ns`;
}
