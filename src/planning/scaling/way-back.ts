import { error, type Finding, type FindingCode, isError } from '../../model/findings.js';
import type { Pod } from '../../model/kubernetes.js';
import type { Bounds, Pace } from '../../model/plan.js';
import { predict } from '../preflight/index.js';
import type { Surroundings } from '../preflight/situation.js';
import { boundsForRollback, resolveBounds, surgeOf } from './bounds.js';
import { isActive, isReady } from './readiness.js';
import { planSteps } from './steps.js';

/** The pods as a rollback finds them. */
export interface Crossroads {
  /** The size after a rollback. */
  replicas: number;
  /** Those of the earlier version. */
  pods: Pod[];
  otherPods: Pod[];
}

interface Pacing {
  pace: Pace;
  bounds: Bounds;
}

/** The rest stop a rollout half way, or only slow it down. */
const FATAL: readonly FindingCode[] = ['AdmissionDenied', 'ConfigMissing', 'QuotaExceeded', 'Unschedulable'];
const ALL_AT_ONCE: Readonly<Pace> = { style: 'recreate', minimumReplicas: 0 };

function servingAt({ replicas, pods, otherPods }: Crossroads): number {
  return Math.min(replicas, [...pods, ...otherPods].filter(isReady).length);
}

/** Whether a rollback would stop pods that serve, on trust that earlier ones will start in their place. */
export function stopsOnTrust(crossroads: Crossroads, { pace, bounds }: Pacing): boolean {
  const { replicas, pods, otherPods } = crossroads;
  const { minAvailable } = boundsForRollback(pace, { replicas, keepOld: 0 }, surgeOf(bounds));
  return otherPods.some(isReady) && servingAt(crossroads) > Math.max(minAvailable, pods.filter(isReady).length);
}

/** What keeps the earlier version from having as many pods as serve now, even with all others gone. */
export function obstaclesTo(crossroads: Crossroads, surroundings: Surroundings): Finding[] {
  const { pods, otherPods } = crossroads;
  const replicas = servingAt(crossroads);
  if (pods.filter(isActive).length >= replicas) return [];
  const plan = planSteps(
    { old: otherPods.length, new: pods.length },
    resolveBounds(ALL_AT_ONCE, { replicas, keepOld: 0 }),
  );
  return predict({ ...surroundings, pace: ALL_AT_ONCE, plan, oldPods: otherPods, newPods: pods, hookPods: {} }).filter(
    (finding) => isError(finding) && FATAL.includes(finding.code),
  );
}

export function cannotStart({ code, message, remedy, evidence }: Finding): Finding {
  const cause = message.replace(/\bnew (?=version|pod)/g, 'earlier ');
  return error(
    code,
    `The earlier version cannot start, so no pod that serves is stopped for it. ${cause}`,
    remedy,
    evidence,
  );
}

/** Under this, an earlier pod has to be ready before another is stopped. That takes a surge. */
export function withoutTrust({ pace: { minimumReplicas }, bounds }: Pacing): Pacing {
  const maxSurge = Math.max(1, surgeOf(bounds));
  const pace: Pace = { style: 'rolling', maxSurge, maxUnavailable: 0, wholeSteps: false, minimumReplicas };
  return { pace, bounds: resolveBounds(pace, bounds) };
}
