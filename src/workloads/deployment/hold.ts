import type { Edit } from '../../manifests/edits.js';
import { sameValue } from '../../model/digest.js';
import { valueAt, withValueAt } from '../../model/json.js';
import { type Controller, type Deployment, withSpec } from '../../model/kubernetes.js';
import type { Bounds } from '../../model/plan.js';
import { surgeOf } from '../../planning/scaling/bounds.js';
import { KUBERNETES_DEFAULT_STRATEGY, type OwnStrategy } from '../../planning/scaling/pace.js';
import { type Locked, versionOf, writerOf } from '../common.js';
import type { Versions } from '../twins.js';

/** No pod is ever ready for this long, so the Deployment controller fills the surge and then stops. */
export const HELD_MIN_READY_SECONDS = 2147483646;
/** Must exceed `minReadySeconds`. Kubernetes reads this value as "no deadline". */
export const NO_DEADLINE_SECONDS = 2147483647;

export const BORROWED_FIELDS = ['minReadySeconds', 'progressDeadlineSeconds', 'strategy'] as const;
export type Borrowed = Pick<Deployment['spec'], (typeof BORROWED_FIELDS)[number]>;

/** A stored format: the Deployment driver's part of the lock. */
export interface DeploymentState extends Locked, Versions {
  /** The version that a rollback returns to, and the ReplicaSet that has its template. */
  earlier?: { version: string; replicaSetUid?: string };
  /** The workload's own values. There are two sets, because a manifest may change them. */
  own: { finish: Borrowed; revert: Borrowed };
  /** Absent when no pod is replaced, and so nothing is borrowed. */
  hold?: Borrowed;
  /** The surge changes on the way to a halt, so the live one counts, and not the hold's. */
  halts?: boolean;
  /** Every set of values that Rollward has put in their place. Any other value is someone else's. */
  lent: Borrowed[];
  /** Rollward, and not a person, has paused the Deployment. */
  parked: boolean;
  /** `revisionHistoryLimit`, while it is raised for a drain. */
  historyLimit?: { own: number; lent: number };
  /** A shrink that is written last: the controller would share it among ReplicaSets, ready or not. */
  lateShrink?: { from: number; to: number };
  edits: Edit[];
}

export function borrowedOf({ spec }: { spec: Borrowed }): Borrowed {
  const { minReadySeconds, progressDeadlineSeconds, strategy } = spec;
  return { minReadySeconds, progressDeadlineSeconds, strategy };
}

export function withBorrowed(deployment: Deployment, values: Borrowed): Deployment {
  return withSpec(deployment, borrowedOf({ spec: values }));
}

export function ownStrategy({ strategy }: Borrowed): OwnStrategy {
  return strategy?.type === 'Recreate'
    ? { type: 'recreate' }
    : { ...KUBERNETES_DEFAULT_STRATEGY, ...strategy?.rollingUpdate };
}

function strategyFor(bounds: Bounds, maxUnavailable: number): Borrowed['strategy'] {
  // Under a rolling strategy the controller refills at once. Only Recreate waits for the old pods to go.
  if (bounds.oldGoneFirst && bounds.minAvailable === 0) return { type: 'Recreate' };
  const maxSurge = surgeOf(bounds);
  // The API refuses 0 for both.
  return {
    type: 'RollingUpdate',
    rollingUpdate: { maxSurge, maxUnavailable: Math.max(maxUnavailable, maxSurge === 0 ? 1 : 0) },
  };
}

export function holdFor(bounds: Bounds): Borrowed {
  return {
    minReadySeconds: HELD_MIN_READY_SECONDS,
    progressDeadlineSeconds: NO_DEADLINE_SECONDS,
    strategy: strategyFor(bounds, 0),
  };
}

export function withSurge(bounds: Bounds, surge: number): Bounds {
  return { ...bounds, maxTotal: bounds.replicas + bounds.keepOld + Math.max(0, surge) };
}

/** The surge that is in use, unless someone has put a percentage in its place. */
export function liveSurge({ spec }: Deployment): number | undefined {
  const surge = spec.strategy?.rollingUpdate?.maxSurge;
  return typeof surge === 'number' ? surge : undefined;
}

/** A rollback runs under the request's bounds: the workload's own may be too harsh, or leave no room at all. */
export function revertingValues(state: DeploymentState, bounds: Bounds): Borrowed {
  return {
    minReadySeconds: state.own.revert.minReadySeconds,
    progressDeadlineSeconds: NO_DEADLINE_SECONDS,
    strategy: strategyFor(bounds, bounds.replicas - bounds.minAvailable),
  };
}

/** Puts the workload's own values back wherever the live value is still one of ours. */
export function giveBack(deployment: Deployment, state: DeploymentState, set: 'finish' | 'revert'): Deployment {
  const ours = [...state.lent, state.own.finish, state.own.revert];
  const live = borrowedOf(deployment);
  const own = state.own[set];
  const bothRolling = live.strategy?.type === 'RollingUpdate' && own.strategy?.type === 'RollingUpdate';
  const strategyPaths = bothRolling
    ? ['maxSurge', 'maxUnavailable'].map((bound) => ['strategy', 'rollingUpdate', bound])
    : [['strategy']];
  const restored = [['minReadySeconds'], ['progressDeadlineSeconds'], ...strategyPaths]
    .filter((path) => ours.some((values) => sameValue(valueAt(values, path), valueAt(live, path))))
    .reduce((values, path) => withValueAt(values, path, valueAt(own, path)), live);
  // Someone else's minReadySeconds may exceed the workload's own deadline, which the API would refuse.
  if ((restored.progressDeadlineSeconds ?? Infinity) <= (restored.minReadySeconds ?? 0)) {
    restored.progressDeadlineSeconds = live.progressDeadlineSeconds;
  }
  const given = withOwnHistoryLimit(withBorrowed(deployment, restored), state);
  return withSpec(given, state.parked ? { paused: undefined } : {});
}

export function withOwnHistoryLimit(deployment: Deployment, { historyLimit }: DeploymentState): Deployment {
  const isOurs = historyLimit && deployment.spec.revisionHistoryLimit === historyLimit.lent;
  return isOurs ? withSpec(deployment, { revisionHistoryLimit: historyLimit.own }) : deployment;
}

export function isLent({ lent }: DeploymentState, strategy: Borrowed['strategy']): boolean {
  return lent.some((values) => sameValue(values.strategy, strategy));
}

/** Only a write that changes a value takes it from its manager, so the manager of a surge that never changed proves nothing. */
export function hasSurgeBeenTakenBack({ own, lent }: DeploymentState, live: Deployment): boolean {
  const path = ['strategy', 'rollingUpdate', 'maxSurge'];
  const hasChanged = [own.revert, ...lent].some((values) => valueAt(values, path) !== valueAt(live.spec, path));
  return hasChanged && writerOf(live, ['spec', ...path]) !== undefined;
}

/** The state for lending `values`. Any live value that is someone else's has become the workload's own. */
export function lending(state: DeploymentState, live: Deployment, values: Borrowed): DeploymentState {
  const { strategy } = live.spec;
  // One bound of a strategy that someone has written whole may happen to equal one that was lent.
  const isTheirs =
    !isLent(state, strategy) &&
    !sameValue(strategy, state.own.finish.strategy) &&
    ['maxSurge', 'maxUnavailable'].every((bound) => writerOf(live, ['spec', 'strategy', 'rollingUpdate', bound]));
  const ownFor = (set: 'finish' | 'revert'): Borrowed => ({
    ...borrowedOf(giveBack(live, state, set)),
    ...(isTheirs && { strategy }),
  });
  const own = { finish: ownFor('finish'), revert: ownFor('revert') };
  const isKnown = state.lent.some((earlier) => sameValue(earlier, values));
  return { ...state, own, lent: isKnown ? state.lent : [...state.lent, values] };
}

/** The command that hands a held Deployment back to its controller, with no Rollward and no Temporal. */
export function releaseCommand(deployment: Pick<Deployment, 'metadata'>, own: Borrowed): string {
  const { minReadySeconds = null, progressDeadlineSeconds = null, strategy } = own;
  return patchCommand(deployment, {
    minReadySeconds,
    progressDeadlineSeconds,
    paused: null,
    strategy: strategy && { rollingUpdate: null, ...strategy },
  });
}

export function patchCommand({ metadata }: Pick<Deployment, 'metadata'>, spec: object): string {
  return `kubectl patch deployment ${metadata.name} -n ${metadata.namespace ?? ''} --type merge -p '${JSON.stringify({ spec })}'`;
}

export function unhold(replicaSet: Controller, state: DeploymentState): Controller {
  if (replicaSet.spec.minReadySeconds !== HELD_MIN_READY_SECONDS) return replicaSet;
  const own = versionOf(replicaSet) === state.wanted ? state.own.finish : state.own.revert;
  return withSpec(replicaSet, { minReadySeconds: own.minReadySeconds });
}

/** The size that the rollout ends with, unless an autoscaler has chosen another since. */
export function finalSize({ spec }: Deployment, { lateShrink }: DeploymentState): number {
  return spec.replicas === lateShrink?.from ? lateShrink.to : spec.replicas;
}
