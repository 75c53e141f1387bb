import type { KubeApi } from '../kubernetes/api.js';
import type { Permissions } from '../kubernetes/cluster-check.js';
import type { Source } from '../kubernetes/source.js';
import type { Fence } from '../lock/fence.js';
import type { Ending, LockRecord } from '../lock/lease.js';
import type { Restamp } from '../lock/stamps.js';
import type { Change } from '../manifests/change.js';
import type { HookSetting } from '../manifests/hook-pod.js';
import type { Revision } from '../manifests/revisions.js';
import type { Finding } from '../model/findings.js';
import type { Controller, KubeObject, Pod, PodTemplate } from '../model/kubernetes.js';
import type { Bounds, Direction, Sizes } from '../model/plan.js';
import type { Request } from '../model/request.js';
import type { InPlace } from '../planning/facts.js';
import type { Proposed } from '../planning/preflight/judge.js';
import type { Observation } from '../planning/scaling/observation.js';
import type { Push } from '../planning/scaling/stand.js';
import type { Resize } from '../planning/scaling/verdict.js';

export type TimedRequest = Request & Change;

/** Which objects a request may touch. */
export interface Scope extends Pick<Request, 'namespace' | 'target' | 'newController'> {
  manifestKind?: string;
}

export interface Proposal<State> extends Proposed {
  hookSetting: HookSetting;
  /** The request is already met, and every pod is ready. */
  unchanged: boolean;
  canRollBack: boolean;
  findings: Finding[];
  /** What to save in the lock, once the bounds are known. `ceiling` is the total to begin with, before a halt. */
  state(bounds: Bounds, ceiling?: number): State;
}

/** A rollout that holds its lock. */
export interface Session<State = unknown> {
  fence: Fence<State>;
  record: LockRecord<State>;
  /** Waits for a controller of the cluster to react. Gives false if it has not after a few seconds. */
  briefly(condition: (source: Source) => Promise<boolean>): Promise<boolean>;
  /** Writes a controller's size, having drained the pods that it loses. Gives nothing if it has changed since it was read. */
  scale(controller: Controller, replicas: number): Promise<Controller | undefined>;
}

/** Where a workload's pods have to stay. */
export interface Limit {
  observation: Observation;
  sizes: Sizes;
  /** The workload's own, at its present size. */
  bounds: Bounds;
  /** The rollout is waiting. On its way to a halt, only what would take it past that counts. */
  still: boolean;
}

/** A way in which a workload is not as its limit wants it. */
export interface Slip {
  /** Absent where what is left to do follows from Rollward's own moves, or from a mere change of size. */
  push?: Push;
  /** Makes the next move. Absent while there is only waiting to do. */
  mend?: () => Promise<unknown>;
  /** The scale-downs with which the workload's own controller will answer that move. */
  shrinks?: Resize[];
}

/** The version that a rollback would return to, as things stand. */
export interface EarlierVersion {
  /** With what the workload's controller adds to a pod. */
  template: PodTemplate;
  /** The size after a rollback. */
  replicas: number;
  pods: Pod[];
  /** The pods of every other version. */
  otherPods: Pod[];
  inPlace?: Pick<InPlace, 'perNode' | 'ownClaims'>;
}

/** Rollward scales each version's controller itself, and nothing else does. */
interface ByScaling {
  style: 'scaling';
}

/** The workload's own controller grows the new version. Rollward holds it back, and shrinks the old version. */
export interface ByHolding<State> {
  style: 'holding';
  /** Adds whatever must change along with a controller's size. */
  beforeScale(controller: Controller, bounds: Bounds): Controller;
  /** Sets how far above its size the workload may grow itself. */
  limitSurge(session: Session<State>, surge: number): Promise<void>;
  /** For a long wait: makes the workload's status truthful, without letting it move. */
  park(session: Session<State>): Promise<void>;
  isParked(state: State): boolean;
  /** Takes up the pacing again after a wait. */
  unpark(session: Session<State>): Promise<void>;
  /** Gives the workload its size ahead of the end. Its controller then stops the surplus. */
  shrink(session: Session<State>, replicas: number): Promise<void>;
  /** The scale-downs with which the workload's controller will answer `unpark`. */
  shrinksOnUnpark(source: Source, state: State): Promise<Resize[]>;
  /** The scale-downs with which the workload's controller will answer that direction's template, at this size. */
  shrinksOnTurn(source: Source, state: State, direction: Direction, replicas: number): Promise<Resize[]>;
  /** Keeps the workload from acting on a change to a controller's template. That may take a pause, which `work` is told. */
  whileTemplateDiffers<T>(
    session: Session<State>,
    controller: Controller,
    work: (isPaused: boolean) => Promise<T>,
  ): Promise<T>;
  /** Points the workload at its earlier version. */
  turnBack(session: Session<State>): Promise<void>;
}

/** The workload has no controller for each version. Rollward deletes an old pod, or sets it aside, and a new one takes its place. */
interface ByReplacing<State> extends Pick<ByHolding<State>, 'unpark' | 'turnBack'> {
  style: 'replacing';
  /** Returns false if the pods have changed since they were observed. */
  resize(session: Session<State>, resizes: Resize[], bounds: Bounds): Promise<boolean>;
}

/** How a kind's pods move from one version to the next. The engine asks for this, and never for the kind. */
export type Pacing<State = unknown> = ByScaling | ByHolding<State> | ByReplacing<State>;

/** The earlier versions that a kind keeps. */
export interface History<State> {
  revisions(api: KubeApi, namespace: string, name: string): Promise<Revision[]>;
  /** The digest of the template that the rollout brings in, unless the kind's revisions say themselves how they ended. */
  triedVersion(state: State): string | undefined;
}

/** All that is particular to a kind of workload. Each method that writes may be repeated, or run twice at once. */
export interface Driver<State = unknown> {
  pacing: Pacing<State>;
  history: History<State> | null;

  permissions(scope: Scope): Permissions;

  /** Works out the change without making it. `inherited` is the lock of a rollout that this one takes over from. */
  propose(api: KubeApi, request: TimedRequest, inherited?: LockRecord<State>): Promise<Proposal<State>>;

  /** Makes the new version's controller exist. */
  begin(session: Session<State>, request: TimedRequest): Promise<void>;

  /** Throws `Superseded` if the workload is no longer heading for the version of that direction. */
  observe(source: Source, state: State, direction: Direction): Promise<Observation>;

  /** Finds how the workload has been pushed past its limit. Who pushed is known only where `source` is the API server. */
  findSlip(source: Source, session: Session<State>, limit: Limit): Promise<Slip | undefined>;

  /** Takes what a webhook has made of a template for the version that was written. */
  restamp(state: State, restamp: Restamp): State;

  /** Returns `undefined` if the earlier version has been deleted. */
  earlierVersion(source: Source, state: State): Promise<EarlierVersion | undefined>;

  /** The kubectl commands that give back what has been borrowed. */
  wayOut(state: State, namespace: string): string[];

  /** Every object that an attempt may be about to write. */
  writable(source: Source, state: State): Promise<KubeObject[]>;

  /** Gives back what was borrowed, removes every token, and deletes the controllers that have been replaced. */
  restore(session: Session<State>, ending: Ending): Promise<Finding[]>;
}
