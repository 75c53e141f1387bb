// How a later run of a pipeline takes over from an earlier one, and inherits its undo.
import { defineSignal, getExternalWorkflowHandle, setHandler } from '@temporalio/workflow';
import type { Rival } from '../../activities/pipeline/reserve.js';
import { error, type Finding, info } from '../../model/findings.js';
import { isObject, valueAt } from '../../model/json.js';
import type { WorkflowRef } from '../../model/workflow-contract.js';
import { inheritanceOf } from '../../pipeline/inheritance.js';
import type { Inheritance } from '../../pipeline/stored.js';
import { unless } from '../shared/interrupt.js';
import type { Conclusion } from '../shared/run.js';
import { stopChildren } from './children.js';
import type { PipelineRun } from './context.js';

export const BEING_SUPERSEDED = 'the pipeline is being superseded';

/** A stored format: the later run's signal. It names the run that it means, since that one's id may have been used again. */
interface SupersedeSignal {
  version: 1;
  to: string;
  heir: WorkflowRef;
  /** Without this, only a held run gives way. */
  replace: boolean;
}

/** A stored format: the earlier run's answer. Without an `estate`, it is a refusal. */
interface InheritSignal {
  version: 1;
  from: string;
  estate?: Inheritance;
}

const SUPERSEDE = defineSignal<[unknown]>('supersede');
const INHERIT = defineSignal<[unknown]>('inherit');

/** Resolves to false if that workflow has ended. */
function tell(
  { workflowId }: WorkflowRef,
  signal: typeof INHERIT,
  payload: SupersedeSignal | InheritSignal,
): Promise<boolean> {
  return getExternalWorkflowHandle(workflowId)
    .signal(signal, payload)
    .then(
      () => true,
      () => false,
    );
}

/** Returns true once the earlier run has ended, and false if it will not give way. */
export async function askToHandOver(
  { state, journal, call }: PipelineRun,
  met: Rival,
  cluster: string,
): Promise<boolean> {
  const { owner: rival, action } = met;
  const heard: { answer?: InheritSignal } = {};
  setHandler(INHERIT, (payload) => {
    if (valueAt(payload, ['from']) === rival.firstRunId) heard.answer = payload as InheritSignal;
  });
  journal.doing('lock', `Waiting for pipeline ${rival.workflowId} to hand over.`);
  await tell(rival, SUPERSEDE, {
    version: 1,
    to: rival.firstRunId,
    heir: state.workflow,
    replace: action === 'replace',
  });
  const declined = (): boolean => heard.answer !== undefined && !heard.answer.estate;
  await unless(declined, () =>
    call('awaitRival', `wait for ${rival.workflowId} to hand over`, { ...met, until: 'ended' }, cluster),
  );
  if (heard.answer?.estate) {
    state.inherited(heard.answer.estate);
    journal.find(
      info('TakenOver', `Superseded pipeline ${rival.workflowId}. An undo of this one takes back its stages too.`),
    );
  }
  return !declined();
}

/** The earlier run itself decides, so that a retry and a successor cannot both win. */
export function answerSuccessors(run: PipelineRun): void {
  const { state, journal, steering, tasks } = run;
  setHandler(SUPERSEDE, async (payload) => {
    if (!isObject(payload) || payload.to !== state.workflow.firstRunId) return;
    if (typeof valueAt(payload, ['heir', 'workflowId']) !== 'string') return;
    const { heir, replace } = payload as unknown as SupersedeSignal;
    if (!steering.steerable || steering.aborted || !(replace || state.isHeld)) {
      await tasks.inThisRun(() => tell(heir, INHERIT, { version: 1, from: state.workflow.firstRunId }));
      return;
    }
    state.handingOverTo(heir);
    steering.close(BEING_SUPERSEDED);
    journal.record('signal', `Handing over to pipeline ${heir.workflowId}.`);
    stopChildren(run, false);
    tasks.wake();
  });
}

/** Returns nothing if the successor has ended meanwhile. This run then goes on. */
export async function handOver(run: PipelineRun): Promise<(Conclusion & { findings: Finding[] }) | undefined> {
  const { state, journal, steering } = run;
  const heir = state.stored.successor as WorkflowRef;
  if (await tell(heir, INHERIT, { version: 1, from: state.workflow.firstRunId, estate: inheritanceOf(state) }))
    return {
      outcome: 'superseded',
      message: 'A later run has taken over, and has inherited the undo of this one.',
      findings: [
        error('Superseded', `Pipeline ${heir.workflowId} has taken over.`, 'Abort that one to go back on both.'),
      ],
    };
  state.handingOverTo(undefined);
  steering.reopen();
  journal.record('signal', `Pipeline ${heir.workflowId} has ended, so this one goes on.`);
  return undefined;
}
