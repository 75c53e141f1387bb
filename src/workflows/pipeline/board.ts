import { workflowInfo } from '@temporalio/workflow';
import type { Finding } from '../../model/findings.js';
import type { JsonObject } from '../../model/json.js';
import { beyondUndo, type Slot } from '../../pipeline/ordering.js';
import {
  childInput,
  type SnapshotRef,
  mergeOver,
  type Pipeline,
  type StageSpec,
  type StageStatus,
} from '../../model/pipeline.js';
import type { Result } from '../../model/result.js';
import type { Sender, WorkflowRef } from '../../model/workflow-contract.js';
import type { Journal } from '../shared/journal.js';
import type { Steering } from '../shared/steering.js';

/** One stage on one cluster. */
export interface Unit extends Slot, Pick<StageStatus, 'cluster' | 'outcome' | 'message'> {
  tries: number;
  /** What `retry` has corrected. */
  corrections?: unknown[];
  child?: WorkflowRef;
  undoChild?: WorkflowRef;
  /** Of its latest try. */
  key?: string;
  /** The memory of each try, to forget at the end. */
  memories: SnapshotRef[];
  /** Those of the tries that are in effect. After a failed soak and a corrected retry, there are two. */
  effects: SnapshotRef[];
  /** From the plan, and then from its latest try. A stage that only verifies has no target. */
  namespace?: string;
  target?: string;
  /** Its place in the order in which stages took effect. */
  finishedAt?: number;
  /** What an undo needs to know of a scheduler upgrade. */
  scheduler?: Pick<NonNullable<Result['scheduler']>, 'from' | 'fullStop'>;
  /** How a try left something behind that no undo takes back. */
  stranded?: string;
  /** The tries that did so, and that an abort will try to take back. */
  halfDone?: SnapshotRef[];
  /** The objects of an `apply` stage that a rollback has put back, and that it has to write again. */
  again?: string[];
  /** It could not go back along with its configuration, which is not tried twice. */
  stays?: boolean;
  /** Of an inherited stage: as much of its input as an undo needs. */
  pace?: JsonObject;
}

export interface StageRun {
  spec: StageSpec;
  slots: Unit[];
  /** The latest wave that may start, as far as soaks go. */
  soaked: number;
  soakUntil?: number;
  opening?: { opensAt: number; closesAt: number };
  waitingFor?: 'approval' | 'delay' | 'window';
  /** It comes from a run that this one superseded, and is here only to be undone. */
  inherited?: boolean;
}

/** A stored format: a pipeline's state, which it hands on when it continues as new. */
export interface BoardState extends Omit<Pipeline, 'stages'> {
  stages: StageRun[];
  /** The running children have been told to pause. */
  childrenPaused?: boolean;
  /** Set once it is going back. */
  undoing?: 'failure' | 'abort';
  /** Who aborted it. */
  undoneBy?: Sender;
  /** The namespaces in which it may have a reservation, by cluster. */
  reserved?: Record<string, string[]>;
  /** A rollback may have put configuration back, and what follows from that has not been looked at. */
  unreviewed?: boolean;
  /** The run that takes over, once the running stages have stopped. */
  successor?: WorkflowRef;
}

/** Joins an inherited stage's name to its run's token. No stage of an input can have it in its name. */
export const INHERITED = '@';

/** Temporal's SQL stores take 255, and a longer one stops the parent. The rest is for a retry's and an undo's suffix. */
export const LONGEST_CHILD_ID = 240;

export function isTooLongAnId(id: string): boolean {
  return new TextEncoder().encode(id).length > LONGEST_CHILD_ID;
}

export function shareWorkload(a: Unit, b: Unit): boolean {
  return Boolean(a.target) && a.target === b.target && a.cluster === b.cluster && a.namespace === b.namespace;
}

export function retrySuffix({ tries }: Unit): string {
  return tries > 1 ? `-${tries}` : '';
}

export function newBoard({ stages, ...rest }: Pipeline): BoardState {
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

/** A pipeline's state, and what its parts ask of it. */
export class Board {
  readonly state: BoardState;
  readonly input: JsonObject;
  readonly journal: Journal;
  readonly steering: Steering;
  /** Rises whenever work beside the main loop has changed something. */
  changes = 0;
  /** Work that could not be taken up again by a new run. */
  unsettled = 0;
  readonly #stageOf = new Map<Unit, StageRun>();

  constructor(state: BoardState, input: JsonObject, journal: Journal, steering: Steering) {
    this.state = state;
    this.input = input;
    this.journal = journal;
    this.steering = steering;
    this.setStages(state.stages);
    const isShown = (unit: Unit): boolean =>
      !this.isInherited(unit) || state.undoing !== undefined || unit.undoChild !== undefined;
    journal.stages = () =>
      this.units()
        .filter(isShown)
        .map((unit) => this.#statusOf(unit));
  }

  setStages(stages: StageRun[]): void {
    this.state.stages = stages;
    this.#stageOf.clear();
    for (const stage of stages) for (const unit of stage.slots) this.#stageOf.set(unit, stage);
  }

  /** Release 0.1.0 began this run. Its history has none of the commands that were added since, so it sends none. */
  get isFromFirstRelease(): boolean {
    return this.state.onConflict === undefined;
  }

  get ref(): WorkflowRef {
    const { workflowId, firstExecutionRunId: firstRunId } = workflowInfo();
    return { workflowId, firstRunId };
  }

  isInherited(unit: Unit): boolean {
    return this.stageOf(unit).inherited ?? false;
  }

  units(...states: Unit['state'][]): Unit[] {
    return [...this.#stageOf.keys()].filter(({ state }) => states.length === 0 || states.includes(state));
  }

  /** How many clusters the soaks that are under way may be watching. */
  soaking(): number {
    return this.state.stages.flatMap(({ soakUntil, slots }) => (soakUntil ? slots : [])).length;
  }

  /** A retry and an undo add to this. */
  childId(unit: Unit): string {
    return `${workflowInfo().workflowId}/${this.stageOf(unit).spec.name}/${unit.cluster}/${this.token}`;
  }

  /** Of its latest try. */
  tryId(unit: Unit): string {
    return this.childId(unit) + retrySuffix(unit);
  }

  stageOf(unit: Unit): StageRun {
    return this.#stageOf.get(unit) as StageRun;
  }

  nameOf(unit: Unit): string {
    return `Stage ${this.stageOf(unit).spec.name} on ${unit.cluster}`;
  }

  inputOf(unit: Unit, ...more: unknown[]): JsonObject {
    const own = unit.pace ?? childInput(this.input, this.stageOf(unit).spec, unit.cluster);
    return [...(unit.corrections ?? []), ...more].reduce(mergeOver, own) as JsonObject;
  }

  /** Tells this pipeline's children and memories from those of an earlier one under the same id. */
  get token(): string {
    return workflowInfo().firstExecutionRunId.slice(-12);
  }

  /** The other stages that have changed the same workload. */
  rivalsOf(unit: Unit): Unit[] {
    return this.units().filter((other) => other !== unit && other.changed && shareWorkload(other, unit));
  }

  /** Stages that share a workload go back latest first, even if neither needs the other. */
  isLatest(unit: Unit): boolean {
    return this.rivalsOf(unit).every(({ finishedAt = 0 }) => finishedAt < (unit.finishedAt ?? 0));
  }

  /** What has changed the configuration since the version that a unit would go back to, latest first. */
  configsFor(unit: Unit): SnapshotRef[] {
    return this.configsOn(unit.cluster, Math.max(0, ...this.rivalsOf(unit).map(({ finishedAt = 0 }) => finishedAt)));
  }

  configsOn(place: string, since = 0): SnapshotRef[] {
    const staying = beyondUndo(this.state.stages);
    return this.state.stages
      .filter(({ spec }) => spec.type === 'apply' && !staying.has(spec.name))
      .flatMap(({ slots }) => slots.filter(({ cluster, finishedAt = 0 }) => cluster === place && finishedAt > since))
      .sort((a, b) => (a.finishedAt ?? 0) - (b.finishedAt ?? 0))
      .flatMap(({ effects }) => effects)
      .reverse();
  }

  report(unit: Unit, findings: Finding[]): void {
    this.journal.find(
      ...findings.map((finding) => ({ ...finding, message: `${this.nameOf(unit)}: ${finding.message}` })),
    );
  }

  /** Runs beside the main loop, and wakes it. A fault in it is a fault in this code, and suspends the run. */
  spawn(work: () => Promise<void>): void {
    void work().then(() => this.changes++);
  }

  async settling<T>(work: () => Promise<T>): Promise<T> {
    this.unsettled++;
    try {
      return await work();
    } finally {
      this.unsettled--;
      this.changes++;
    }
  }

  #statusOf(unit: Unit): StageStatus {
    const { spec, waitingFor, opening } = this.stageOf(unit);
    const { cluster, wave, outcome, message, state, child, undoChild } = unit;
    const ended = this.journal.committed !== undefined;
    const waits: Partial<Record<Unit['state'], StageStatus['waitingFor']>> = {
      running: 'pods',
      undoing: 'pods',
      ...(!ended && { pending: waitingFor ?? 'stage', failed: 'resume' }),
    };
    return {
      name: spec.name,
      cluster,
      type: spec.type,
      needs: this.isInherited(unit) ? [] : spec.needs.filter((need) => !need.includes(INHERITED)),
      wave,
      id: child?.workflowId ?? null,
      outcome,
      waitingFor: waits[state] ?? null,
      message,
      gate: waits[state] === 'approval' || this.state.dryRun ? spec.approval : undefined,
      undoId: undoChild?.workflowId,
      opensAt: opening && state === 'pending' ? new Date(opening.opensAt).toISOString() : undefined,
    };
  }
}
