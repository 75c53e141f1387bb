// The scale-downs that the Deployment controller makes of itself: it keeps no more old pods than the size. Their pods have
// to be drained beforehand, also those that are not ready, since they may be by then.
import type { Source } from '../../kubernetes/source.js';
import { sum } from '../../model/json.js';
import type { Controller, Deployment } from '../../model/kubernetes.js';
import type { Direction } from '../../model/plan.js';
import type { Resize } from '../../planning/scaling/verdict.js';
import { isTheOneLocked, oldestFirst, versionOf } from '../common.js';
import type { DeploymentState } from './hold.js';
import { replicaSetsOf } from './observe.js';

/** How the controller brings old ReplicaSets down to `most` pods: the unavailable go first, and of either sort the oldest's. */
export function oldShrinks(old: Controller[], most: number): Resize[] {
  const resizes = [...old].sort(oldestFirst).map((controller) => ({ controller, replicas: controller.spec.replicas }));
  let surplus = sum(resizes.map(({ replicas }) => replicas)) - most;
  for (const sparesAvailable of [true, false]) {
    for (const resize of resizes) {
      const spared = sparesAvailable ? (resize.controller.status?.availableReplicas ?? 0) : 0;
      const taken = Math.max(0, Math.min(resize.replicas - spared, surplus));
      resize.replicas -= taken;
      surplus -= taken;
    }
  }
  return resizes.filter(({ controller, replicas }) => replicas < controller.spec.replicas);
}

/** Paused, the controller spreads someone else's surge over both sides, and so may give the old one more than the size. */
export async function shrinksOnUnpark(source: Source, state: DeploymentState): Promise<Resize[]> {
  const live = state.parked && state.hold && (await source.get<Deployment>('Deployment', state.name));
  if (!live || !isTheOneLocked(live, state) || !live.spec.paused) return [];
  return oldShrinks(await oldBeside(source, live, versionOf(live)), live.spec.replicas);
}

/** Another template makes the surge of an unfinished rollout old. */
export async function shrinksOnTurn(
  source: Source,
  state: DeploymentState,
  direction: Direction,
  replicas: number,
): Promise<Resize[]> {
  const live = await source.get<Deployment>('Deployment', state.name);
  if (!state.hold || !isTheOneLocked(live, state)) return [];
  const old = await oldBeside(source, live, direction === 'forward' ? state.wanted : state.earlier?.version);
  // A parked Deployment is held again first, and its present version's pods then stop counting as available.
  const unparked = (replicaSet: Controller): Controller =>
    state.parked && versionOf(replicaSet) === versionOf(live)
      ? { ...replicaSet, status: { replicas: 0, ...replicaSet.status, availableReplicas: 0 } }
      : replicaSet;
  return oldShrinks(old.map(unparked), Math.max(replicas, live.spec.replicas));
}

/** Of several ReplicaSets with the template of `version`, the controller takes the oldest. */
async function oldBeside(source: Source, live: Deployment, version: string | undefined): Promise<Controller[]> {
  const replicaSets = await replicaSetsOf(source, live);
  const current = replicaSets.find((replicaSet) => versionOf(replicaSet) === version);
  return replicaSets.filter((replicaSet) => replicaSet !== current);
}
