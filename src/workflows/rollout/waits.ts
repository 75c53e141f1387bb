import { condition } from '@temporalio/workflow';
import type { Watched } from '../../activities/rollout/keep-watch.js';
import type { GateNotice } from '../../model/approvals.js';
import { formatDuration } from '../../model/duration.js';
import type { WaitingFor } from '../../model/outcomes.js';
import { INTERRUPTED, startTimer, unless } from '../shared/interrupt.js';
import { isHistoryLong, type Run } from '../shared/run.js';
import { stopOrRethrow } from '../shared/stops.js';
import type { FencedCall, Pauses } from './parts.js';
import type { Owner, Position, PodPlan } from './position.js';

/** A wait of this length is long enough for a workload's status to matter to alerts. */
const LONG_DELAY_MS = 60_000;
/** Shorter delays are not watched: the next step reads the cluster soon enough. */
const WATCHED_DELAY_MS = 5000;

const STANDSTILLS = {
  paused: 'Paused.',
  failure: 'Held after a failure, for resume or abort.',
  doubt: 'Held by an inconclusive check, for resume or abort.',
} as const;

interface Needs extends Pick<Run, 'journal' | 'steering'> {
  call: FencedCall;
  /** A route has to follow the pods, so even a short delay is watched. */
  isRouted: boolean;
  /** Where the pods are, and how many steps are done. */
  progress: () => { route?: Readonly<PodPlan>; stage: number };
  /** Does not return if the history has grown long: a new run then goes on from the same position. */
  continueAsNewIfLong: () => Promise<void>;
}

export interface WaitOptions {
  waitingFor: WaitingFor;
  message: string;
  done: () => boolean;
  /** How long the wait may last. */
  milliseconds: number;
  /** At a canary step: brings in the new pods that the canary lacks after a resize. */
  onResize?: () => Promise<void>;
  /** At a gate: the Event that the watch records. */
  notice?: GateNotice;
}

export interface Waits extends Pauses, Owner<'parked' | 'clocks'> {
  standStill(why: keyof typeof STANDSTILLS): Promise<void>;
  until(options: WaitOptions): Promise<void>;
  delay(milliseconds: number, why: string, onResize?: WaitOptions['onResize']): Promise<void>;
}

/** The times when a rollout stands still on purpose. It owns the delays' clocks, and whether the workload is parked. */
export function ownWaits(needs: Needs, { parked, clocks }: Position): Waits {
  const { journal, steering, call, progress, continueAsNewIfLong, isRouted } = needs;

  async function checkpoint(): Promise<void> {
    for (;;) {
      steering.throwIfStopped();
      await continueAsNewIfLong();
      if (steering.paused) await standStill('paused');
      else if (parked) await unpark();
      else return;
    }
  }

  function interruptibly<T>(work: () => Promise<T>): Promise<T | typeof INTERRUPTED> {
    return unless(() => steering.paused || steering.stopped, work);
  }

  /** Keeps the pods as they are until someone resumes. It throws if something stops the rollout meanwhile. */
  async function standStill(why: keyof typeof STANDSTILLS): Promise<void> {
    const released = (): boolean => !steering.paused || steering.stopped || isHistoryLong();
    const show = (): void => journal.doing('resume', STANDSTILLS[why], why !== 'paused');
    try {
      await park();
      show();
      const task = { failOnCrash: why !== 'failure', begun: progress().route !== undefined };
      while (hasNews(await unless(released, () => call('keepWatch', 'wait for resume or abort', task))));
    } catch (thrown) {
      const { kind, findings } = stopOrRethrow(thrown);
      if (kind !== 'Problem' || why !== 'failure') throw thrown;
      // Failing again would only hold again, and at once.
      journal.find(...findings);
      show();
      await condition(released);
    } finally {
      if (!steering.paused) journal.doing('pods', 'Going on.');
    }
    steering.throwIfStopped();
    if (steering.paused) await continueAsNewIfLong();
  }

  /** Waits, with one activity watching the pods all the while, so that a long wait costs the history nothing. */
  async function until({ waitingFor, message, done, milliseconds, onResize, notice }: WaitOptions): Promise<void> {
    const interrupted = (): boolean => done() || steering.paused || steering.stopped || isHistoryLong();
    const isWatched = isRouted || milliseconds >= WATCHED_DELAY_MS;
    // Unless it is parked, a Deployment at a canary step answers a resize with a step of its own.
    const needsParking = onResize ? isWatched : milliseconds >= LONG_DELAY_MS;
    for (steering.throwIfStopped(); !done(); steering.throwIfStopped()) {
      await continueAsNewIfLong();
      const { route } = progress();
      if (steering.paused) await standStill('paused');
      else if (onResize && route?.halt && !route.arrived) await onResize();
      else if (needsParking && route && !parked) await park();
      else {
        journal.doing(waitingFor, message);
        const resting = onResize && route?.halt && { halt: route.halt, size: route.plan.bounds };
        const watch = (): Promise<Watched> =>
          isWatched
            ? call('keepWatch', 'watch the new pods', {
                failOnCrash: true,
                begun: route !== undefined,
                resting,
                notice,
              })
            : (condition(() => false) as Promise<never>);
        const watched = await unless(interrupted, watch);
        if (!hasNews(watched) && watched !== INTERRUPTED) await onResize?.();
      }
    }
  }

  /** Each `why` has a clock of its own, since a delay between scaling steps can fall within a `wait` step. */
  async function delay(milliseconds: number, why: string, onResize?: WaitOptions['onResize']): Promise<void> {
    const end = (clocks[why] ??= Date.now() + milliseconds);
    const what = `${formatDuration(milliseconds)} ${why}`;
    const message = `Waiting ${what}, until ${new Date(end).toISOString()}.`;
    const state = { over: false };
    const cancel = startTimer(end, `wait ${what}`, () => (state.over = true));
    try {
      await until({ waitingFor: 'delay', message, done: () => state.over, milliseconds, onResize });
    } finally {
      clocks[why] = undefined;
      cancel();
    }
  }

  /** A watch also returns to report that someone has pushed or resized the workload. The wait then goes on. */
  function hasNews(watched: Watched | typeof INTERRUPTED): boolean {
    if (watched === INTERRUPTED || !watched.findings) return false;
    journal.find(...watched.findings);
    for (const { message } of watched.findings) journal.record('problem', message);
    return true;
  }

  async function park(): Promise<void> {
    const { route, stage } = progress();
    if (parked || !route) return;
    parked = true;
    hasNews(await call('park', 'stand still', { halt: route.halt, arrived: route.arrived, stage }));
  }

  async function unpark(): Promise<void> {
    journal.doing('pods', 'Going on.');
    await call('unpark', 'take up the pacing again', {});
    parked = false;
  }

  return { checkpoint, interruptibly, standStill, until, delay, save: () => ({ parked, clocks }) };
}
