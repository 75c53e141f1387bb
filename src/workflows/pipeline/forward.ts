import { sleep } from '@temporalio/workflow';
import { error, type Finding, isError } from '../../model/findings.js';
import { currentWave, dueStages, nextToStart } from '../../pipeline/ordering.js';
import { fieldsHandedTo } from '../../model/pipeline.js';
import { call, findOpening } from '../shared/calls.js';
import { unless } from '../shared/steering.js';
import { asStop } from '../shared/stops.js';
import { type Board, retrySuffix, type StageRun, type Unit } from './board.js';
import { type Ending, isGood, rejoin, runChild, signalChild, summaryOf } from './children.js';
import { abortChild, beginUndo } from './undo.js';

/** A person has stepped in, and the pipeline must not undo around them. */
const BY_A_PERSON: Ending['outcome'][] = ['aborted', 'superseded', 'terminated', 'timed-out'];
const STRANDING: Ending['outcome'][] = ['failed', 'rollback-failed', 'superseded', 'terminated', 'timed-out'];
/** The child has given its workload up, somewhere between the two versions. */
const HALF_DONE: Ending['outcome'][] = ['failed', 'rollback-failed'];
/** A Job or a hook has run, which no rollback takes back. */
const SIDE_EFFECTS: Finding['code'][] = ['JobFailed', 'HookFailed', 'NotUndone'];

/** Starts each stage when its needs, its approval, its window and its soak allow, and notes how it ends. */
export class Forward {
  readonly #board: Board;
  /** Stages with a timer or a soak under way. A new run starts those again. */
  readonly #waiting = new Set<StageRun>();

  constructor(board: Board) {
    this.#board = board;
    for (const unit of board.units('running')) {
      const { child } = unit;
      if (child) board.spawn(async () => this.#settle(unit, await rejoin(board, child)));
    }
  }

  advance(): void {
    const { state, steering } = this.#board;
    if (this.#board.units('failed').length === 0)
      for (const unit of this.#board.units('done')) if (unit.again) unit.state = 'pending';
    if (this.#reapply()) return;
    const cleared = new Set(dueStages(state.stages).filter((stage) => this.#clear(stage)));
    if (steering.paused) return;
    for (const unit of nextToStart(state.stages, state.concurrency, (stage) => cleared.has(stage))) this.#start(unit);
  }

  /** Configuration that went back is written again in its first order, before anything else starts and at any hour. */
  #reapply(): boolean {
    const board = this.#board;
    const units = board.units('pending', 'running').filter(({ again }) => again);
    const [first] = units.sort((a, b) => (a.finishedAt ?? 0) - (b.finishedAt ?? 0));
    const isFree =
      !board.steering.paused && board.units('failed').length === 0 && units.every(({ state }) => state === 'pending');
    if (first && isFree) this.#start(first);
    return first !== undefined;
  }

  #clear(stage: StageRun): boolean {
    const { approval, window } = stage.spec;
    const [first] = currentWave(stage);
    stage.waitingFor = undefined;
    if (approval && !this.#board.steering.gates.arriveAt(approval, undefined)) stage.waitingFor = 'approval';
    else if (first && first.wave > stage.soaked && stage.spec.soakMs > 0) {
      stage.waitingFor = 'delay';
      this.#beside(stage, () => this.#soak(stage, first.wave));
    } else if (window && !hasBegun(stage) && !isOpen(stage)) {
      stage.waitingFor = 'window';
      this.#beside(stage, async () => {
        stage.opening = await findOpening(window);
        const wait = stage.opening.opensAt - Date.now();
        if (wait > 0) await sleep(wait, { summary: `wait for the window of stage ${stage.spec.name}` });
      });
    }
    return stage.waitingFor === undefined;
  }

  #beside(stage: StageRun, work: () => Promise<void>): void {
    if (this.#waiting.has(stage)) return;
    this.#waiting.add(stage);
    this.#board.spawn(async () => {
      await unless(() => this.#board.state.undoing !== undefined, work);
      this.#waiting.delete(stage);
    });
  }

  /** Every earlier wave is watched, and the first fault ends the soak. */
  async #soak(stage: StageRun, nextWave: number): Promise<void> {
    const board = this.#board;
    const until = (stage.soakUntil ??= Date.now() + stage.spec.soakMs);
    const failed = (): boolean => stage.slots.some(({ state }) => state === 'failed');
    const watch = async (unit: Unit): Promise<void> => {
      const [ref, { target }] = [unit.effects.at(-1) ?? unit.memories.at(-1), unit];
      if (!ref || !target || stage.spec.type === 'apply') return;
      try {
        await unless(failed, () =>
          call(board.journal, 'watchSoak', `watch ${target} on ${unit.cluster}`, { ref, target, until }, unit.cluster),
        );
      } catch (thrown) {
        if (board.state.undoing) return;
        const { findings } = asStop(thrown);
        unit.outcome = 'failed';
        unit.message = summaryOf({ outcome: 'failed', message: 'It failed in the soak.', findings });
        this.#fail(unit, findings, true);
      }
    };
    const timer = (): Promise<void> =>
      sleep(Math.max(1, until - Date.now()), { summary: `soak stage ${stage.spec.name}` });
    await Promise.all([unless(failed, timer), ...stage.slots.filter(({ state }) => state === 'done').map(watch)]);
    stage.soakUntil = undefined;
    if (!failed()) stage.soaked = nextWave;
  }

  #start(unit: Unit): void {
    const board = this.#board;
    const { spec } = board.stageOf(unit);
    unit.tries++;
    const key = `${board.token}${retrySuffix(unit)}-${spec.index}x${board.stageOf(unit).slots.indexOf(unit)}`;
    Object.assign(unit, { state: 'running', outcome: null, message: '', key, child: undefined, undoChild: undefined });
    const isCurrent = !board.isFromFirstRelease;
    const restores = (isCurrent || board.state.onFailure === 'rollback') && spec.type !== 'apply' && !spec.irreversible;
    const input = board.inputOf(unit);
    const verifies = isCurrent || !fieldsHandedTo(spec.type, input).includes('verifyFor');
    const order = {
      type: spec.type,
      workflowId: board.tryId(unit),
      input: verifies ? input : { verifyFor: 0, ...input },
      errand: {
        version: 1,
        key,
        configs: restores ? board.configsFor(unit) : undefined,
        configsAlways: (restores && isCurrent) || undefined,
        only: unit.again,
      } as const,
    };
    board.journal.note(`${board.nameOf(unit)} ${unit.again ? 'applies its configuration again' : 'started'}.`);
    board.spawn(async () => {
      const ending = await runChild(board, unit, order, (child) => {
        unit.child = child;
        if (board.state.undoing || (board.state.successor && !spec.irreversible)) void abortChild(board, unit);
        else if (board.steering.paused) void signalChild(board, child, 'pause', {});
      });
      this.#settle(unit, ending);
    });
  }

  #settle(unit: Unit, ending: Ending): void {
    const board = this.#board;
    const { outcome, namespace, target, scheduler, findings } = ending;
    const { type, irreversible } = board.stageOf(unit).spec;
    const acts = type === 'apply' || unit.target !== undefined;
    Object.assign(unit, { outcome, message: summaryOf(ending), namespace: namespace ?? unit.namespace });
    unit.verifying = undefined;
    unit.target &&= target ?? unit.target;
    const ref = { namespace: unit.namespace ?? 'default', key: unit.key ?? '' };
    unit.memories.push(ref);
    const isHalfDone = acts && !irreversible && !board.isFromFirstRelease && HALF_DONE.includes(outcome);
    if (isHalfDone) unit.halfDone = [...(unit.halfDone ?? []), ref];
    if (outcome === 'succeeded' && acts) unit.effects.push(ref);
    // Configuration that is applied again keeps its place among the versions of a workload.
    if ((isHalfDone || (outcome === 'succeeded' && acts)) && !(unit.again && unit.finishedAt))
      unit.finishedAt = Math.max(...board.units().map(({ finishedAt = 0 }) => finishedAt)) + 1;
    const mayHaveRestored = STRANDING.includes(outcome) || findings.some(({ code }) => code === 'Restored');
    if (mayHaveRestored && !board.isFromFirstRelease) board.state.unreviewed = true;
    unit.changed = unit.effects.length > 0;
    const migrated = irreversible && !isGood(ending) && findings.some(({ code }) => SIDE_EFFECTS.includes(code));
    if (migrated || (acts && STRANDING.includes(outcome))) unit.stranded = `${outcome ?? ''}: ${unit.message}`;
    if (!isGood(ending))
      board.report(
        unit,
        findings.filter(({ code }) => code === 'Restored' || code === 'NotUndone'),
      );
    if (scheduler) unit.scheduler = { from: scheduler.from, fullStop: scheduler.fullStop };

    if (isGood(ending)) {
      unit.state = 'done';
      if (unit.again && unit.changed) unit.outcome = 'succeeded';
      unit.again = undefined;
      board.journal.note(`${board.nameOf(unit)}: ${outcome ?? ''}.`);
      board.report(
        unit,
        ending.findings.filter(({ severity }) => severity === 'warning'),
      );
    } else if ((board.state.undoing ?? board.state.successor) && outcome === 'aborted') unit.state = 'failed';
    else this.#fail(unit, ending.findings.filter(isError), !BY_A_PERSON.includes(outcome));
  }

  #fail(unit: Unit, causes: Finding[], mayUndo: boolean): void {
    const board = this.#board;
    const { state, journal } = board;
    unit.state = 'failed';
    const undoes = state.undoing !== undefined || (mayUndo && state.onFailure === 'rollback' && !state.successor);
    const message = `${board.nameOf(unit)} ended as ${unit.outcome ?? ''}.`;
    journal.note(message);
    journal.find(
      error(
        'StageFailed',
        message,
        undoes ? '' : 'Go on with rollward pipeline retry or skip, or go back with rollward abort.',
      ),
    );
    board.report(unit, causes);
    if (undoes) beginUndo(board, 'failure');
    board.changes++;
  }
}

function hasBegun({ slots }: StageRun): boolean {
  return slots.some(({ state }) => state !== 'pending');
}

function isOpen({ opening }: StageRun): boolean {
  return opening !== undefined && opening.opensAt <= Date.now() && Date.now() < opening.closesAt;
}
