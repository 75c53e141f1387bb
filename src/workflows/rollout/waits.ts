import { condition, sleep } from '@temporalio/workflow';
import type { Watched } from '../../activities/rollout/keep-watch.js';
import { formatDuration } from '../../model/duration.js';
import type { WaitingFor } from '../../model/result.js';
import { continueIfLong, isLong, type Position } from './continuation.js';
import type { Run } from '../shared/run.js';
import { INTERRUPTED, unless } from '../shared/steering.js';
import { asStop } from '../shared/stops.js';
import type { Act } from './turns.js';

/** A wait of this length is long enough for a workload's status to matter to alerts. */
const LONG_DELAY_MS = 60_000;
/** Shorter delays are not watched: the next step reads the cluster soon enough. */
const WATCHED_DELAY_MS = 5000;

export interface Stay {
  waitingFor: WaitingFor;
  message: string;
  done: () => boolean;
  /** How long it may last. */
  milliseconds: number;
  /** At a halt: brings in the new pods that it lacks, after the workload's size has changed. */
  onResize?: () => Promise<void>;
}

const STANDSTILLS = {
  paused: 'Paused.',
  failure: 'Held after a failure, for resume or abort.',
  doubt: 'Held by an inconclusive check, for resume or abort.',
};

/** The times when a rollout stands still on purpose: pauses, holds, delays and gates. */
export class Waits {
  readonly #position: Position;
  readonly #run: Run;
  readonly #act: Act;

  constructor(run: Run, act: Act, position: Position) {
    this.#position = position;
    this.#run = run;
    this.#act = act;
  }

  /** Throws if the rollout has been aborted, or something that runs beside it has raised the alarm. */
  heedStops(): void {
    const { steering } = this.#run;
    const { alarm } = steering;
    steering.alarm = undefined;
    if (steering.aborted) throw steering.abortion();
    if (alarm) throw alarm;
  }

  /** Returns when the rollout may move on. */
  async heedPeople(): Promise<void> {
    const { journal, steering } = this.#run;
    for (;;) {
      this.heedStops();
      await continueIfLong(this.#run, this.#position);
      if (steering.paused) await this.standStill('paused');
      else if (this.#position.parked) {
        journal.doing('pods', 'Going on.');
        await this.#act('unpark', 'take up the pacing again', {});
        this.#position.parked = false;
      } else return;
    }
  }

  /** Stays as it stands, until someone resumes, or something stops it. */
  async standStill(why: keyof typeof STANDSTILLS): Promise<void> {
    const { journal, steering } = this.#run;
    const released = (): boolean => !steering.paused || steering.stopped || isLong();
    const show = (): void => {
      journal.held = why !== 'paused';
      journal.doing('resume', STANDSTILLS[why]);
    };
    try {
      await this.#park();
      show();
      const task = { failOnCrash: why !== 'failure', begun: this.#position.route !== undefined };
      while (this.#hasNews(await unless(released, () => this.#act('keepWatch', 'wait for resume or abort', task))));
    } catch (thrown) {
      const { kind, findings } = asStop(thrown);
      if (kind !== 'Problem' || why !== 'failure') throw thrown;
      // Failing again would only hold again, and at once.
      journal.find(...findings);
      show();
      await condition(released);
    } finally {
      journal.held = false;
    }
    this.heedStops();
    if (steering.paused) await continueIfLong(this.#run, this.#position);
  }

  /** Waits, with one activity watching the pods all the while, so that its length costs the history nothing. */
  async stay({ waitingFor, message, done, milliseconds, onResize }: Stay): Promise<void> {
    const { journal, steering } = this.#run;
    const interrupted = (): boolean => done() || steering.paused || steering.stopped || isLong();
    for (this.heedStops(); !done(); this.heedStops()) {
      await continueIfLong(this.#run, this.#position);
      const { route, parked } = this.#position;
      if (steering.paused) await this.standStill('paused');
      else if (onResize && route?.halt && !route.arrived) await onResize();
      // Unless it is parked, a Deployment at a halt answers a change of size with a step of its own.
      else if (milliseconds >= (onResize ? WATCHED_DELAY_MS : LONG_DELAY_MS) && route && !parked) await this.#park();
      else {
        journal.doing(waitingFor, message);
        const resting = onResize && route?.halt && { halt: route.halt, size: route.plan.bounds };
        const watch = (): Promise<Watched> =>
          milliseconds < WATCHED_DELAY_MS
            ? (condition(() => false) as Promise<never>)
            : this.#act('keepWatch', 'watch the new pods', { failOnCrash: true, begun: route !== undefined, resting });
        const watched = await unless(interrupted, watch);
        if (!this.#hasNews(watched) && watched !== INTERRUPTED) await onResize?.();
      }
    }
  }

  /** The clock is kept in `clocks` under `why`, since a delay between steps can fall within a step's own wait. */
  async delay(milliseconds: number, why: string, onResize?: Stay['onResize']): Promise<void> {
    const { clocks } = this.#position;
    const until = (clocks[why] ??= Date.now() + milliseconds);
    const what = `${formatDuration(milliseconds)} ${why}`;
    const message = `Waiting ${what}, until ${new Date(until).toISOString()}.`;
    const state = { over: false };
    const cancel = startTimer(until, `wait ${what}`, () => (state.over = true));
    try {
      await this.stay({ waitingFor: 'delay', message, done: () => state.over, milliseconds, onResize });
    } finally {
      clocks[why] = undefined;
      cancel();
    }
  }

  /** Takes note of what a watch has come back to report. The wait then goes on. */
  #hasNews(watched: Watched | typeof INTERRUPTED): boolean {
    if (watched === INTERRUPTED || !watched.findings) return false;
    this.#run.journal.find(...watched.findings);
    for (const { message } of watched.findings) this.#run.journal.note(message);
    return true;
  }

  async #park(): Promise<void> {
    const { parked, route, stage } = this.#position;
    if (parked || !route) return;
    this.#position.parked = true;
    this.#hasNews(await this.#act('park', 'stand still', { halt: route.halt, arrived: route.arrived, stage }));
  }
}

/** Gives the function that cancels it. */
export function startTimer(until: number, summary: string, onTime: () => unknown): () => void {
  const state = { cancelled: false };
  const timer = (): Promise<void> => sleep(Math.max(1, until - Date.now()), { summary });
  void unless(() => state.cancelled, timer).then(() => state.cancelled || onTime());
  return () => {
    state.cancelled = true;
  };
}
