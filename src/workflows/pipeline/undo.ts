import { error, type Finding, isError } from '../../model/findings.js';
import type { JsonObject } from '../../model/json.js';
import { nextToUndo, roomLeft } from '../../model/ordering.js';
import { call } from '../calls.js';
import type { Conclusion } from '../run.js';
import { asStop } from '../stops.js';
import type { Board, Unit } from './board.js';
import { type Ending, isGood, rejoin, runChild, signalChild, summaryOf } from './children.js';

/** An undo keeps the stage's bounds, but not its steps, hooks or delays. */
const KEPT_FIELDS = [
  'maxSurge',
  'maxUnavailable',
  'updatePercent',
  'minimumReplicas',
  'progressDeadline',
  'actor',
  'labels',
];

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
    // Stages that share a workload go back latest first, even if neither needs the other.
    const isLatest = (unit: Unit): boolean =>
      board.rivalsOf(unit).every(({ finishedAt = 0 }) => finishedAt < (unit.finishedAt ?? 0));
    for (const unit of nextToUndo(stages, Infinity).filter(isLatest).slice(0, roomLeft(stages, concurrency))) {
      unit.state = 'undoing';
      board.journal.note(`${board.nameOf(unit)} is being undone.`);
      board.spawn(async () => this.#settle(unit, await this.#undo(unit)));
    }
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
    const input = board.inputOf(unit);
    const reason = `undo of stage ${board.stageOf(unit).spec.name}`;
    const order = {
      workflowId: `${unit.child?.workflowId ?? ''}/undo${unit.effects.length > 1 ? `-${unit.effects.length}` : ''}`,
      errand: { version: 1, key: ref.key, undo: true, scheduler: unit.scheduler?.from } as const,
    };
    const onStart = (child: Unit['undoChild']): void => {
      unit.undoChild = child;
    };
    if (board.stageOf(unit).spec.type === 'apply')
      return runChild(board, unit, { ...order, type: 'apply', input: { ...input, reason } }, onStart);

    let prepared: { target?: string; findings: Finding[] };
    try {
      const task = { ref, configs: board.configsFor(unit) };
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
      return { outcome: 'succeeded', message: 'The workload that it created was deleted.', findings: [] };
    const back = {
      ...paceOf(input, unit),
      target: prepared.target,
      namespace: ref.namespace,
      reason,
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
    });
    if (undone) unit.effects.pop();
    unit.changed = unit.effects.length > 0;
    if (undone && unit.changed) Object.assign(unit, { state: 'done', undoChild: undefined });
    board.journal.note(`${board.nameOf(unit)} ${undone ? 'was undone' : 'could NOT be undone'}.`);
    board.report(
      unit,
      ending.findings.filter((finding) => (undone ? finding.severity === 'warning' : isError(finding))),
    );
  }
}

function keptFor({ state, memories }: Unit): string {
  const [{ namespace, key } = { namespace: '', key: '' }] = memories.slice(-1);
  if (state !== 'left') return '';
  return `What it replaced is kept, as gzipped JSON, in the Secrets rollward-undo-${key}-* of namespace ${namespace}. Delete them when you are done.`;
}

function paceOf(input: JsonObject, { scheduler }: Unit): JsonObject {
  const kept = Object.fromEntries(Object.entries(input).filter(([field]) => KEPT_FIELDS.includes(field)));
  const own = input.strategy === 'blue-green' ? undefined : input.strategy;
  return { ...kept, strategy: scheduler?.fullStop ? 'recreate' : own };
}

export function abortChild(board: Board, unit: Unit): Promise<void> {
  const payload = { actor: 'the pipeline', reason: 'it is being undone', configs: board.configsFor(unit) };
  return signalChild(board, unit.child, 'abort', payload);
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
  markStranded(board);
  // An irreversible stage is better finished than left half done, unless a person says otherwise.
  for (const unit of board.units('running'))
    if (why === 'abort' || !board.stageOf(unit).spec.irreversible) void abortChild(board, unit);
    else if (board.state.childrenPaused) void signalChild(board, unit.child, 'resume', { actor: 'the pipeline' });
}
