import { asWarning, type Finding, isError } from '../../model/findings.js';
import type { JsonObject } from '../../model/json.js';
import type { Sender } from '../../model/workflow-contract.js';
import { type ChildResult, isGood } from '../../pipeline/child-result.js';
import { paceOf } from '../../pipeline/inheritance.js';
import { nextToUndo, roomLeft } from '../../pipeline/ordering.js';
import type { Instance } from '../../pipeline/stored.js';
import { isTooLongAnId } from '../../pipeline/view.js';
import { stopOrRethrow } from '../shared/stops.js';
import { rejoin, runChild, stopChildren } from './children.js';
import { type PipelineRun, report } from './context.js';

export const BEING_UNDONE = 'the pipeline is being undone';
const LONGEST_REASON = 1000;

/** Running stages go back by themselves, and the finished ones after them. `undoneBy` is whoever aborted. */
export function beginUndo(run: PipelineRun, undoneBy?: Sender): void {
  if (run.state.phase === 'undo') return;
  run.state.beganUndo(undoneBy);
  run.steering.close(BEING_UNDONE);
  run.journal.record('rollback', 'Undoing the finished stages.');
  run.gates.leave();
  stopChildren(run, undoneBy !== undefined);
}

export interface Undo {
  startWhatIsDue(): void;
  start(instance: Instance): void;
}

/** Takes finished stages back, each with a child workflow of its own. It waits for no approval and no window. */
export function undoing(run: PipelineRun): Undo {
  const { state, tasks, journal, steering } = run;
  for (const instance of state.instances('undoing')) {
    const { undoChild } = instance;
    tasks.spawn(async () => settle(instance, await (undoChild ? rejoin(run, undoChild) : undo(instance))));
  }

  function startWhatIsDue(): void {
    const { stages, concurrency } = state.stored;
    if (steering.isHeldByBug) return;
    state.leaveStranded();
    // A stage whose first try is in effect may still be running its second.
    const isStill = (instance: Instance): boolean => instance.state !== 'running' || state.isFromFirstRelease;
    const due = nextToUndo(stages, Infinity).filter((instance) => state.isLatest(instance) && isStill(instance));
    for (const instance of due.slice(0, roomLeft(stages, concurrency))) start(instance);
  }

  function start(instance: Instance): void {
    state.undoing(instance);
    journal.record('stage-started', `${state.nameOf(instance)} is being undone.`);
    tasks.spawn(async () => settle(instance, await undo(instance)));
  }

  async function undo(instance: Instance): Promise<ChildResult> {
    const { effects, halfDone, cluster } = instance;
    const ref = effects.at(-1) ?? { namespace: '', key: '' };
    const { undoneBy } = state.stored;
    // After a failure, the undo is what whoever started the pipeline asked for.
    const asker = undoneBy ?? (state.isInherited(instance) ? { actor: state.input.actor } : undefined);
    const input: JsonObject = { ...state.inputOf(instance), ...(asker && { actor: asker.actor }) };
    const what = `undo of stage ${state.specOf(instance).name}`;
    const reason = (undoneBy?.reason ? `${what}: ${undoneBy.reason}` : what).slice(0, LONGEST_REASON);
    const isOwnId = state.isInherited(instance) && !isTooLongAnId(state.childId(instance));
    const stem = isOwnId ? state.childId(instance) : (instance.child?.workflowId ?? '');
    const { from: scheduler, fullStop } = instance.scheduler ?? {};
    const { source, isChart } = state.specOf(instance).part ?? {};
    const part = source && { source, isChart };
    const permit = run.gates.permits.current;
    const child = {
      workflowId: `${stem}/undo${effects.length > 1 ? `-${effects.length}` : ''}`,
      context: {
        version: 1,
        key: ref.key,
        undo: true,
        scheduler,
        fullStop: fullStop || undefined,
        part,
        permit,
      } as const,
    };
    if (state.specOf(instance).type === 'apply') {
      const back = { manifests: [], ...input, namespace: ref.namespace, reason };
      return runChild(run, instance, { ...child, type: 'apply', input: back });
    }

    if (state.specOf(instance).type === 'release') {
      const { actor, labels, verifyFor } = input;
      const name = instance.target?.split('/')[1] ?? '';
      const undoes = { ...ref, name };
      const back = {
        name,
        actor,
        labels,
        verifyFor,
        toRevision: 0,
        onConflict: 'wait',
      };
      return runChild(run, instance, {
        ...child,
        context: { ...child.context, permit: { version: 1, approvals: permit?.approvals ?? [], undoes } },
        type: 'release',
        input: { ...back, namespace: ref.namespace, reason },
      });
    }

    let prepared: { target?: string; findings: Finding[]; message?: string };
    try {
      const task = { ref, configs: state.configsFor(instance), halfDone: halfDone?.some(({ key }) => key === ref.key) };
      prepared = await run.call('prepareUndo', `prepare the ${what}, and restore its configuration`, task, cluster);
    } catch (thrown) {
      return { outcome: 'refused', message: 'It was not undone.', findings: stopOrRethrow(thrown).findings };
    }
    const { target, findings, message = 'The workload that it created was deleted.' } = prepared;
    report(run, instance, findings);
    if (!target) return { outcome: 'succeeded', message, findings: [] };
    const pace = { ...(state.isFromFirstRelease && { verifyFor: 0 }), ...paceOf(input, instance) };
    const back = { ...pace, target, namespace: ref.namespace, reason, onConflict: 'wait' };
    return runChild(run, instance, { ...child, type: 'rollout', input: back });
  }

  function settle(instance: Instance, result: ChildResult): void {
    const undone = isGood(result);
    state.undoEnded(instance, result);
    journal.record('stage-ended', `${state.nameOf(instance)} ${undone ? 'was undone' : 'could NOT be undone'}.`);
    const findings = result.findings.filter((finding) => (undone ? finding.severity === 'warning' : isError(finding)));
    // A pipeline that only holds may still succeed.
    report(run, instance, state.phase === 'undo' ? findings : findings.map(asWarning));
  }

  return { startWhatIsDue, start };
}
