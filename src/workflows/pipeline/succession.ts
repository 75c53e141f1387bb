import { defineSignal, getExternalWorkflowHandle, setHandler } from '@temporalio/workflow';
import type { Rival } from '../../activities/pipeline/reserve.js';
import { error, info } from '../../model/findings.js';
import { isObject, valueAt } from '../../model/json.js';
import type { WorkflowRef } from '../../model/workflow-contract.js';
import { call } from '../shared/calls.js';
import type { Conclusion } from '../shared/run.js';
import { unless } from '../shared/steering.js';
import { type Board, type BoardState, INHERITED, type StageRun, type Unit } from './board.js';
import { isHeld } from './show.js';
import { paceOf, stopChildren } from './undo.js';

/** Sent by a later run. It names the run that it means, since that one's id may have been used again. */
interface Plea {
  version: 1;
  to: string;
  heir: WorkflowRef;
  /** Else only a held run gives way. */
  replace: boolean;
}

/** A stored format: the answer. Without an estate, it is a refusal. */
interface Bequest {
  version: 1;
  from: string;
  estate?: Pick<BoardState, 'stages' | 'reserved'>;
}

const SUPERSEDE = defineSignal<[unknown]>('supersede');
const INHERIT = defineSignal<[unknown]>('inherit');

function tell({ workflowId }: WorkflowRef, signal: typeof INHERIT, message: Plea | Bequest): Promise<boolean> {
  return getExternalWorkflowHandle(workflowId)
    .signal(signal, message)
    .then(
      () => true,
      () => false,
    );
}

/** Returns true once the earlier run has ended, and false if it will not give way. */
export async function askToHandOver(board: Board, met: Rival, cluster: string): Promise<boolean> {
  const { journal } = board;
  const { owner: rival, action } = met;
  const answer: { bequest?: Bequest } = {};
  setHandler(INHERIT, (payload) => {
    if (valueAt(payload, ['from']) === rival.firstRunId) answer.bequest = payload as Bequest;
  });
  journal.doing('lock', `Waiting for pipeline ${rival.workflowId} to hand over.`);
  await tell(rival, SUPERSEDE, { version: 1, to: rival.firstRunId, heir: board.ref, replace: action === 'replace' });
  const declined = (): boolean => answer.bequest !== undefined && !answer.bequest.estate;
  await unless(declined, () =>
    call(journal, 'awaitRival', `wait for ${rival.workflowId} to hand over`, { ...met, until: 'ended' }, cluster),
  );
  if (answer.bequest?.estate) {
    inherit(board, answer.bequest.estate);
    journal.find(
      info('TakenOver', `Superseded pipeline ${rival.workflowId}. An undo of this one takes back its stages too.`),
    );
  }
  return !declined();
}

/** Every stage of this run comes after the inherited ones, and so is undone before them. */
function inherit(board: Board, { stages, reserved = {} }: NonNullable<Bequest['estate']>): void {
  const { state } = board;
  const last = stages.at(-1)?.spec.name;
  for (const { spec, inherited } of state.stages)
    if (last && !inherited && spec.needs.every((need) => need.includes(INHERITED))) spec.needs.push(last);
  board.setStages([...stages, ...state.stages]);
  for (const [cluster, namespaces] of Object.entries(reserved))
    state.reserved = {
      ...state.reserved,
      [cluster]: [...new Set([...(state.reserved?.[cluster] ?? []), ...namespaces])],
    };
}

/** The run itself decides, so that a retry and a successor cannot both win. */
export function answerSuccessors(board: Board): void {
  setHandler(SUPERSEDE, async (payload) => {
    const { state, journal } = board;
    if (!isObject(payload) || payload.to !== board.ref.firstRunId) return;
    if (typeof valueAt(payload, ['heir', 'workflowId']) !== 'string') return;
    const { heir, replace } = payload as unknown as Plea;
    if (journal.committed !== undefined || board.steering.aborted || !(replace || isHeld(board))) {
      await board.settling(() => tell(heir, INHERIT, { version: 1, from: board.ref.firstRunId }));
      return;
    }
    state.successor = heir;
    journal.committed = 'the pipeline is being superseded';
    journal.note(`Handing over to pipeline ${heir.workflowId}.`);
    stopChildren(board, false);
    board.changes++;
  });
}

export function isBequeathed({ changed, stranded }: Unit): boolean {
  return changed || stranded !== undefined;
}

/** Gives nothing if the successor has ended meanwhile, and this run goes on. */
export async function handOver(board: Board, heir: WorkflowRef): Promise<Conclusion | undefined> {
  const { state, journal } = board;
  const estate = { stages: estateOf(board), reserved: state.reserved };
  if (await tell(heir, INHERIT, { version: 1, from: board.ref.firstRunId, estate })) {
    journal.find(
      error('Superseded', `Pipeline ${heir.workflowId} has taken over.`, 'Abort that one to go back on both.'),
    );
    return { outcome: 'superseded', message: 'A later run has taken over, and has inherited the undo of this one.' };
  }
  state.successor = journal.committed = undefined;
  journal.note(`Pipeline ${heir.workflowId} has ended, so this one goes on.`);
  return undefined;
}

/** The stages keep their order, and a last one with nothing in it needs them all. */
function estateOf(board: Board): StageRun[] {
  const mark = INHERITED + board.token;
  const rename = (name: string): string => (name.includes(INHERITED) ? name : name + mark);
  const asDone = (unit: Unit): Unit => ({
    ...unit,
    state: unit.changed ? 'done' : 'skipped',
    pace: paceOf(board.inputOf(unit), unit),
    corrections: undefined,
    undoChild: undefined,
    again: undefined,
  });
  const stages = board.state.stages.map(({ spec: { name, needs, type, irreversible }, slots }) => ({
    spec: { name: rename(name), needs: needs.map(rename), type, irreversible, index: 0, placements: [], soakMs: 0 },
    slots: slots.filter(isBequeathed).map(asDone),
    soaked: 0,
    inherited: true,
  }));
  const [first] = stages;
  if (!first || stages.every(({ slots }) => slots.length === 0)) return [];
  const needs = stages.map(({ spec }) => spec.name);
  return [...stages, { ...first, spec: { ...first.spec, name: mark, needs, irreversible: false }, slots: [] }];
}
