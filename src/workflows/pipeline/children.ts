import {
  ApplicationFailure,
  ChildWorkflowFailure,
  defineSignal,
  getExternalWorkflowHandle,
  ParentClosePolicy,
  setHandler,
  startChild,
} from '@temporalio/workflow';
import { error, isError } from '../../model/findings.js';
import { isObject, valueAt } from '../../model/json.js';
import type { ParentContext, StageType } from '../../model/pipeline.js';
import type { Result } from '../../model/result.js';
import { type SignalName, taskQueueOf, type WorkflowRef } from '../../model/workflow-contract.js';
import { call } from '../shared/calls.js';
import type { Board, Unit } from './board.js';

export type Ending = Pick<Result, 'outcome' | 'message' | 'findings'> & Partial<Result>;

const TERMINATED: Ending = {
  outcome: 'terminated',
  message: 'Its workflow was ended from outside, and may have left its work half done.',
  findings: [],
};

export interface Order {
  type: StageType;
  workflowId: string;
  input: unknown;
  errand: ParentContext;
}

/** A child outlives this run, so that continuing as new does not end it. */
export async function runChild(
  board: Board,
  unit: Unit,
  order: Order,
  onStart: (child: WorkflowRef) => void,
): Promise<Ending> {
  const { type, workflowId, input, errand } = order;
  try {
    const handle = await board.settling(async () => {
      const started = await startChild(type, {
        workflowId,
        taskQueue: taskQueueOf(unit.cluster),
        args: [input, null, errand],
        parentClosePolicy: ParentClosePolicy.ABANDON,
        workflowTaskTimeout: '2s',
        staticSummary: `${errand.undo ? 'undo: ' : ''}${board.nameOf(unit)}`,
      });
      onStart({ workflowId, firstRunId: started.firstExecutionRunId });
      return started;
    });
    return (await handle.result()) as Result;
  } catch (thrown) {
    if (!(thrown instanceof ChildWorkflowFailure))
      return {
        outcome: 'refused',
        message: 'It could not be started.',
        findings: [error('Unexpected', String(thrown))],
      };
    const result: unknown = thrown.cause instanceof ApplicationFailure ? thrown.cause.details?.[0] : undefined;
    return isObject(result) ? (result as unknown as Result) : TERMINATED;
  }
}

/** Temporal tells only the run that started a child of its end, so a later run has to ask. */
export async function rejoin({ journal }: Board, child: WorkflowRef): Promise<Ending> {
  const { result } = await call(journal, 'awaitChild', `wait for ${child.workflowId}`, child);
  return result ?? TERMINATED;
}

/** A child that has just ended needs no signal. */
export async function signalChild(
  board: Board,
  child: WorkflowRef | undefined,
  signal: SignalName,
  payload: unknown,
): Promise<void> {
  if (!child) return;
  await board
    .settling(() => getExternalWorkflowHandle(child.workflowId).signal(signal, payload))
    .catch(() => undefined);
}

/** A child says so when all its pods are ready. It may do so before this run has heard that it started. */
export function heedVerifying(board: Board): void {
  setHandler(defineSignal<[unknown]>('verifying'), (payload) => {
    const id = valueAt(payload, ['workflowId']);
    const idOf = (unit: Unit): string | undefined =>
      unit.state === 'running' ? board.tryId(unit) : unit.undoChild?.workflowId;
    for (const unit of board.units('running', 'undoing'))
      if (id !== undefined && idOf(unit) === id) unit.verifying = true;
    board.changes++;
  });
}

export function isGood({ outcome }: Ending): boolean {
  return outcome === 'succeeded' || outcome === 'unchanged';
}

/** Short, since the state of a thousand stages has to fit in one payload. */
export function summaryOf({ message, findings }: Ending): string {
  return [message, findings.find(isError)?.message].filter(Boolean).join(' ').slice(0, 250);
}
