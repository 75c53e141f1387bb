import { type Finding, isError, Problem } from '../model/findings.js';
import type { LeaderLock, WeightChange, WeightPolicy } from '../model/scheduler.js';
import {
  type Config,
  DEFAULT_PROFILE,
  GROUP,
  nameOf,
  ownProfiles,
  type Profile,
  profilesOf,
  type Setup,
} from './config.js';
import { type Dialect, dialectOf } from './dialect.js';
import { weightsOf } from './effective.js';
import { loadFaults } from './faults.js';
import { convertFlags } from './flag-rules.js';
import { flagValue, withFlag } from './flags.js';
import { hopsBetween } from './hops.js';
import { distinct } from './inspect.js';
import { hopKeys, modernizeExtender } from './key-hops.js';
import { load } from './load.js';
import { convertLock, lockOf } from './locks.js';
import { render } from './origins.js';
import { hopPlugins, unfoldFit } from './plugin-hops.js';
import {
  addPreSteps,
  dropIgnored,
  dropObsolete,
  makeOverridesSafe,
  missedNewcomers,
  prune,
  relabelArgs,
} from './repairs.js';
import { reweigh, scorersOf } from './reweigh.js';
import { configShape } from './schema.js';
import { checkShape, MOST_FAULTS } from './shape.js';
import { trapsOf } from './traps.js';
import { minorOf, parseVersion, unmeasured } from './versions.js';

export interface ConversionTask {
  setup: Setup;
  from: string;
  to: string;
  weights: WeightPolicy;
}

export interface Conversion {
  /** Always one KubeSchedulerConfiguration. */
  file: string;
  /** `--config` is left as it was. */
  flags: string[];
  profiles: WeightChange[];
  locks: { before: LeaderLock | null; after: LeaderLock | null };
  findings: Finding[];
}

const LOCK_FLAG = 'leader-elect-resource-lock';

export function convertSetup({ setup, from, to, weights }: ConversionTask): Conversion {
  const target = dialectOf(minorOf(parseVersion(to, 'to')));
  const { config, dialect: source, foldedFlags, ...read } = load(setup, minorOf(parseVersion(from, 'from')));
  const before = profilesOf(config).map((profile) => weightsOf(profile, source));
  const lockBefore = lockOf(config, source);

  const changes = [...convertConfig(config, source, target, weights), ...convertLock(config, source, target)];
  refuseLosses(config, target);
  const lock = lockOf(config, target);
  const { flags, findings: flagFindings } = convertFlags(setup.flags, foldedFlags, target.minor);
  const profiles = profilesOf(config);
  // Under `keep`, old weights are what was asked for.
  const traps = profiles.flatMap((profile) => trapsOf(profile, target)).filter(({ code }) => code !== 'StaleWeights');
  return {
    file: render(config),
    flags:
      lock && (flagValue(flags, LOCK_FLAG) ?? lock.type) !== lock.type ? withFlag(flags, LOCK_FLAG, lock.type) : flags,
    profiles: profiles.map((profile, index) => ({
      name: nameOf(profile),
      before: before[index] ?? {},
      after: weightsOf(profile, target),
    })),
    locks: { before: lockBefore, after: lock },
    findings: distinct([
      ...read.findings,
      ...read.notes,
      ...changes,
      ...flagFindings,
      ...traps,
      ...unmeasured(target.minor, target.api),
    ]),
  };
}

function convertConfig(config: Config, source: Dialect, target: Dialect, weights: WeightPolicy): Finding[] {
  const hadProfiles = Boolean(config.profiles?.length);
  const findings = ownProfiles(config).flatMap((profile) => dropIgnored(profile, source, target));
  findings.push(...hopsBetween(source, target).flatMap((hop) => hopKeys(config, hop)));
  findings.push(...ownProfiles(config).flatMap((profile) => convertProfile(profile, source, target, weights)));
  if (target.minor > 18) config.extenders?.forEach(modernizeExtender);
  config.apiVersion = `${GROUP}/${target.api}`;
  if (!hadProfiles && JSON.stringify(config.profiles) === JSON.stringify([{ schedulerName: DEFAULT_PROFILE }]))
    delete config.profiles;
  return findings;
}

function convertProfile(profile: Profile, source: Dialect, target: Dialect, weights: WeightPolicy): Finding[] {
  const passage = { profile, scorers: scorersOf(profile, source) };
  const findings = hopsBetween(source, target).flatMap((hop) => hopPlugins(passage, hop));
  if (source.overrides && !target.overrides) unfoldFit(passage);
  if (target.minor >= source.minor)
    findings.push(...dropObsolete(profile, target), ...missedNewcomers(profile, source, target));
  relabelArgs(profile, target);
  // Once before reweighing, which a default and its override would confuse, and again for the entries that it adds.
  if (!target.overrides) makeOverridesSafe(profile, target);
  reweigh(profile, passage.scorers, target, weights);
  findings.push(...addPreSteps(profile, target), ...makeOverridesSafe(profile, target));
  prune(profile);
  return findings;
}

/** Throws if the converted file still has a setting that the target would refuse or skip, since it would be lost. */
function refuseLosses(config: Config, target: Dialect): void {
  const misfits = checkShape(config, configShape(target), target.label);
  const faults = misfits.some(isError) ? misfits : loadFaults(config, target);
  if (faults.length === 0) return;
  const remedy = `It would be lost on 1.${target.minor}. Take it out of the file first, or choose another version.`;
  throw new Problem(
    ...faults
      .slice(0, MOST_FAULTS)
      .map((fault): Finding => ({ ...fault, code: 'InvalidInput', severity: 'error', remedy })),
  );
}
