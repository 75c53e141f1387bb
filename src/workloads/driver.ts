import type { Change } from '../manifests/change.js';
import type { HookSetting } from '../manifests/hook-pod.js';
import type { Revision } from '../manifests/revisions.js';
import type { Finding } from '../model/findings.js';
import type { Controller, KubeObject, Pod, PodTemplate, Workload } from '../model/kubernetes.js';
import type { Bounds, Direction, Sizes } from '../model/plan.js';
import type { Request } from '../model/request.js';
import type { Target } from '../model/target.js';
import type { WorkloadFacts } from '../planning/preflight/request.js';
import type { InPlace } from '../planning/in-place/settings.js';
import type { Observation } from '../planning/scaling/observation.js';
import type { Push } from '../planning/scaling/stand.js';
import type { Resize } from '../planning/scaling/verdict.js';
import type { KubeApi } from '../kubernetes/api.js';
import type { Permissions } from '../kubernetes/cluster-check.js';
import type { Fence } from '../lock/fence.js';
import type { Ending, LockRecord } from '../lock/lease.js';
import type { Source } from '../kubernetes/source.js';
import type { Restamp } from '../lock/stamps.js';

export type TimedRequest = Request & Change;

/** Which objects a request may touch. */
export interface Scope extends Pick<Request, 'namespace' | 'target' | 'newController'> {
  manifestKind?: string;
}

export interface Proposal<State> {
  facts: WorkloadFacts;
  observation: Observation;
  /** The workload before and after. */
  live?: Workload;
  wanted: Workload;
  /** With the labels that its controller adds. */
  podTemplate: PodTemplate;
  hookSetting: HookSetting;
  /** Every workload to lock. */
  targets: Target[];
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

/** All that is particular to a kind of workload. Each method that writes may be repeated, or run twice at once. */
export interface Driver<State = unknown> {
  permissions(scope: Scope): Permissions;

  /** Works out the change without making it. `inherited` is the lock of a rollout that this one takes over from. */
  propose(api: KubeApi, request: TimedRequest, inherited?: LockRecord<State>): Promise<Proposal<State>>;

  /** For the kinds that keep their earlier versions. */
  revisions?(api: KubeApi, namespace: string, name: string): Promise<Revision[]>;

  /** Makes the new version's controller exist. */
  begin(session: Session<State>, request: TimedRequest): Promise<void>;

  /** Throws `Superseded` if the workload is no longer heading for the version of that direction. */
  observe(source: Source, state: State, direction: Direction): Promise<Observation>;

  /** For a kind whose sides are made up, in place of writing their controllers. Gives false if it must look again. */
  resize?(session: Session<State>, resizes: Resize[]): Promise<boolean>;

  /** Anything that must change along with a controller's size. */
  beforeScale?(controller: Controller, bounds: Bounds): Controller;

  /** Sets how far above its size the workload may grow itself. For those whose observation has a `ceiling`. */
  limitSurge?(session: Session<State>, surge: number): Promise<void>;

  /** For a long wait: makes the workload's status truthful, without letting it move. */
  park?(session: Session<State>): Promise<void>;
  unpark?(session: Session<State>): Promise<void>;
  isParked?(state: State): boolean;

  /** It only reads. Who pushed is known only where `source` is the API server. */
  findSlip(source: Source, session: Session<State>, limit: Limit): Promise<Slip | undefined>;

  /** Takes what a webhook has made of a template for the version that was written. */
  restamp(state: State, restamp: Restamp): State;

  /** Gives `undefined` if it has gone. */
  earlierVersion(source: Source, state: State): Promise<EarlierVersion | undefined>;

  /** The digest of the template that the rollout brings in. For the kinds whose revisions do not say how they ended. */
  triedVersion?(state: State): string | undefined;

  /** The kubectl commands that give back what has been borrowed. */
  wayOut?(state: State, namespace: string): string[];

  /** Points the workload at its earlier version. */
  turnBack?(session: Session<State>): Promise<void>;

  /** Every object that an attempt may be about to write. */
  writable(source: Source, state: State): Promise<KubeObject[]>;

  /** Gives back what was borrowed, removes every token, and deletes the controllers that have been replaced. */
  restore(session: Session<State>, ending: Ending): Promise<Finding[]>;
}
