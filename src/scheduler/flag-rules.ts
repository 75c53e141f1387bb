import { type Finding, info, invalidInput, warning } from '../model/findings.js';
import { type Config, list, ownProfiles, slotsAt } from './config.js';
import { flagValue, parseFlags, withFlag } from './flags.js';
import { FLAGS } from './measured.js';
import { minorOf, NEWEST } from './versions.js';

type Kind = 'text' | 'number' | 'switch';

/** Flags that a file can stand for, each with its key. */
const KEYS: Record<string, [path: string, Kind]> = {
  kubeconfig: ['clientConnection.kubeconfig', 'text'],
  'kube-api-content-type': ['clientConnection.contentType', 'text'],
  'kube-api-qps': ['clientConnection.qps', 'number'],
  'kube-api-burst': ['clientConnection.burst', 'number'],
  profiling: ['enableProfiling', 'switch'],
  'contention-profiling': ['enableContentionProfiling', 'switch'],
  'scheduler-name': ['profile.schedulerName', 'text'],
  'hard-pod-affinity-symmetric-weight': ['args.InterPodAffinity.hardPodAffinityWeight', 'number'],
  'lock-object-name': ['leaderElection.resourceName', 'text'],
  'lock-object-namespace': ['leaderElection.resourceNamespace', 'text'],
  'leader-elect': ['leaderElection.leaderElect', 'switch'],
  'leader-elect-lease-duration': ['leaderElection.leaseDuration', 'text'],
  'leader-elect-renew-deadline': ['leaderElection.renewDeadline', 'text'],
  'leader-elect-retry-period': ['leaderElection.retryPeriod', 'text'],
  'leader-elect-resource-lock': ['leaderElection.resourceLock', 'text'],
  'leader-elect-resource-name': ['leaderElection.resourceName', 'text'],
  'leader-elect-resource-namespace': ['leaderElection.resourceNamespace', 'text'],
};
const POLICY_FLAGS = [
  'policy-config-file',
  'policy-configmap',
  'policy-configmap-namespace',
  'use-legacy-policy-config',
];

/** Whether a flag counts although a file is given. With `--config`, the other flags of `KEYS` are ignored. */
const beatsFile = (name: string, minor: number): boolean => name.startsWith('leader-elect') && minor >= 22;

/** `undefined` for a flag that no measured binary lists, such as one of a custom build. */
function hasFlag(name: string, minor: number): boolean | undefined {
  const range = Object.keys(FLAGS).find((key) => FLAGS[key]?.split(' ').includes(name));
  if (!range) return undefined;
  const [first = 0, last = 0] = range.split('-').map(minorOf);
  return first <= minor && Math.min(minor, NEWEST) <= last;
}

export const namesPolicy = (flags: string[]): boolean =>
  POLICY_FLAGS.slice(0, 2).some((name) => flagValue(flags, name));

function typed(name: string, text: string, kind: Kind): unknown {
  if (kind === 'text') return text;
  if (kind === 'number' && text && Number.isFinite(Number(text))) return Number(text);
  if (kind === 'switch' && /^(1|t|true|0|f|false)$/i.test(text)) return /^[1t]/i.test(text);
  throw invalidInput(`--${name} must be ${kind === 'number' ? 'a number' : 'true or false'}.`, 'Correct the flag.');
}

/** The provider for the cluster autoscaler differs from the default in one scorer. */
export function foldProvider(config: Config, provider: unknown): void {
  if (provider !== 'ClusterAutoscalerProvider') return;
  for (const profile of ownProfiles(config)) {
    list(profile, 'score', 'disabled', 'NodeResourcesLeastAllocated');
    list(profile, 'score', 'enabled', 'NodeResourcesMostAllocated').weight ??= 1;
  }
}

/** Writes the flags that are in force into the configuration, and names them. */
export function foldFlags(config: Config, flags: string[], minor: number, hasFile: boolean): string[] {
  const given = parseFlags(flags).map(({ name }) => name);
  // Of two flags for one key, the last one typed wins up to 1.21, and after that the one that is not deprecated.
  const inOrder = minor <= 21 ? given : Object.keys(KEYS).filter((name) => given.includes(name));
  const winners = new Map<string, string>();
  for (const name of inOrder.filter((some) => Object.hasOwn(KEYS, some) && (!hasFile || beatsFile(some, minor)))) {
    const [path, kind] = KEYS[name] as [string, Kind];
    for (const [holder, key] of slotsAt(config, path)) holder[key] = typed(name, flagValue(flags, name) ?? '', kind);
    winners.set(path, name);
  }
  const folded = [...winners.values()];
  const provider = minor <= 21 && (!hasFile || minor > 18) ? flagValue(flags, 'algorithm-provider') : undefined;
  foldProvider(config, provider);
  return provider ? [...folded, 'algorithm-provider'] : folded;
}

export function silencedFlags(flags: string[], folded: string[], minor: number): Finding[] {
  return Object.entries(KEYS)
    .filter(([name]) => flagValue(flags, name) !== undefined && !folded.includes(name))
    .map(([name, [path]]) =>
      warning(
        'NoEffect',
        `1.${minor} ignores --${name}: --config or another flag silences it.`,
        `Set ${path} in the file.`,
      ),
    );
}

/** Why a flag has to go, if it has to. */
function reasonToDrop(name: string, folded: string[], minor: number): Finding | undefined {
  if (POLICY_FLAGS.includes(name)) return info('Converted', `--${name} is taken out: the file needs no Policy.`);
  if (folded.includes(name))
    return beatsFile(name, minor) ? undefined : info('Converted', `--${name} moves into the file.`);
  if (name in KEYS && beatsFile(name, minor))
    return warning('FieldDropped', `--${name} was ignored, and would beat the file on 1.${minor}. It is taken out.`);
  if (hasFlag(name, minor) !== false) return undefined;
  return warning('NoEquivalent', `1.${minor} has no flag --${name}. It is taken out.`, adviceOnLosing(name));
}

function adviceOnLosing(name: string): string {
  if (name === 'port' || name === 'address')
    return 'Aim probes and scrapers at --secure-port, 10259 by default, with HTTPS.';
  if (name in KEYS) return 'The file had silenced it.';
  return /log|header|stderr|output/.test(name) ? 'The scheduler logs to standard error.' : '';
}

/** The flags for a target that is given a file. */
export function convertFlags(
  flags: string[],
  folded: string[],
  minor: number,
): { flags: string[]; findings: Finding[] } {
  const findings: Finding[] = [];
  let kept = flags;
  for (const name of new Set(parseFlags(flags).flatMap((flag) => flag.name || []))) {
    const reason = reasonToDrop(name, folded, minor);
    if (reason) {
      kept = withFlag(kept, name, undefined);
      findings.push(reason);
    } else if (name === 'feature-gates') {
      const message = `--feature-gates is kept as it is. 1.${minor} will not start with a gate that it lacks.`;
      findings.push(warning('Unchecked', message, 'Compare it with kube-scheduler --help.'));
    } else if (hasFlag(name, minor) === undefined) {
      const message = `--${name} is not a flag of the stock scheduler. It is kept.`;
      findings.push(warning('Unchecked', message, 'Check that the new image has it.'));
    }
  }
  return { flags: kept, findings };
}
