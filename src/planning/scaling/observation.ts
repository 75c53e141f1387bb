import type { Finding } from '../../model/findings.js';
import { sum } from '../../model/json.js';
import type { Controller, KubeObject, Pod } from '../../model/kubernetes.js';
import type { Counts, SideCount, Size, Sizes } from '../../model/plan.js';
import type { OldController } from './next-move.js';
import { AS_REPORTED, countSide, type ReadinessRule } from './readiness.js';

export interface Side {
  controller: Controller;
  pods: Pod[];
}

/** A workload at one moment, in the same shape for every kind. */
export interface Observation {
  size: Size;
  /** Absent until the workload's own controller has created it. */
  new?: Side;
  /** In the order in which they should shrink. */
  old: (Side & { keep: number; isEarlier?: boolean })[];
  minReadySeconds: number;
  /** The workload's own controller sizes the new side, and Rollward scales only the old. */
  growsItself: boolean;
  /** The total up to which it grows itself, where that has to be steered for a halt. */
  ceiling?: number;
  /** Set on the way to a halt, which `size` then describes. */
  ownSize?: Size;
  /** A new pod can start only when the old one in its place has gone, or in a surge has been set aside. */
  inPlace?: boolean;
  /** A pod that has become new is not made old again to keep a step, because of what it may have written to its volume. */
  staysNew?: boolean;
  /** What the result should say, if the rollout ends like this. */
  remarks?: Finding[];
  /** Why nothing may be scaled now. */
  blocked?: Finding;
  /** Changed copies of controllers. Until they are written, the workload's own controller does nothing. */
  repairs?: Controller[];
}

export interface Names {
  old: string;
  new: string;
}

export function sizesOf(observation: Pick<Observation, 'old' | 'new'>): Sizes {
  return {
    old: sum(observation.old.map(({ controller }) => controller.spec.replicas)),
    new: observation.new?.controller.spec.replicas ?? 0,
  };
}

export function allSides({ old, new: fresh }: Pick<Observation, 'old' | 'new'>): Side[] {
  return fresh ? [...old, fresh] : old;
}

export function namesOf(observation: Observation): Names {
  const old = observation.old.filter(({ controller }) => controller.spec.replicas > 0);
  return {
    old: old.map(({ controller }) => controller.metadata.name).join(' and '),
    new: observation.new?.controller.metadata.name ?? '',
  };
}

export function countOld({ old }: Observation, now: number): OldController[] {
  return old.map(({ controller, pods, keep }) => ({
    keep,
    ...countSide(controller.spec.replicas, pods, AS_REPORTED, now),
  }));
}

export function countsOf(observation: Observation, rule: ReadinessRule, now: number): Counts {
  const old = countOld(observation, now);
  const total = (field: keyof SideCount): number => sum(old.map((side) => side[field]));
  return {
    old: { spec: total('spec'), ready: total('ready'), pods: total('pods') },
    new: countSide(sizesOf(observation).new, observation.new?.pods ?? [], rule, now),
  };
}

/** Whether the object's controller has seen its latest spec. */
export function hasSeen({ metadata, status }: KubeObject & { status?: { observedGeneration?: number } }): boolean {
  return (status?.observedGeneration ?? 0) >= (metadata.generation ?? 0);
}

/** Whether a controller has acted on its latest size, so that its status and its pods can be trusted. */
export function hasCaughtUp(controller: Controller): boolean {
  return hasSeen(controller) && (controller.status?.replicas ?? 0) <= controller.spec.replicas;
}
