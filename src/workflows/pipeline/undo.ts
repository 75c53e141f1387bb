import { error, type Finding, isError } from '../../model/findings.js';
import type { JsonObject } from '../../model/json.js';
import { nextToUndo, roomLeft } from '../../pipeline/ordering.js';
import { call } from '../shared/calls.js';
import type { Conclusion } from '../shared/run.js';
import { asStop } from '../shared/stops.js';
import { type Board, isTooLongAnId, shareWorkload, type Unit } from './board.js';
import { type Ending, isGood, rejoin, runChild, signalChild, summaryOf } from './children.js';

/** An undo keeps the stage's bounds, but not its steps, hooks or delays. */
const KEPT_FIELDS = [
  'maxSurge',
  'maxUnavailable',
  'updatePercent',
  'minimumReplicas',
  'progressDeadline',
  'verifyFor',
  'actor',
  'labels',
];

const LONGEST_REASON = 1000;

/** Takes finished stages back, each with a child workflow of its own. It waits for no approval and no window. */
export class Undo {
  readonly #board: Board;

  constructor(board: Board) {
    this.#board = board;
    for (const unit of board.units('undoing')) {
      const { undoChild } = unit;
      board.spawn(async () => this.#settle(unit, await (undoChild ? rejoin(board, undoChild) : this.#undo(unit))));
    }
  }

  advance(): void {
    const board = this.#board;
    const { stages, concurrency } = board.state;
    markStranded(board);
    // A stage whose first try is in effect may still be running its second.
    const isStill = ({ state }: Unit): boolean => state !== 'running' || board.isFromFirstRelease;
    const due = nextToUndo(stages, Infinity).filter((unit) => board.isLatest(unit) && isStill(unit));
    for (const unit of due.slice(0, roomLeft(stages, concurrency))) this.start(unit);
  }

  start(unit: Unit): void {
    const board = this.#board;
    Object.assign(unit, { state: 'undoing', undoChild: undefined });
    board.journal.note(`${board.nameOf(unit)} is being undone.`);
    board.spawn(async () => this.#settle(unit, await this.#undo(unit)));
  }

  /** Says of each stage that stays why it does. */
  conclude(): Conclusion {
    const board = this.#board;
    const left = board.units().filter(({ changed, state }) => changed || state === 'left');
    for (const unit of left) {
      const why = board.stageOf(unit).spec.irreversible ? 'it is irreversible' : 'a stage that stays needs it';
      const state =
        unit.state === 'left'
          ? `is left as ${unit.changed ? `${unit.outcome ?? ''}: ${unit.message}` : (unit.stranded ?? '')}`
          : `stays in effect, because ${why}.`;
      board.journal.find(error('NotUndone', `${board.nameOf(unit)} ${state}`, keptFor(unit)));
    }
    if (left.length === 0) {
      const outcome = board.state.undoing === 'abort' ? 'aborted' : 'rolled-back';
      return { outcome, message: 'Every stage that had changed something was undone.' };
    }
    const names = [...new Set(left.map((unit) => board.stageOf(unit).spec.name))];
    const outcome = left.some(({ state }) => state === 'left') ? 'rollback-failed' : 'failed';
    return {
      outcome,
      message: `NOT undone: ${names.slice(0, 20).join(', ')}${names.length > 20 ? ', and more' : ''}.`,
    };
  }

  async #undo(unit: Unit): Promise<Ending> {
    const board = this.#board;
    const ref = unit.effects.at(-1) ?? { namespace: '', key: '' };
    const { undoneBy } = board.state;
    // After a failure, the undo is what whoever started the pipeline asked for.
    const asker = undoneBy ?? (board.isInherited(unit) ? { actor: board.input.actor } : undefined);
    const input: JsonObject = { ...board.inputOf(unit), ...(asker && { actor: asker.actor }) };
    const reason = `undo of stage ${board.stageOf(unit).spec.name}`;
    const why = (undoneBy?.reason ? `${reason}: ${undoneBy.reason}` : reason).slice(0, LONGEST_REASON);
    const isOwnId = board.isInherited(unit) && !isTooLongAnId(board.childId(unit));
    const stem = isOwnId ? board.childId(unit) : (unit.child?.workflowId ?? '');
    const { from: scheduler, fullStop } = unit.scheduler ?? {};
    const order = {
      workflowId: `${stem}/undo${unit.effects.length > 1 ? `-${unit.effects.length}` : ''}`,
      errand: { version: 1, key: ref.key, undo: true, scheduler, fullStop: fullStop || undefined } as const,
    };
    const onStart = (child: Unit['undoChild']): void => {
      unit.undoChild = child;
    };
    if (board.stageOf(unit).spec.type === 'apply') {
      const back = { manifests: [], ...input, namespace: ref.namespace, reason: why };
      return runChild(board, unit, { ...order, type: 'apply', input: back }, onStart);
    }

    let prepared: { target?: string; findings: Finding[]; message?: string };
    try {
      const halfDone = unit.halfDone?.some(({ key }) => key === ref.key);
      const task = { ref, configs: board.configsFor(unit), halfDone };
      prepared = await call(
        board.journal,
        'prepareUndo',
        `prepare the ${reason}, and restore its configuration`,
        task,
        unit.cluster,
      );
    } catch (thrown) {
      return { outcome: 'refused', message: 'It was not undone.', findings: asStop(thrown).findings };
    }
    board.report(unit, prepared.findings);
    if (!prepared.target)
      return {
        outcome: 'succeeded',
        message: prepared.message ?? 'The workload that it created was deleted.',
        findings: [],
      };
    const back = {
      ...(board.isFromFirstRelease && { verifyFor: 0 }),
      ...paceOf(input, unit),
      target: prepared.target,
      namespace: ref.namespace,
      reason: why,
      onConflict: 'wait',
    };
    return runChild(board, unit, { ...order, type: 'rollout', input: back }, onStart);
  }

  #settle(unit: Unit, ending: Ending): void {
    const board = this.#board;
    const undone = isGood(ending);
    Object.assign(unit, {
      state: undone ? 'undone' : 'left',
      outcome: undone ? 'undone' : 'undo-failed',
      message: summaryOf(ending),
      verifying: undefined,
    });
    if (undone) unit.effects.pop();
    unit.changed = unit.effects.length > 0;
    if (undone && unit.changed) Object.assign(unit, { state: 'done', undoChild: undefined });
    board.journal.note(`${board.nameOf(unit)} ${undone ? 'was undone' : 'could NOT be undone'}.`);
    const findings = ending.findings.filter((finding) => (undone ? finding.severity === 'warning' : isError(finding)));
    const { undoing } = board.state;
    // A pipeline that only holds may still succeed.
    board.report(unit, undoing ? findings : findings.map((finding) => ({ ...finding, severity: 'warning' })));
    if (!undoing) awaitRetry(board, unit, undone);
  }
}

/** A stage that went back while the pipeline only holds runs again, and so does any that found its version in place. */
function awaitRetry(board: Board, unit: Unit, undone: boolean): void {
  if (!undone) {
    Object.assign(unit, { state: 'done', outcome: 'succeeded', stays: true });
    return;
  }
  const reliant = board.units('done').filter((other) => !other.changed && shareWorkload(other, unit));
  for (const each of [unit, ...reliant])
    each.state = !board.isInherited(each) ? 'pending' : each.changed ? 'done' : 'skipped';
}

function keptFor({ state, memories }: Unit): string {
  const [{ namespace, key } = { namespace: '', key: '' }] = memories.slice(-1);
  if (state !== 'left') return '';
  return `What it replaced is kept, as gzipped JSON, in the Secrets rollward-undo-${key}-* of namespace ${namespace}. Delete them when you are done.`;
}

export function paceOf(input: JsonObject, { scheduler }: Unit): JsonObject {
  const kept = Object.fromEntries(Object.entries(input).filter(([field]) => KEPT_FIELDS.includes(field)));
  const own = input.strategy === 'blue-green' ? undefined : input.strategy;
  return { ...kept, strategy: scheduler?.fullStop ? 'recreate' : own };
}

export function abortChild(board: Board, unit: Unit): Promise<void> {
  const { undoneBy, successor } = board.state;
  const reason = `the pipeline is being ${successor ? 'superseded' : 'undone'}`;
  const payload = { actor: undoneBy?.actor ?? 'the pipeline', reason, configs: board.configsFor(unit) };
  return signalChild(board, unit.child, 'abort', payload);
}

/** What had stopped a stage's own rollback may have been cured by now. */
function reviveHalfDone(units: Unit[]): void {
  for (const unit of units.filter(({ halfDone, state }) => halfDone && state !== 'undoing')) {
    const keys = [...unit.effects, ...(unit.halfDone ?? [])].map(({ key }) => key);
    unit.effects = unit.memories.filter(({ key }) => keys.includes(key));
    Object.assign(unit, { changed: true, stranded: undefined });
  }
}

/** What a half-done stage needs has to stay. */
function markStranded(board: Board): void {
  for (const unit of board.units('pending', 'failed', 'skipped', 'undone'))
    if (unit.stranded && !unit.changed) unit.state = 'left';
}

/** Stages that are running go back by themselves, and the finished ones after them. */
export function beginUndo(board: Board, why: 'failure' | 'abort'): void {
  if (board.state.undoing) return;
  board.state.undoing = why;
  board.journal.committed = 'the pipeline is being undone';
  board.journal.note('Undoing the finished stages.');
  board.steering.gates.leave();
  if (why === 'abort') board.state.undoneBy = board.steering.abortSender ?? {};
  reviveHalfDone(board.units().filter((unit) => why === 'abort' || board.isInherited(unit)));
  markStranded(board);
  stopChildren(board, why === 'abort');
}

/** An irreversible stage is better finished than left half done, unless a person says otherwise. */
export function stopChildren(board: Board, irreversibleToo: boolean): void {
  for (const unit of board.units('running'))
    if (irreversibleToo || !board.stageOf(unit).spec.irreversible) void abortChild(board, unit);
    else if (board.state.childrenPaused) void signalChild(board, unit.child, 'resume', { actor: 'the pipeline' });
}
