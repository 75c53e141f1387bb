import {
  ApplicationFailure,
  ChildWorkflowFailure,
  defineSignal,
  getExternalWorkflowHandle,
  ParentClosePolicy,
  setHandler,
  startChild,
} from '@temporalio/workflow';
import { error } from '../../model/findings.js';
import { isObject, valueAt } from '../../model/json.js';
import type { ParentContext, StageType } from '../../model/pipeline.js';
import type { Result } from '../../model/result.js';
import { type SignalName, taskQueueOf, type WorkflowRef } from '../../model/workflow-contract.js';
import type { ChildResult } from '../../pipeline/child-result.js';
import type { Instance } from '../../pipeline/stored.js';
import { Stop } from '../shared/stops.js';
import type { PipelineRun } from './context.js';

const TERMINATED: Readonly<ChildResult> = {
  outcome: 'terminated',
  message: 'Its workflow was ended from outside, and may have left its work half done.',
  findings: [],
};

interface Child {
  type: StageType;
  workflowId: string;
  input: unknown;
  context: ParentContext;
  onStart?: () => void;
}

/** A child outlives this run, so that continuing as new does not end it. */
export async function runChild(run: PipelineRun, instance: Instance, child: Child): Promise<ChildResult> {
  const { state, tasks, notifier } = run;
  const { type, workflowId, input, context, onStart } = child;
  try {
    const handle = await tasks.inThisRun(async () => {
      const started = await startChild(type, {
        workflowId,
        taskQueue: taskQueueOf(instance.cluster),
        args: [input, null, context],
        memo: notifier.memoForStage(),
        parentClosePolicy: ParentClosePolicy.ABANDON,
        workflowTaskTimeout: '2s',
        staticSummary: `${context.undo ? 'undo: ' : ''}${state.nameOf(instance)}`,
      });
      state.started(instance, { workflowId, firstRunId: started.firstExecutionRunId }, context.undo);
      onStart?.();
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
export async function rejoin(run: PipelineRun, child: WorkflowRef): Promise<ChildResult> {
  try {
    const { result } = await run.call('awaitChild', `wait for ${child.workflowId}`, child);
    return result ?? TERMINATED;
  } catch (thrown) {
    // An abort has ended a hold. The undo cannot go on without the child's result either.
    if (thrown instanceof Stop) return rejoin(run, child);
    throw thrown;
  }
}

/** A child that has just ended needs no signal. */
export async function signalChild(
  { tasks }: PipelineRun,
  child: WorkflowRef | undefined,
  signal: SignalName,
  payload: unknown,
): Promise<void> {
  if (!child) return;
  await tasks
    .inThisRun(() => getExternalWorkflowHandle(child.workflowId).signal(signal, payload))
    .catch(() => undefined);
}

export function abortChild(run: PipelineRun, instance: Instance): Promise<void> {
  const { undoneBy, successor } = run.state.stored;
  const reason = `the pipeline is being ${successor ? 'superseded' : 'undone'}`;
  const payload = { actor: undoneBy?.actor ?? 'the pipeline', reason, configs: run.state.configsFor(instance) };
  return signalChild(run, instance.child, 'abort', payload);
}

/** An irreversible stage is better finished than left half done, unless a person says otherwise. */
export function stopChildren(run: PipelineRun, irreversibleToo: boolean): void {
  const { state } = run;
  for (const instance of state.instances('running'))
    if (irreversibleToo || !state.specOf(instance).irreversible) void abortChild(run, instance);
    else if (state.stored.childrenPaused) void signalChild(run, instance.child, 'resume', { actor: 'the pipeline' });
}

/** A child says when all its pods are ready. It may do so before this run has heard that it started. */
export function answerVerifying({ state, tasks }: PipelineRun): void {
  setHandler(defineSignal<[unknown]>('verifying'), (payload) => {
    const id = valueAt(payload, ['workflowId']);
    const idOf = (instance: Instance): string | undefined =>
      instance.state === 'running' ? state.tryId(instance) : instance.undoChild?.workflowId;
    for (const instance of state.instances('running', 'undoing'))
      if (id !== undefined && idOf(instance) === id) state.verifying(instance);
    tasks.wake();
  });
}
