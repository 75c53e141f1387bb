import type { Finding } from '../model/findings.js';
import type { JsonObject } from '../model/json.js';
import type { StageSpec } from '../model/pipeline.js';
import type { Sender, WorkflowRef } from '../model/workflow-contract.js';
import { type ChildResult, isGood, summaryOf } from './child-result.js';
import { INHERITED, type Inheritance, type Instance, type Stage, startingState } from './stored.js';
import { PipelineView, retrySuffix, shareWorkload } from './view.js';

/** The child may have left a change behind. */
const STRANDING: readonly ChildResult['outcome'][] = [
  'failed',
  'rollback-failed',
  'superseded',
  'terminated',
  'timed-out',
];
/** The child has given its workload up, somewhere between the two versions. */
const HALF_DONE: readonly ChildResult['outcome'][] = ['failed', 'rollback-failed'];
/** A Job or a hook has run, which no rollback takes back. */
const SIDE_EFFECTS: readonly Finding['code'][] = ['JobFailed', 'HookFailed', 'NotUndone'];

/** The state's types are read-only, so that this file alone changes it. */
function set<T extends object>(target: T, changes: Partial<T>): void {
  Object.assign(target, changes);
}

/** Lets the undo treat each try that stopped between two versions as one that is in effect. */
function takeBackHalfDone(instance: Instance): void {
  if (!instance.halfDone) return;
  const keys = [...instance.effects, ...instance.halfDone].map(({ key }) => key);
  const effects = instance.memories.filter(({ key }) => keys.includes(key));
  set(instance, { effects, changed: true, stranded: undefined });
}

/** The one owner of a pipeline's state. Each method is something that can happen to it. */
export class PipelineState extends PipelineView {
  planned(instance: Instance, plan: Pick<Instance, 'message' | 'namespace' | 'target' | 'creates'>): void {
    set(instance, plan);
    const { spec, slots } = this.stageOf(instance);
    const { needs, needsIfExists } = spec;
    if (!needsIfExists) return;
    const firm = needs.filter((need) => !needsIfExists.includes(need));
    set(spec, { needs: slots.every(({ creates }) => creates) ? firm : [...firm, ...needsIfExists] });
  }

  /** For a run whose stages come from its plan. None of them has started. */
  replanned(stages: StageSpec[], input: JsonObject): void {
    this.input = input;
    set(this.stored, { stages: startingState({ ...this.stored, stages }).stages });
    this.indexStages();
  }

  /** Notes the namespaces of a cluster before they are locked, so that a lock is released even if its call fails. */
  reserving(cluster: string, namespaces: string[]): void {
    set(this.stored, { reserved: { ...this.stored.reserved, [cluster]: namespaces } });
  }

  unreserved(): void {
    set(this.stored, { reserved: undefined });
  }

  /** Notes how far a stage's approval, window or soak has come. */
  waits(stage: Stage, changes: Partial<Pick<Stage, 'waitingFor' | 'opening' | 'soakUntil' | 'soaked'>>): void {
    set(stage, changes);
  }

  pausedChildren(childrenPaused: boolean): void {
    set(this.stored, { childrenPaused });
  }

  /** Returns the key of the new try's snapshot. */
  starting(instance: Instance): string {
    const tries = instance.tries + 1;
    const { spec, slots } = this.stageOf(instance);
    const key = `${this.token}${retrySuffix(tries)}-${spec.index}x${slots.indexOf(instance)}`;
    set(instance, { state: 'running', outcome: null, message: '', tries, key, child: undefined, undoChild: undefined });
    return key;
  }

  started(instance: Instance, child: WorkflowRef, isUndo = false): void {
    set(instance, isUndo ? { undoChild: child } : { child });
  }

  verifying(instance: Instance): void {
    set(instance, { verifying: true });
  }

  /** Notes what a try has left in the cluster, and whether the instance is done or has failed. */
  ended(instance: Instance, result: ChildResult): void {
    const { outcome, scheduler, findings } = result;
    const { type, irreversible } = this.specOf(instance);
    const acts = type === 'apply' || instance.target !== undefined;
    const namespace = result.namespace ?? instance.namespace;
    const ref = { namespace: namespace ?? 'default', key: instance.key ?? '' };
    const tookEffect = acts && outcome === 'succeeded';
    const isHalfDone =
      acts && !irreversible && type !== 'release' && !this.isFromFirstRelease && HALF_DONE.includes(outcome);
    const effects = tookEffect ? [...instance.effects, ref] : instance.effects;
    set(instance, {
      state: isGood(result) ? 'done' : 'failed',
      outcome,
      message: summaryOf(result),
      namespace,
      target: instance.target && (result.target ?? instance.target),
      verifying: undefined,
      memories: [...instance.memories, ref],
      effects,
      changed: effects.length > 0,
    });
    if (isHalfDone) set(instance, { halfDone: [...(instance.halfDone ?? []), ref] });
    if (scheduler) set(instance, { scheduler: { from: scheduler.from, fullStop: scheduler.fullStop } });
    // Configuration that is applied again keeps its place among the versions of a workload.
    if ((isHalfDone || tookEffect) && !(instance.again && instance.finishedAt))
      set(instance, { finishedAt: Math.max(...this.instances().map(({ finishedAt = 0 }) => finishedAt)) + 1 });

    const mayHaveRestored = STRANDING.includes(outcome) || findings.some(({ code }) => code === 'Restored');
    if (mayHaveRestored && !this.isFromFirstRelease) set(this.stored, { unreviewed: true });
    const migrated = irreversible && !isGood(result) && findings.some(({ code }) => SIDE_EFFECTS.includes(code));
    if (migrated || (acts && STRANDING.includes(outcome)))
      set(instance, { stranded: `${outcome ?? ''}: ${instance.message}` });
    // A workload's first version has nothing to roll back to when the undo aborts it, so the undo has to delete it.
    if (isHalfDone && outcome === 'failed' && this.phase === 'undo') takeBackHalfDone(instance);
    if (isGood(result))
      set(instance, { again: undefined, ...(instance.again && instance.changed && { outcome: 'succeeded' }) });
  }

  failedSoak(instance: Instance, findings: Finding[]): void {
    const message = summaryOf({ outcome: 'failed', message: 'It failed in the soak.', findings });
    set(instance, { state: 'failed', outcome: 'failed', message });
  }

  /** Answers `retry` or `skip`. Later waves would fail in the same way, so they get a correction too. */
  decided(stage: Stage, verb: 'retry' | 'skip', correction: JsonObject | undefined): void {
    for (const instance of stage.slots) {
      if (correction && ['failed', 'pending'].includes(instance.state))
        set(instance, { corrections: [...(instance.corrections ?? []), correction] });
      if (instance.state === 'failed')
        set(
          instance,
          verb === 'retry' ? { state: 'pending', outcome: null } : { state: 'skipped', outcome: 'skipped' },
        );
    }
  }

  /** A rollback has put back objects that an `apply` stage wrote. */
  restored(instance: Instance, objects: string[]): void {
    set(instance, { again: [...new Set([...(instance.again ?? []), ...objects])] });
  }

  reviewed(): void {
    set(this.stored, { unreviewed: false });
  }

  /** Once no failure waits for a person, the stages whose objects were put back are due again. */
  requeueRestored(): void {
    if (this.instances('failed').length > 0) return;
    for (const instance of this.instances('done')) if (instance.again) set(instance, { state: 'pending' });
  }

  /** `undoneBy` is whoever aborted the pipeline. Without it, a failure is the cause. */
  beganUndo(undoneBy?: Sender): void {
    set(this.stored, { undoing: undoneBy ? 'abort' : 'failure', undoneBy });
    const isDue = (instance: Instance): boolean =>
      this.isInherited(instance) || (this.stored.allOrNothing === true && instance.outcome === 'failed');
    // What had stopped a stage's own rollback may have been cured by now.
    for (const instance of this.instances())
      if (instance.state !== 'undoing' && (undoneBy ?? isDue(instance))) takeBackHalfDone(instance);
    this.leaveStranded();
  }

  preparedUndo(): void {
    set(this.stored, { undoPrepared: true });
  }

  /** Marks what cannot be undone, so that the stages which it needs stay too. */
  leaveStranded(): void {
    for (const instance of this.instances('pending', 'failed', 'skipped', 'undone'))
      if (instance.stranded && !instance.changed) set(instance, { state: 'left' });
  }

  undoing(instance: Instance): void {
    set(instance, { state: 'undoing', undoChild: undefined });
  }

  /** One undo takes back one try. An instance with an earlier try in effect is `done` again. */
  undoEnded(instance: Instance, result: ChildResult): void {
    const undone = isGood(result);
    const effects = undone ? instance.effects.slice(0, -1) : instance.effects;
    set(instance, {
      state: undone ? 'undone' : 'left',
      outcome: undone ? 'undone' : 'undo-failed',
      message: summaryOf(result),
      verifying: undefined,
      effects,
      changed: effects.length > 0,
    });
    if (undone && instance.changed) set(instance, { state: 'done', undoChild: undefined });
    if (this.stored.undoing) return;

    // The pipeline only holds. What went back runs again, and so does any stage that found its version in place.
    if (!undone) return set(instance, { state: 'done', outcome: 'succeeded', stays: true });
    const reliant = this.instances('done').filter((other) => !other.changed && shareWorkload(other, instance));
    for (const each of [instance, ...reliant])
      set(each, { state: !this.isInherited(each) ? 'pending' : each.changed ? 'done' : 'skipped' });
  }

  /** Without a successor, the hand-over is called off. */
  handingOverTo(successor: WorkflowRef | undefined): void {
    set(this.stored, { successor });
  }

  /** Every stage of this run comes after the inherited ones, and so is undone before them. */
  inherited({ stages, reserved = {} }: Inheritance): void {
    const last = stages.at(-1)?.spec.name;
    for (const { spec, inherited } of this.stored.stages)
      if (last && !inherited && spec.needs.every((need) => need.includes(INHERITED))) spec.needs.push(last);
    // They come in a signal, which anyone can send, and must not pass for stages that were approved.
    set(this.stored, { stages: [...stages.map((stage) => ({ ...stage, inherited: true })), ...this.stored.stages] });
    this.indexStages();
    for (const [cluster, namespaces] of Object.entries(reserved))
      this.reserving(cluster, [...new Set([...(this.stored.reserved?.[cluster] ?? []), ...namespaces])]);
  }
}
