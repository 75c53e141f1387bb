import { annotate, type Controller, type Deployment } from '../../model/kubernetes.js';
import type { Bounds } from '../../model/plan.js';

export const DESIRED_REPLICAS = 'deployment.kubernetes.io/desired-replicas';
export const MAX_REPLICAS = 'deployment.kubernetes.io/max-replicas';

export function noteSize(replicaSet: Controller, replicas: number): Controller {
  return annotate(replicaSet, { [DESIRED_REPLICAS]: String(replicas) });
}

/** When an autoscaler resizes the Deployment, the controller shares out pods in proportion to this annotation. */
export function noteCeiling(replicaSet: Controller, bounds: Bounds): Controller {
  const current = replicaSet.metadata.annotations?.[DESIRED_REPLICAS] === String(bounds.replicas);
  return current ? annotate(replicaSet, { [MAX_REPLICAS]: String(bounds.maxTotal) }) : replicaSet;
}

/** While an active ReplicaSet notes another size than its Deployment's, the controller scales and does nothing else. */
export function notesOtherSize({ metadata, spec }: Controller, replicas: number): boolean {
  const desired = metadata.annotations?.[DESIRED_REPLICAS];
  return spec.replicas > 0 && desired !== undefined && desired !== String(replicas);
}

/**
 * The ReplicaSets on which the controller will never note the size, with it noted. It passes over a lone one that has
 * that size already (kubernetes/kubernetes#138036), and over several under Recreate.
 */
export function sizeRepairs({ spec }: Deployment, replicaSets: Controller[]): Controller[] {
  const active = replicaSets.filter((replicaSet) => replicaSet.spec.replicas > 0);
  const isStuck = active.length > 1 ? spec.strategy?.type === 'Recreate' : active[0]?.spec.replicas === spec.replicas;
  return active
    .filter((replicaSet) => isStuck && notesOtherSize(replicaSet, spec.replicas))
    .map((replicaSet) => noteSize(replicaSet, spec.replicas));
}
