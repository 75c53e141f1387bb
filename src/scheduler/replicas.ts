import { digest } from '../model/digest.js';
import { type Finding, isError, warning } from '../model/findings.js';
import type { ProfileWeights, Weights } from '../model/scheduler.js';
import { compareWeights } from './expectations.js';
import { distinct } from './inspect.js';

export interface Replica {
  pod: string;
  verified: boolean;
  profiles: ProfileWeights[];
  findings: Finding[];
}

/** The profiles that most replicas have. A verified reading counts for more than any number of inferred ones. */
export function prevailingProfiles(replicas: Replica[]): ProfileWeights[] {
  const verified = replicas.filter((replica) => replica.verified);
  return groupsOf(verified.length > 0 ? verified : replicas)[0]?.[0]?.profiles ?? [];
}

/** Errors first. Only an expectation gives any: one that is not met, or one that cannot be verified. */
export function judgeReplicas(replicas: Replica[], expected: Weights | undefined): Finding[] {
  const findings = replicas.flatMap(({ pod, profiles, findings: found }) => [
    ...(expected && profiles.length > 0 ? compareWeights(expected, profiles, `Pod ${pod}`) : []),
    ...found.map(
      (finding): Finding => ({
        ...finding,
        severity: expected && finding.code === 'Unverified' ? 'error' : isError(finding) ? 'warning' : finding.severity,
      }),
    ),
  ]);
  // Replicas share their file, and so its findings.
  const unique = distinct(findings);
  return [...unique.filter(isError), ...disagreement(replicas), ...unique.filter((one) => !isError(one))];
}

function disagreement(replicas: Replica[]): Finding[] {
  const groups = groupsOf(replicas);
  if (groups.length < 2) return [];
  return [
    warning(
      'ReplicasDisagree',
      'The replicas do not all have the same weights, so where a pod lands depends on which one leads.',
      'If no upgrade is under way, restart those that are behind: a scheduler reads its file only when it starts.',
      groups.map((group) => `Alike: ${group.map(({ pod }) => pod).join(', ')}`),
    ),
  ];
}

/** Groups the replicas that have the same weights, the largest group first. */
function groupsOf(replicas: Replica[]): Replica[][] {
  const groups = new Map<string, Replica[]>();
  for (const replica of replicas.filter(({ profiles }) => profiles.length > 0)) {
    const key = digest(Object.fromEntries(replica.profiles.map(({ name, scoreWeights }) => [name, scoreWeights])));
    groups.set(key, [...(groups.get(key) ?? []), replica]);
  }
  return [...groups.values()].sort((a, b) => b.length - a.length);
}
