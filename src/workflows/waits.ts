import { condition, sleep } from '@temporalio/workflow';
import { formatDuration } from '../model/duration.js';
import { error } from '../model/findings.js';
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
  /** Until the new version has been brought in, there is nothing to park or to watch. */
  begun = false;
  #parked = false;
  readonly #run: Run;
  readonly #act: Act;

  constructor(run: Run, act: Act) {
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
      if (steering.paused) await this.standStill('paused');
      else if (this.#parked) {
        journal.doing('pods', 'Going on.');
        await this.#act('unpark', 'take up the pacing again', {});
        this.#parked = false;
      } else return;
    }
  }

  /** Stays as it stands, until someone resumes or aborts. */
  async standStill(why: 'paused' | 'held'): Promise<void> {
    const { journal, steering } = this.#run;
    const released = (): boolean => !steering.paused || steering.aborted;
    const show = (): void => {
      journal.doing('resume', why === 'held' ? 'Held after a failure, for resume or abort.' : 'Paused.');
      journal.held = why === 'held';
    };
    try {
      await this.#park();
      show();
      const task = { failOnCrash: why === 'paused', begun: this.begun };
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
  }

  async delay(milliseconds: number): Promise<void> {
    const { journal, steering } = this.#run;
    const length = formatDuration(milliseconds);
    const message = `Waiting ${length} between steps, until ${new Date(Date.now() + milliseconds).toISOString()}.`;
    const state = { over: false };
    const timer = unless(
      () => steering.aborted || state.over,
      () => sleep(milliseconds, { summary: `wait ${length} between steps` }),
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
        else if (milliseconds >= LONG_DELAY_MS && !this.#parked) await this.#park();
        else {
          journal.doing('delay', message);
          await unless(() => state.over || steering.paused || steering.aborted, watch);
        }
      }
    } finally {
      state.over = true;
      await timer;
    }
  }

  async #park(): Promise<void> {
    if (this.#parked || !this.begun) return;
    this.#parked = true;
    await this.#act('park', 'stand still', {});
  }
}
