import type { JsonObject } from '../model/json.js';
import { childInput, mergeOver, runToken, type SnapshotRef } from '../model/pipeline.js';
import type { WorkflowRef } from '../model/workflow-contract.js';
import { beyondUndo, isFinished } from './ordering.js';
import type { Instance, Stage, StoredPipeline } from './stored.js';

/** Temporal's SQL stores take 255, and a longer one stops the parent. The rest is for a retry's and an undo's suffix. */
export const LONGEST_CHILD_ID = 240;

export function isTooLongAnId(id: string): boolean {
  return new TextEncoder().encode(id).length > LONGEST_CHILD_ID;
}

export function shareWorkload(a: Instance, b: Instance): boolean {
  return Boolean(a.target) && a.target === b.target && a.cluster === b.cluster && a.namespace === b.namespace;
}

/** What the pipeline is doing. `review-config` looks at the configuration that a stage's rollback has put back. */
export type Phase = 'forward' | 'review-config' | 'undo' | 'hand-over';

/** Answers questions about a pipeline's state, and changes nothing. */
export class PipelineView {
  readonly stored: Readonly<StoredPipeline>;
  input: JsonObject;
  readonly workflow: WorkflowRef;
  readonly #stageOf = new Map<Instance, Stage>();

  constructor(stored: StoredPipeline, input: JsonObject, workflow: WorkflowRef) {
    this.stored = stored;
    this.input = input;
    this.workflow = workflow;
    this.indexStages();
  }

  protected indexStages(): void {
    this.#stageOf.clear();
    for (const stage of this.stored.stages) for (const instance of stage.slots) this.#stageOf.set(instance, stage);
  }

  get phase(): Phase {
    const { undoing, successor, unreviewed } = this.stored;
    return undoing ? 'undo' : successor ? 'hand-over' : unreviewed ? 'review-config' : 'forward';
  }

  /** No stage will be started again: the pipeline is being undone or superseded. */
  get isStopping(): boolean {
    return this.phase === 'undo' || this.phase === 'hand-over';
  }

  /** No child workflow is at work. */
  get isIdle(): boolean {
    return this.instances('running', 'undoing').length === 0;
  }

  get isFinished(): boolean {
    return this.phase === 'forward' && this.stored.stages.every(isFinished);
  }

  /** A stage has failed, and nothing is running that could still end. */
  get isHeld(): boolean {
    return this.phase === 'forward' && this.instances('running').length === 0 && this.instances('failed').length > 0;
  }

  /** Release 0.1.0 began this run. Its history has none of the commands that were added since, so it sends none. */
  get isFromFirstRelease(): boolean {
    return this.stored.onConflict === undefined;
  }

  get token(): string {
    return runToken(this.workflow);
  }

  /** With no state given, all of them. */
  instances(...states: Instance['state'][]): Instance[] {
    return [...this.#stageOf.keys()].filter(({ state }) => states.length === 0 || states.includes(state));
  }

  stageOf(instance: Instance): Stage {
    return this.#stageOf.get(instance) as Stage;
  }

  specOf(instance: Instance): Stage['spec'] {
    return this.stageOf(instance).spec;
  }

  isInherited(instance: Instance): boolean {
    return this.stageOf(instance).inherited ?? false;
  }

  nameOf(instance: Instance): string {
    return `Stage ${this.specOf(instance).name} on ${instance.cluster}`;
  }

  /** The id of its first child. A retry and an undo add a suffix. */
  childId(instance: Instance): string {
    return `${this.workflow.workflowId}/${this.specOf(instance).name}/${instance.cluster}/${this.token}`;
  }

  /** The id of its latest try. */
  tryId(instance: Instance): string {
    return this.childId(instance) + retrySuffix(instance.tries);
  }

  inputOf(instance: Instance, ...moreCorrections: unknown[]): JsonObject {
    const own = instance.pace ?? childInput(this.input, this.specOf(instance), instance.cluster);
    return [...(instance.corrections ?? []), ...moreCorrections].reduce(mergeOver, own) as JsonObject;
  }

  /** Stages that share a workload go back latest first, even if neither needs the other. */
  isLatest(instance: Instance): boolean {
    return this.#otherChanges(instance).every((finishedAt) => finishedAt < (instance.finishedAt ?? 0));
  }

  /** What has changed the configuration since the version that an instance would go back to, latest first. */
  configsFor(instance: Instance): SnapshotRef[] {
    return this.configsOn(instance.cluster, Math.max(0, ...this.#otherChanges(instance)));
  }

  configsOn(place: string, since = 0): SnapshotRef[] {
    const staying = beyondUndo(this.stored.stages);
    return this.stored.stages
      .filter(({ spec }) => spec.type === 'apply' && !staying.has(spec.name))
      .flatMap(({ slots }) => slots.filter(({ cluster, finishedAt = 0 }) => cluster === place && finishedAt > since))
      .sort((a, b) => (a.finishedAt ?? 0) - (b.finishedAt ?? 0))
      .flatMap(({ effects }) => effects)
      .reverse();
  }

  /** When each other stage changed the same workload. */
  #otherChanges(instance: Instance): number[] {
    return this.instances()
      .filter((other) => other !== instance && other.changed && shareWorkload(other, instance))
      .map(({ finishedAt = 0 }) => finishedAt);
  }
}

export function retrySuffix(tries: number): string {
  return tries > 1 ? `-${tries}` : '';
}
