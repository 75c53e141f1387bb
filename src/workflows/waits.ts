import { condition, sleep } from '@temporalio/workflow';
import { formatDuration } from '../model/duration.js';
import { error } from '../model/findings.js';
import { continueIfLong, isLong, type Position } from './continuation.js';
import type { Run } from './run.js';
import { unless } from './steering.js';
import { asStop, Stop } from './stops.js';
import type { Act } from './turns.js';

/** A delay of this length is long enough for a workload's status to matter to alerts. */
const LONG_DELAY_MS = 60_000;
/** Shorter delays are not watched: the next step reads the cluster soon enough. */
const WATCHED_DELAY_MS = 5000;

/** The times when a rollout stands still on purpose: pauses, holds and delays. */
export class Waits {
  readonly #position: Position;
  readonly #run: Run;
  readonly #act: Act;

  constructor(run: Run, act: Act, position: Position) {
    this.#position = position;
    this.#run = run;
    this.#act = act;
  }

  heedAbort(): void {
    const { abortedBy } = this.#run.steering;
    if (abortedBy !== undefined) throw new Stop('Aborted', [error('Aborted', `Aborted${abortedBy}.`)]);
  }

  /** Returns when the rollout may move on, and throws if it has been aborted. */
  async heedPeople(): Promise<void> {
    const { journal, steering } = this.#run;
    for (;;) {
      this.heedAbort();
      await continueIfLong(this.#run, this.#position);
      if (steering.paused) await this.standStill('paused');
      else if (this.#position.parked) {
        journal.doing('pods', 'Going on.');
        await this.#act('unpark', 'take up the pacing again', {});
        this.#position.parked = false;
      } else return;
    }
  }

  /** Stays as it stands, until someone resumes or aborts. */
  async standStill(why: 'paused' | 'held'): Promise<void> {
    const { journal, steering } = this.#run;
    const released = (): boolean => !steering.paused || steering.aborted || isLong();
    const show = (): void => {
      journal.doing('resume', why === 'held' ? 'Held after a failure, for resume or abort.' : 'Paused.');
      journal.held = why === 'held';
    };
    try {
      await this.#park();
      show();
      const task = { failOnCrash: why === 'paused', begun: this.#position.route !== undefined };
      await unless(released, () => this.#act('keepWatch', 'wait for resume or abort', task));
    } catch (thrown) {
      const { kind, findings } = asStop(thrown);
      if (kind !== 'Problem' || why === 'paused') throw thrown;
      // Failing again would only hold again, and at once.
      journal.find(...findings);
      show();
      await condition(released);
    } finally {
      journal.held = false;
    }
    if (steering.paused) await continueIfLong(this.#run, this.#position);
  }

  async delay(milliseconds: number): Promise<void> {
    const { journal, steering } = this.#run;
    const length = formatDuration(milliseconds);
    const until = (this.#position.delayUntil ??= Date.now() + milliseconds);
    const message = `Waiting ${length} between steps, until ${new Date(until).toISOString()}.`;
    const state = { over: false };
    const timer = unless(
      () => steering.aborted || state.over,
      () => sleep(Math.max(1, until - Date.now()), { summary: `wait ${length} between steps` }),
    ).then(() => {
      state.over = true;
    });
    const watch = (): Promise<unknown> =>
      milliseconds < WATCHED_DELAY_MS
        ? condition(() => false)
        : this.#act('keepWatch', 'watch the new pods', { failOnCrash: true, begun: true });
    try {
      while (!state.over && !steering.aborted) {
        if (steering.paused) await this.standStill('paused');
        else if (milliseconds >= LONG_DELAY_MS && !this.#position.parked) await this.#park();
        else {
          journal.doing('delay', message);
          await unless(() => state.over || steering.paused || steering.aborted, watch);
        }
      }
    } finally {
      state.over = true;
      this.#position.delayUntil = undefined;
      await timer;
    }
  }

  async #park(): Promise<void> {
    if (this.#position.parked || !this.#position.route) return;
    this.#position.parked = true;
    await this.#act('park', 'stand still', {});
  }
}
