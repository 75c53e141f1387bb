import type { JsonObject } from '../model/json.js';

export const GROUP = 'kubescheduler.config.k8s.io';
export const KIND = 'KubeSchedulerConfiguration';
export const DEFAULT_PROFILE = 'default-scheduler';

/** What a scheduler process is given. */
export interface Setup {
  file?: string;
  policy?: string;
  /** Its arguments after the program, as typed: `--a=b`, `--a b`, `-v=2`. */
  flags: string[];
  /** For messages. */
  fileName?: string;
  policyName?: string;
}

// The parts of a file that are reasoned about. They hold once its shape has been checked.
export interface Entry extends JsonObject {
  name: string;
  weight?: number;
}

export interface PluginSet extends JsonObject {
  enabled?: Entry[];
  disabled?: Entry[];
}

export interface PluginConfig extends JsonObject {
  name: string;
  args?: JsonObject;
}

export interface Profile extends JsonObject {
  schedulerName?: string;
  plugins?: Record<string, PluginSet>;
  pluginConfig?: PluginConfig[];
}

export interface Config extends JsonObject {
  apiVersion: string;
  profiles?: Profile[];
  extenders?: JsonObject[];
  leaderElection?: JsonObject;
}

export const apiOf = ({ apiVersion }: Config): string => apiVersion.slice(GROUP.length + 1);
export const nameOf = ({ schedulerName }: Profile): string => schedulerName ?? DEFAULT_PROFILE;
export const names = (entries: { name: string }[] = []): string[] => entries.map(({ name }) => name);

/** A file without profiles runs one, with the defaults. */
export const profilesOf = ({ profiles }: Config): Profile[] => (profiles?.length ? profiles : [{}]);

/** The profiles to edit. If the file has none, the default profile is added to it. */
export function ownProfiles(config: Config): Profile[] {
  if (!config.profiles?.length) config.profiles = [{ schedulerName: DEFAULT_PROFILE }];
  return config.profiles;
}

export function entryOf(profile: Profile, point: string, name: string): Entry | undefined {
  return profile.plugins?.[point]?.enabled?.find((entry) => entry.name === name);
}

/** The entry of that name, which is added if it is missing. */
export function list(profile: Profile, point: string, side: 'enabled' | 'disabled', name: string): Entry {
  const entries = (((profile.plugins ??= {})[point] ??= {})[side] ??= []);
  const entry = entries.find((candidate) => candidate.name === name) ?? { name };
  if (!entries.includes(entry)) entries.push(entry);
  return entry;
}

/** Takes the item of that name out of a list, and the list out of its holder if nothing is left. */
export function unlist(holder: JsonObject | undefined, key: string, name: string): void {
  const items = (holder?.[key] ?? []) as { name: string }[];
  const index = names(items).indexOf(name);
  if (!holder || index < 0) return;
  items.splice(index, 1);
  if (items.length === 0) Reflect.deleteProperty(holder, key);
  else unlist(holder, key, name);
}

export function configOf(profile: Profile, plugin: string): PluginConfig | undefined {
  return profile.pluginConfig?.find(({ name }) => name === plugin);
}

/** A plugin's arguments, which are added if they are missing. */
export function ownArgs(profile: Profile, plugin: string): JsonObject {
  const config = configOf(profile, plugin) ?? { name: plugin };
  if (!profile.pluginConfig?.includes(config)) (profile.pluginConfig ??= []).push(config);
  return (config.args ??= {});
}

/**
 * Where a path such as `leaderElection.resourceName` leads, with whatever is missing on the way added.
 * `profile.KEY` is in each profile, and `args.PLUGIN.KEY` in each profile's arguments of that plugin.
 */
export function slotsAt(config: Config, path: string): [holder: JsonObject, key: string][] {
  const [first = '', second, third = ''] = path.split('.');
  if (second === undefined) return [[config, first]];
  if (first === 'profile') return ownProfiles(config).map((profile) => [profile, second]);
  if (first === 'args') return ownProfiles(config).map((profile) => [ownArgs(profile, second), third]);
  return [[(config[first] ??= {}) as JsonObject, second]];
}
