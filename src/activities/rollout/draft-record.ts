import { randomUUID } from 'node:crypto';
import { describeOwner, type LockOwner, type LockRecord } from '../../lock/lease.js';
import { warning } from '../../model/findings.js';
import { sameTarget, type Target } from '../../model/target.js';
import { namesOf } from '../../planning/scaling/observation.js';
import type { Preflight } from './preflight.js';
import { unprovenIn } from './rejections.js';

/** The lock for a rollout that has been planned. `before` is the lock that it takes over. */
export function draftRecord(
  { proposal, admission, stepPlan, resolution, change, undoes, findings }: Preflight,
  owner: LockOwner,
  requestDigest: string,
  before?: LockRecord,
): Omit<LockRecord, 'budgets'> {
  const { pace, plan, timing, hooks } = admission;
  const targets = [...(before?.targets ?? []), ...proposal.targets].filter(
    (candidate, index, all) => all.findIndex((other) => sameTarget(other, candidate)) === index,
  );
  const takeover =
    before && warning('TakenOver', `Took over from ${describeOwner(before.owner)}, with the pods that exist.`);
  return {
    version: 1,
    id: before?.id ?? randomUUID(),
    epoch: (before?.epoch ?? 0) + 1,
    owner,
    targets: targets as [Target, ...Target[]],
    requestDigest,
    undrained: before?.undrained,
    resolution,
    change,
    pace,
    bounds: plan.bounds,
    start: plan.start,
    oldName: namesOf(proposal.observation).old,
    timing,
    canRollBack: proposal.canRollBack,
    givenUp: [...(before ? unprovenIn(before) : []), ...(undoes ? [undoes] : [])],
    stages: stepPlan.stages,
    hooks: Object.fromEntries(
      Object.entries(hooks).map(([phase, { onFailure, timeout }]) => [phase, { onFailure, timeout }]),
    ),
    hookRun: before?.hookRun,
    checkRuns: before?.checkRuns,
    made: before?.made,
    findings: [...(takeover ? [takeover] : []), ...findings],
    state: proposal.state(plan.bounds, stepPlan.ceiling),
  };
}
