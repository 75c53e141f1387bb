import { CancellationScope, condition, defineSignal, setHandler } from '@temporalio/workflow';
import { isObject } from '../model/json.js';
import type { SignalName } from '../model/workflow-contract.js';
import type { Journal } from './journal.js';
import { isVerdict } from './stops.js';

export const INTERRUPTED = Symbol('interrupted');

/** What people have asked of the run. The handlers only take note; the main function acts. */
export class Steering {
  paused: boolean;
  /** Who asked for the abort, as in " by ada: wrong build". Absent until someone does. */
  abortedBy: string | undefined;
  /** Set while this run only follows another, which is then the one to pause or resume. */
  relay: ((signal: SignalName, sender: unknown) => Promise<void>) | undefined;

  readonly #journal: Journal;

  /** Signals that are already waiting are handled in here, so they act on the state that was carried over. */
  constructor(journal: Journal, paused: boolean) {
    this.paused = paused;
    this.#journal = journal;
    this.#on('pause', (by) => {
      this.paused = true;
      journal.note(`Pause requested${by}.`);
    });
    this.#on('resume', (by) => {
      journal.note(this.paused ? `Resumed${by}.` : `Resume requested${by}, but the rollout is not paused.`);
      this.paused = false;
    });
    this.#on('abort', (by) => {
      this.abortedBy ??= by;
    });
    setHandler(defineSignal('approve'), () => {
      journal.note('An approval was refused: no gate is waiting.');
    });
    CancellationScope.current().cancelRequested.catch(() => {
      this.abortedBy ??= ' by cancelling the workflow';
    });
  }

  get aborted(): boolean {
    return this.abortedBy !== undefined;
  }

  #on(name: SignalName, act: (by: string) => void): void {
    setHandler(defineSignal<[unknown]>(name), (sender) => {
      const by = describeSender(sender);
      const { committed } = this.#journal;
      if (committed) this.#journal.note(`The ${name}${by} came too late: ${committed}.`);
      else if (!this.relay || name === 'abort') act(by);
      else {
        this.relay(name, sender).catch(() => {
          this.#journal.note(`The ${name}${by} came too late: the rollout has ended.`);
        });
      }
    });
  }
}

/** A signal cannot be refused, so whatever it carries is read leniently. */
function describeSender(sender: unknown): string {
  const { actor, reason } = isObject(sender) ? sender : { actor: undefined, reason: sender };
  const who = typeof actor === 'string' && actor ? ` by ${actor.slice(0, 200)}` : '';
  return typeof reason === 'string' && reason ? `${who} (${reason.slice(0, 1000)})` : who;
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
