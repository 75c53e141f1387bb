import type { KubeApi } from '../kubernetes/api.js';
import type { View } from '../kubernetes/watch-cache.js';
import type { Ending, LockRecord, Resolution } from '../lock/lease.js';
import type { Finding } from '../model/findings.js';
import type { PodTemplate } from '../model/kubernetes.js';
import type { Direction } from '../model/plan.js';
import type { Request } from '../model/request.js';
import type { Progress } from '../model/result.js';
import type { Halt, RolloutStep, TrafficMove, TrafficOrder } from '../model/steps.js';
import type { Routing } from '../model/traffic.js';
import type { Service } from '../planning/preflight/situation.js';
import type { Observation } from '../planning/scaling/observation.js';
import type { Resize } from '../planning/scaling/verdict.js';
import type { Driver, Proposal, Session, Slip, TimedRequest } from '../workloads/driver.js';

export interface RouterSession extends Session {
  driver: Driver;
  view: View;
  report: (progress: Progress) => void;
}

/** Where the pods are heading. */
export interface Heading {
  direction: Direction;
  halt?: Halt;
  /** The checks are about to judge the new pods. */
  isJudged: boolean;
  /** The sizes that are about to be written. */
  resizes: Resize[];
}

/** Why no pod may be stopped yet, and no step count as reached. */
export interface Hindrance {
  /** Completes "waiting for ...". */
  what: string;
  cause?: Finding;
  /** How long that takes when all is well. It does not count against the deadline. */
  usualMs: number;
  /** Set where only time has to pass. */
  lookAgainMs?: number;
}

/** A way to send traffic to one version of a workload. Each method that writes may be repeated, or run twice at once. */
export interface Router {
  /** The kind of rollout that it makes, for messages. */
  name: string;
  isAskedFor(request: Request): boolean;
  /** Whether a lock holds this router's plan. */
  isPlannedIn(resolution: Resolution): boolean;
  /**
   * The lock without this router's plan. A router that has this is restored by whoever takes its lock over. Without it,
   * only the same request can take over, and goes on from the routes as they are.
   */
  without?(record: LockRecord): LockRecord;

  /** Puts its moves around the input's own steps. Without `replacesPods` there is no old version to route to. */
  steps(request: Request, own: RolloutStep[], replacesPods: boolean): RolloutStep[];
  /** Checks that the versions can be told apart, and returns what the lock has to keep. */
  plan(
    api: KubeApi,
    request: TimedRequest,
    proposal: Proposal<unknown>,
  ): Promise<{ routing: Routing; findings: Finding[] }>;

  /** Just before the new version is brought in. */
  begin?(session: RouterSession): Promise<void>;
  /** At each look at pods that are moving: keeps the traffic in step with them. */
  follow?(session: RouterSession, observation: Observation, heading: Heading): Promise<Hindrance | undefined>;
  /** Returns false if the new version is not wholly ready just now. */
  move(session: RouterSession, order: TrafficOrder, observe: () => Promise<Observation>): Promise<boolean>;
  /** While the rollout waits: puts a route back that someone has changed. */
  keep(session: RouterSession, observation: Observation): Promise<Slip | undefined>;
  /** The first move of a rollback, made before any pod moves. */
  turnBack(session: RouterSession): Promise<void>;
  /** Follows the workload, once that is heading for its earlier version. */
  afterTurnBack?(session: RouterSession): Promise<void>;
  /** Stops every earlier attempt that is about to write a route. */
  fenceOff(session: RouterSession): Promise<void>;
  /** Gives the routes back as their owners wrote them. */
  restore(session: RouterSession, ending: Ending): Promise<Finding[]>;
  /** The kubectl commands that do what `restore` does. */
  wayOut(record: LockRecord, namespace: string): string[];

  /** A Service as its owner wrote it, or nothing if this router has made it. */
  original(service: Service): Service | undefined;
  /** A finding if an abandoned lock keeps the traffic on a version that has no pod left. */
  findStranded?(api: KubeApi, namespace: string, record: LockRecord): Promise<Finding | undefined>;
  /** Restores the routes to these pods that a rollout changed, where its lock has been deleted since. */
  mend(api: KubeApi, namespace: string, templates: PodTemplate[], services: Service[]): Promise<Finding[]>;
}

/** Whether a waiting rollout has made that move. It is unknown for a lock that release 0.1.0 wrote. */
export function hasMoved({ stages, stand }: LockRecord, move: TrafficMove): boolean | undefined {
  if (stand?.stage === undefined) return undefined;
  return stages.slice(0, stand.stage).some((step) => step.kind === 'traffic' && step.move === move);
}
