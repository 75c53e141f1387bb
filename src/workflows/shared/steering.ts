import { CancellationScope, condition, defineSignal, setHandler, workflowInfo } from '@temporalio/workflow';
import { error } from '../../model/findings.js';
import { isObject } from '../../model/json.js';
import type { SnapshotRef } from '../../model/pipeline.js';
import type { Sender, SignalName } from '../../model/workflow-contract.js';
import type { Handover } from '../rollout/continuation.js';
import { Gates } from './gates.js';
import type { Journal } from './journal.js';
import { abortsAnyMove } from './patches.js';
import { describeSender, readSender } from './sender.js';
import { isVerdict, Stop } from './stops.js';

export const INTERRUPTED = Symbol('interrupted');

/** What people have asked of the run. The handlers only take note; the main function acts. */
export class Steering {
  paused: boolean;
  /** Who asked for the abort, as in " by on-call (wrong build)". Absent until someone does. */
  abortedBy: string | undefined;
  /** The same, for the audit records of what the abort starts. */
  abortSender: Sender | undefined;
  /** Set while this run only follows another, which is then the one to pause or resume. */
  relay: ((signal: SignalName, sender: unknown) => Promise<void>) | undefined;
  /** Raised by what runs beside the main function: a check, or a gate's deadline. */
  alarm: Stop | undefined;
  readonly gates: Gates;
  /** Set when the abort is part of a pipeline's undo: the configuration to restore first. */
  parentUndoes: SnapshotRef[] | undefined;

  readonly #journal: Journal;
  /** The work that an abort would cancel. */
  readonly #abortable = new Set<CancellationScope>();

  /** Signals that are already waiting are handled in here, so they act on the state that was carried over. */
  constructor(journal: Journal, carried?: Handover) {
    this.paused = carried?.paused ?? false;
    this.gates = new Gates(journal, carried?.gates);
    this.#journal = journal;
    this.#on('pause', (by) => {
      this.paused = true;
      journal.note(`Pause requested${by}.`);
    });
    this.#on('resume', (by) => {
      journal.note(this.paused ? `Resumed${by}.` : `Resume requested${by}, but the rollout is not paused.`);
      this.paused = false;
    });
    this.#on('abort', (by, payload) => {
      if (workflowInfo().parent && isObject(payload) && Array.isArray(payload.configs))
        this.parentUndoes = payload.configs as SnapshotRef[];
      this.abortSender ??= readSender(payload);
      this.#abort(by);
    });
    CancellationScope.current().cancelRequested.catch(() => {
      this.#abort(' by cancelling the workflow');
    });
  }

  get aborted(): boolean {
    return this.abortedBy !== undefined;
  }

  get stopped(): boolean {
    return this.aborted || this.alarm !== undefined;
  }

  /** A failure outranks a doubt. */
  raise(alarm: Stop): void {
    if (!this.alarm || this.alarm.kind === 'Inconclusive') this.alarm = alarm;
  }

  abortion(): Stop {
    return new Stop('Aborted', [error('Aborted', `Aborted${this.abortedBy ?? ''}.`)]);
  }

  /** For work that only an abort interrupts, which it then throws. Unlike `unless`, it waits on no condition, and so changes no order of commands. */
  async untilAborted<T>(work: () => Promise<T>): Promise<T> {
    if (this.aborted && abortsAnyMove()) throw this.abortion();
    const scope = new CancellationScope();
    this.#abortable.add(scope);
    try {
      return await scope.run(work);
    } catch (thrown) {
      throw scope.consideredCancelled && !isVerdict(thrown) ? this.abortion() : thrown;
    } finally {
      this.#abortable.delete(scope);
    }
  }

  #abort(by: string): void {
    this.abortedBy ??= by;
    if (this.#abortable.size > 0 && abortsAnyMove()) for (const scope of this.#abortable) scope.cancel();
  }

  #on(name: SignalName, act: (by: string, payload: unknown) => void): void {
    setHandler(defineSignal<[unknown]>(name), (sender) => {
      const by = describeSender(readSender(sender));
      const { committed } = this.#journal;
      if (committed) this.#journal.note(`The ${name}${by} came too late: ${committed}.`);
      else if (!this.relay || name === 'abort') act(by, sender);
      else {
        this.relay(name, sender).catch(() => {
          this.#journal.note(`The ${name}${by} came too late: the rollout has ended.`);
        });
      }
    });
  }
}

/** Runs `work`, and cancels it when `interrupted` comes true. Work that finishes anyway keeps its result. */
export async function unless<T>(interrupted: () => boolean, work: () => Promise<T>): Promise<T | typeof INTERRUPTED> {
  if (interrupted()) return INTERRUPTED;
  const scope = new CancellationScope();
  const state = { done: false };
  const result = scope.run(work);
  const markDone = (): void => {
    state.done = true;
  };
  result.then(markDone, markDone);
  await condition(() => state.done || interrupted());
  if (state.done) return result;
  scope.cancel();
  try {
    return await result;
  } catch (thrown) {
    // On a dead worker the cancellation ends as a timeout. The fence deals with an attempt that lives on.
    if (isVerdict(thrown)) throw thrown;
    return INTERRUPTED;
  }
}
