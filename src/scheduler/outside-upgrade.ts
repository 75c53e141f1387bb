import { error, type Finding, warning } from '../model/findings.js';
import type { Weights } from '../model/scheduler.js';
import { count } from '../model/wording.js';
import { compareWeights } from './index.js';
import type { Replica as WeighedReplica } from './replicas.js';

type Replica = WeighedReplica & { image: string; ready: boolean };

/** The scheduler as it was when the wait began. */
export interface Baseline {
  replicas: number;
  images: string[];
}

/** What keeps these replicas from being known to run the weights. */
export function faultsOf(replicas: Replica[], expected: Weights): Finding[] {
  return replicas.flatMap(({ pod, ready, verified, profiles, findings }) => {
    if (!ready) return [error('NotReady', `Pod ${pod} is not ready.`, `See why with: kubectl describe pod ${pod}`)];
    if (verified) return compareWeights(expected, profiles, `Pod ${pod}`);
    const message = `The weights of pod ${pod} cannot be read, so they are not verified.`;
    const remedy = 'Run it with --v=2, or allow /configz as docs/reference/scheduler.md describes.';
    const evidence = findings.map((finding) => finding.message);
    return [error('Unverified', message, remedy, evidence)];
  });
}

export type Standing =
  | { kind: 'passed'; findings: Finding[] }
  /** `over`: the upgrade has reached every replica, so more waiting is unlikely to help. */
  | { kind: 'faulty'; findings: Finding[]; over: boolean };

/** Judges a scheduler that something else is upgrading. `patienceOver`: nothing has changed for the whole deadline. */
export function judgeOutsideUpgrade(
  replicas: Replica[],
  expected: Weights,
  baseline: Baseline,
  patienceOver: boolean,
): Standing {
  const findings = faultsOf(replicas, expected);
  // A static pod is missing for a while when its node is upgraded, and that one may come back wrong.
  const complete = replicas.length >= Math.max(1, baseline.replicas);
  const fewer = `There ${replicas.length === 1 ? 'is' : 'are'} ${count(replicas.length, 'replica')}, and there were ${baseline.replicas}.`;
  if (findings.length === 0) {
    if (complete) return { kind: 'passed', findings: [] };
    if (patienceOver && replicas.length > 0) return { kind: 'passed', findings: [warning('NotReady', fewer)] };
    return { kind: 'faulty', findings: [error('NotReady', fewer, 'Find out where the others are.')], over: false };
  }
  const [image, ...others] = new Set(replicas.map((replica) => replica.image));
  const replaced = others.length === 0 && baseline.images.some((earlier) => earlier !== image);
  return { kind: 'faulty', findings, over: complete && replaced && replicas.every(({ ready }) => ready) };
}
