import type { Finding } from '../model/findings.js';
import { isObject, type JsonObject } from '../model/json.js';
import type { LeaderLock, ProfileWeights } from '../model/scheduler.js';
import { apiOf, type Config, nameOf, type PluginSet, profilesOf, type Setup } from './config.js';
import { dialectOf } from './dialect.js';
import { expand, weightsIn, weightsOf } from './effective.js';
import { silencedFlags } from './flag-rules.js';
import { load } from './load.js';
import { lockOf } from './locks.js';
import { trapsOf } from './traps.js';
import { apisOf, minorOf, parseVersion } from './versions.js';

export interface Inspection {
  profiles: ProfileWeights[];
  /** `null` without leader election. */
  lock: LeaderLock | null;
  findings: Finding[];
}

/** One finding for each message, since several profiles or replicas often have the same fault. */
export const distinct = (findings: Finding[]): Finding[] => [
  ...new Map(findings.map((finding) => [finding.message, finding])).values(),
];

/** Without a file, this gives the binary's defaults as the flags change them. */
export function inspectSetup(setup: Setup, version: string): Inspection {
  const { config, dialect, foldedFlags, findings } = load(setup, minorOf(parseVersion(version, 'version')));
  const profiles = profilesOf(config);
  return {
    profiles: profiles.map((profile) => ({ name: nameOf(profile), scoreWeights: weightsOf(profile, dialect) })),
    lock: lockOf(config, dialect),
    findings: distinct([
      ...profiles.flatMap((profile) => trapsOf(profile, dialect)),
      ...findings,
      ...silencedFlags(setup.flags, foldedFlags, dialect.minor),
    ]),
  };
}

/** For a configuration that the scheduler has printed, in which the defaults are already merged. */
export function weightsOfDump(dump: JsonObject, version: string): ProfileWeights[] {
  const minor = minorOf(parseVersion(version, 'version'));
  const api = typeof dump.apiVersion === 'string' ? apiOf(dump as Config) : '';
  const dialect = apisOf(minor).includes(api) ? dialectOf(minor, api) : dialectOf(minor);
  return profilesOf(dump as Config).map((profile) => {
    // Go writes null for what is empty.
    const filled = (set: unknown): PluginSet =>
      Object.fromEntries(Object.entries(isObject(set) ? set : {}).filter(([, entries]) => entries));
    const sets = Object.fromEntries(Object.entries(profile.plugins ?? {}).map(([point, set]) => [point, filled(set)]));
    return { name: nameOf(profile), scoreWeights: weightsIn(expand(sets, dialect)) };
  });
}
