// A pipeline's state as it is stored: what a run hands on when it continues as new, or when it is superseded.
import type { JsonObject } from '../model/json.js';
import type { Pipeline, SnapshotRef, StageSpec, StageStatus } from '../model/pipeline.js';
import type { Result } from '../model/result.js';
import type { Sender, WorkflowRef } from '../model/workflow-contract.js';
import type { Slot } from './ordering.js';

/** One stage on one cluster. Only `PipelineState` changes it. */
export type Instance = Readonly<InstanceFields>;

interface InstanceFields extends Slot, Pick<StageStatus, 'cluster' | 'outcome' | 'message'> {
  tries: number;
  /** What `retry` has corrected. */
  corrections?: unknown[];
  child?: WorkflowRef;
  undoChild?: WorkflowRef;
  /** The key of its latest try's undo snapshot. */
  key?: string;
  /** The undo snapshot of every try, to delete at the end. */
  memories: readonly SnapshotRef[];
  /** The snapshots of the tries that are in effect. After a failed soak and a corrected retry, there are two. */
  effects: readonly SnapshotRef[];
  /** From the plan, and then from its latest try. A stage that only verifies has no target. */
  namespace?: string;
  target?: string;
  /** From the plan: its workload does not exist yet. */
  creates?: boolean;
  /** Its place in the order in which stages took effect. */
  finishedAt?: number;
  /** What an undo needs to know of a scheduler upgrade. */
  scheduler?: Pick<NonNullable<Result['scheduler']>, 'from' | 'fullStop'>;
  /** How a try left something behind that no undo takes back. */
  stranded?: string;
  /** The tries that gave their workload up between two versions. An abort will try to take them back. */
  halfDone?: SnapshotRef[];
  /** The objects of an `apply` stage that a rollback has put back, and that the stage has to write again. */
  again?: string[];
  /** The instance could not go back along with its configuration. That is not tried twice. */
  stays?: boolean;
  /** Of an inherited stage: as much of its input as an undo needs. */
  pace?: JsonObject;
}

export type Stage = Readonly<StageFields>;

interface StageFields {
  spec: StageSpec;
  slots: Instance[];
  /** The latest wave that may start, as far as soaks go. */
  soaked: number;
  soakUntil?: number;
  opening?: { opensAt: number; closesAt: number };
  waitingFor?: 'approval' | 'delay' | 'window';
  /** The stage comes from a run that this one superseded, and is here only to be undone. */
  inherited?: boolean;
}

export interface StoredPipeline extends Omit<Pipeline, 'stages'> {
  stages: Stage[];
  /** The running children have been told to pause. */
  childrenPaused?: boolean;
  /** Set once the pipeline is going back. */
  undoing?: 'failure' | 'abort';
  /** What has to come before the undo of the first finished stage has been done. */
  undoPrepared?: true;
  /** Who aborted it. */
  undoneBy?: Sender;
  /** The namespaces in which it may have a reservation, by cluster. */
  reserved?: Record<string, string[]>;
  /** A rollback may have put configuration back, and nobody has yet looked at which workloads that affects. */
  unreviewed?: boolean;
  /** The run that takes over, once the running stages have stopped. */
  successor?: WorkflowRef;
}

/** What a superseded run hands to its successor. */
export type Inheritance = Pick<StoredPipeline, 'stages' | 'reserved'>;

/** Joins an inherited stage's name to its run's token. No stage of an input can have it in its name. */
export const INHERITED = '@';

export function startingState({ stages, ...rest }: Pipeline): StoredPipeline {
  const blank = { state: 'pending', changed: false, outcome: null, message: '', tries: 0 } as const;
  return {
    ...rest,
    stages: stages.map((spec) => ({
      // The placements live on in the slots.
      spec: { ...spec, placements: [] },
      slots: spec.placements.map((placement) => ({ ...placement, ...blank, memories: [], effects: [] })),
      soaked: Math.min(...spec.placements.map(({ wave }) => wave)),
    })),
  };
}
