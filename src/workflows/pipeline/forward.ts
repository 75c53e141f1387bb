import { sleep } from '@temporalio/workflow';
import { error, type Finding, isError } from '../../model/findings.js';
import { fieldsHandedTo } from '../../model/pipeline.js';
import { type ChildResult, isGood } from '../../pipeline/child-result.js';
import { currentWave, dueStages, nextToStart } from '../../pipeline/ordering.js';
import type { Instance, Stage } from '../../pipeline/stored.js';
import { unless } from '../shared/interrupt.js';
import { stopOrRethrow, Stop } from '../shared/stops.js';
import { abortChild, rejoin, runChild, signalChild } from './children.js';
import { type PipelineRun, report } from './context.js';
import { beginUndo } from './undo.js';

/** A person has stepped in, and the pipeline must not undo around them. */
const BY_A_PERSON: readonly ChildResult['outcome'][] = ['aborted', 'superseded', 'terminated', 'timed-out'];

const MOST_EVENTS = 20;

/** Starts each stage when its needs, its approval, its window and its soak allow, and notes how it ends. */
export function goingForward(run: PipelineRun): { startWhatIsDue(): void } {
  const { state, tasks, journal, steering, gates, call, callLocal } = run;
  /** Stages with a timer or a soak under way. A new run starts those again. */
  const waiting = new Set<Stage>();
  for (const instance of state.instances('running')) {
    const { child } = instance;
    if (child) tasks.spawn(async () => settle(instance, await rejoin(run, child)));
  }

  function startWhatIsDue(): void {
    const { stages, concurrency } = state.stored;
    if (steering.isHeldByBug) return;
    state.requeueRestored();
    if (reapply()) return;
    const cleared = new Set(dueStages(stages).filter((stage) => clear(stage)));
    if (steering.paused) return;
    for (const instance of nextToStart(stages, concurrency, (stage) => cleared.has(stage))) start(instance);
  }

  /** Configuration that went back is written again in its first order, before anything else starts and at any hour. */
  function reapply(): boolean {
    const due = state.instances('pending', 'running').filter(({ again }) => again);
    const [first] = due.sort((a, b) => (a.finishedAt ?? 0) - (b.finishedAt ?? 0));
    const isFree =
      !steering.paused && state.instances('failed').length === 0 && due.every((each) => each.state === 'pending');
    if (first && isFree) start(first);
    return first !== undefined;
  }

  /** Returns true if the stage may start. Otherwise it begins the wait for the stage's approval, soak or window. */
  function clear(stage: Stage): boolean {
    const { name, window, soakMs } = stage.spec;
    const [first] = currentWave(stage);
    let waitingFor: Stage['waitingFor'];
    if (!isApproved(stage)) waitingFor = 'approval';
    else if (first && first.wave > stage.soaked && soakMs > 0) {
      waitingFor = 'delay';
      beside(stage, () => soak(stage, first.wave));
    } else if (window && !hasBegun(stage) && !isOpen(stage)) {
      waitingFor = 'window';
      beside(stage, async () => {
        const opening = await callLocal('findOpening', window);
        state.waits(stage, { opening });
        const wait = opening.opensAt - Date.now();
        if (wait > 0) await sleep(wait, { summary: `wait for the window of stage ${name}` });
      });
    }
    state.waits(stage, { waitingFor });
    return waitingFor === undefined;
  }

  function isApproved({ spec: { approval, approvers }, slots }: Stage): boolean {
    if (!approval) return true;
    const wasWaiting = gates.waiting(approval) !== undefined;
    if (gates.arriveAt(approval, { approvers })) return true;
    // Later waves have their Events when their own rollouts begin.
    const firstWave = wasWaiting ? [] : slots.filter(({ wave }) => wave === slots[0]?.wave).slice(0, MOST_EVENTS);
    for (const { cluster, namespace, target } of firstWave)
      gates.announce(approval, namespace ? [{ namespace, target }] : [], cluster);
    return false;
  }

  function beside(stage: Stage, work: () => Promise<void>): void {
    if (waiting.has(stage)) return;
    waiting.add(stage);
    tasks.spawn(async () => {
      try {
        await unless(() => state.phase === 'undo', work);
      } catch (thrown) {
        // An abort has ended a hold, and the main loop acts on the abort.
        if (!(thrown instanceof Stop)) throw thrown;
      }
      waiting.delete(stage);
    });
  }

  /** Every earlier wave is watched, and the first fault ends the soak. */
  async function soak(stage: Stage, nextWave: number): Promise<void> {
    const until = stage.soakUntil ?? Date.now() + stage.spec.soakMs;
    state.waits(stage, { soakUntil: until });
    const failed = (): boolean => stage.slots.some((instance) => instance.state === 'failed');
    const watch = async (instance: Instance): Promise<void> => {
      const { effects, memories, target, cluster } = instance;
      const ref = effects.at(-1) ?? memories.at(-1);
      if (!ref || !target || stage.spec.type === 'apply' || stage.spec.type === 'release') return;
      try {
        await unless(failed, () => call('watchSoak', `watch ${target} on ${cluster}`, { ref, target, until }, cluster));
      } catch (thrown) {
        if (state.phase === 'undo' || thrown instanceof Stop) return;
        const { findings } = stopOrRethrow(thrown);
        state.failedSoak(instance, findings);
        fail(instance, findings, true);
      }
    };
    const timer = (): Promise<void> =>
      sleep(Math.max(1, until - Date.now()), { summary: `soak stage ${stage.spec.name}` });
    await Promise.all([unless(failed, timer), ...stage.slots.filter((each) => each.state === 'done').map(watch)]);
    state.waits(stage, { soakUntil: undefined, ...(!failed() && { soaked: nextWave }) });
  }

  function start(instance: Instance): void {
    const { type, irreversible, restartOnConfig, part } = state.specOf(instance);
    const key = state.starting(instance);
    const isCurrent = !state.isFromFirstRelease;
    const restores = (isCurrent || state.stored.onFailure === 'rollback') && type !== 'apply' && !irreversible;
    const input = state.inputOf(instance);
    const verifies = isCurrent || !fieldsHandedTo(type, input).includes('verifyFor');
    const child = {
      type,
      workflowId: state.tryId(instance),
      input: verifies ? input : { verifyFor: 0, ...input },
      context: {
        version: 1,
        key,
        configs: restores ? state.configsFor(instance) : undefined,
        configsAlways: (restores && isCurrent) || undefined,
        only: instance.again,
        restartOnConfig,
        part,
        // What a retry has corrected is not what was approved, so that child waits at a gate of its own.
        permit: instance.corrections || state.isInherited(instance) ? undefined : gates.permits.current,
      } as const,
      // The child has missed any signal that was sent while it was starting.
      onStart() {
        if (state.phase === 'undo' || (state.phase === 'hand-over' && !irreversible)) void abortChild(run, instance);
        else if (steering.paused) void signalChild(run, instance.child, 'pause', {});
      },
    };
    const what = instance.again ? 'applies its configuration again' : 'started';
    journal.record('stage-started', `${state.nameOf(instance)} ${what}.`);
    tasks.spawn(async () => settle(instance, await runChild(run, instance, child)));
  }

  function settle(instance: Instance, result: ChildResult): void {
    const { outcome, findings } = result;
    state.ended(instance, result);
    const isKept = ({ severity, code }: Finding): boolean =>
      isGood(result) ? severity === 'warning' : code === 'Restored' || code === 'NotUndone';
    report(run, instance, findings.filter(isKept));
    if (isGood(result)) journal.record('stage-ended', `${state.nameOf(instance)}: ${outcome ?? ''}.`);
    else if (!state.isStopping || outcome !== 'aborted')
      fail(instance, findings.filter(isError), !BY_A_PERSON.includes(outcome));
  }

  function fail(instance: Instance, causes: Finding[], mayUndo: boolean): void {
    const { undoing, onFailure, successor } = state.stored;
    const undoes = undoing !== undefined || (mayUndo && onFailure === 'rollback' && !successor);
    const message = `${state.nameOf(instance)} ended as ${instance.outcome ?? ''}.`;
    const remedy = undoes ? '' : 'Go on with rollward pipeline retry or skip, or go back with rollward abort.';
    journal.record('stage-ended', message);
    journal.find(error('StageFailed', message, remedy));
    report(run, instance, causes);
    if (undoes) beginUndo(run);
    tasks.wake();
  }

  return { startWhatIsDue };
}

function hasBegun({ slots }: Stage): boolean {
  return slots.some(({ state }) => state !== 'pending');
}

function isOpen({ opening }: Stage): boolean {
  return opening !== undefined && opening.opensAt <= Date.now() && Date.now() < opening.closesAt;
}
