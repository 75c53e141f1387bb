import { condition, sleep } from '@temporalio/workflow';
import type { Course, Ending, LockRef } from '../activities/index.js';
import { formatDuration } from '../model/duration.js';
import { error, info } from '../model/findings.js';
import type { Direction, Sizes } from '../model/plan.js';
import { count } from '../model/wording.js';
import type { Goal } from '../planning/verdict.js';
import { type ActivityName, call, type OutcomeOf, type TaskOf } from './calls.js';
import type { Run } from './ownership.js';
import { INTERRUPTED, unless } from './steering.js';
import { asStop, Stop } from './stops.js';
import { describePlan, describeStep } from './summaries.js';

/** A delay of this length is long enough for a workload's status to matter to alerts. */
const LONG_DELAY_MS = 60_000;
/** Shorter delays are not watched: the next step reads the cluster soon enough. */
const WATCHED_DELAY_MS = 5000;

/** A course, and how far along it the rollout is. A hold or a pause carries on from here. */
export interface Route extends Course {
  direction: Direction;
  done: number;
}

/** The moves that a rollout can make while it holds its lock. */
export class Journey {
  readonly #run: Run;
  readonly #lock: LockRef;
  #step = 0;
  #hasStepped = false;
  #parked = false;

  constructor(run: Run, lock: LockRef) {
    this.#run = run;
    this.#lock = lock;
  }

  /** Calls an activity with the next fencing step. */
  act<N extends ActivityName>(name: N, summary: string, task: Omit<TaskOf<N>, 'lock' | 'step'>): Promise<OutcomeOf<N>> {
    const turn = { lock: this.#lock, step: ++this.#step };
    return call(this.#run.journal, name, summary, { ...task, ...turn } as TaskOf<N>);
  }

  /** Takes the route's remaining steps, and returns when the version that it leads to is whole. */
  async travel(route: Route): Promise<void> {
    const { journal, request } = this.#run;
    for (;;) {
      const { start, steps, bounds } = route.plan;
      const step = steps[route.done];
      const from: Sizes = steps[route.done - 1] ?? start;
      if (!step) {
        const summary = `confirm ${count(bounds.replicas, 'ready pod')} of ${route.names.new || 'the new version'}`;
        if (!(await this.#pursue(route, { until: 'whole' }, summary))) continue;
        if (route.direction === 'forward') this.#heedAbort();
        return;
      }
      const { rollDelay = 0 } = request;
      if (route.direction === 'forward' && rollDelay > 0 && this.#hasStepped && from.new > 0 && step.old < from.old) {
        const summary = `see ${count(from.new, 'ready pod')} of ${route.names.new}`;
        if (!(await this.#pursue(route, { until: 'ready', pods: from.new }, summary))) continue;
        await this.#delay(rollDelay);
      }
      const { old } = route.names;
      if (!(await this.#pursue(route, { until: 'scaled', step }, `scale ${describeStep(from, step, route.names)}`)))
        continue;
      journal.note(`Scaled ${describeStep(from, step, { ...route.names, old })}.`);
      route.done++;
      this.#hasStepped = true;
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
      await unless(released, () =>
        this.act('keepWatch', 'wait for resume or abort', { failOnCrash: why === 'paused' }),
      );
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

  async end(ending: Ending): Promise<void> {
    const { journal } = this.#run;
    journal.committed = 'the rollout is ending';
    journal.doing('lock', 'Giving the workload back.');
    const summaries = {
      finish: 'finish: keep the new version, and tidy up',
      revert: 'finish: keep the earlier version, and tidy up',
      leave: 'leave the pods as they are, and tidy up',
    };
    journal.find(...(await this.act('release', summaries[ending], { ending })).findings);
    await this.act('unlock', 'delete the lock', {});
  }

  /** Gives false if the plan had to change on the way. */
  async #pursue(route: Route, goal: Goal, summary: string): Promise<boolean> {
    const { journal, steering } = this.#run;
    const { direction, plan } = route;
    const steerable = direction === 'forward';
    for (;;) {
      if (steerable) await this.#heedPeople();
      journal.doing('pods', `${steerable ? 'Waiting' : 'Rolling back, and waiting'} to ${summary}.`);
      const advanced = await unless(
        () => steerable && (steering.paused || steering.aborted),
        () => this.act('advance', summary, { direction, bounds: plan.bounds, goal }),
      );
      if (advanced === INTERRUPTED) continue;

      journal.find(...advanced.findings);
      route.names = { old: advanced.names.old || route.names.old, new: advanced.names.new || route.names.new };
      if (!advanced.replanned) return true;
      route.plan = advanced.replanned;
      route.done = 0;
      journal.find(
        info('OtherWriter', `Someone else set replicas to ${route.plan.bounds.replicas}, and the rollout follows.`),
      );
      journal.note(`New plan: ${describePlan(route.plan)}.`);
      return false;
    }
  }

  #heedAbort(): void {
    const { abortedBy } = this.#run.steering;
    if (abortedBy !== undefined) throw new Stop('Aborted', [error('Aborted', `Aborted${abortedBy}.`)]);
  }

  async #heedPeople(): Promise<void> {
    const { journal, steering } = this.#run;
    for (;;) {
      this.#heedAbort();
      if (steering.paused) await this.standStill('paused');
      else if (this.#parked) {
        journal.doing('pods', 'Going on.');
        await this.act('unpark', 'take up the pacing again', {});
        this.#parked = false;
      } else return;
    }
  }

  async #park(): Promise<void> {
    if (this.#parked) return;
    this.#parked = true;
    await this.act('park', 'stand still', {});
  }

  async #delay(milliseconds: number): Promise<void> {
    const { journal, steering } = this.#run;
    const until = new Date(Date.now() + milliseconds).toISOString();
    const summary = `wait ${formatDuration(milliseconds)} between steps`;
    const state = { over: false };
    const timer = unless(
      () => steering.aborted || state.over,
      () => sleep(milliseconds, { summary }),
    ).then(() => {
      state.over = true;
    });
    try {
      while (!state.over && !steering.aborted) {
        if (steering.paused) await this.standStill('paused');
        else if (milliseconds >= LONG_DELAY_MS && !this.#parked) await this.#park();
        else {
          journal.doing('delay', `Waiting ${formatDuration(milliseconds)} between steps, until ${until}.`);
          await unless(
            () => state.over || steering.paused || steering.aborted,
            () =>
              milliseconds < WATCHED_DELAY_MS
                ? condition(() => false)
                : this.act('keepWatch', 'watch the new pods', { failOnCrash: true }),
          );
        }
      }
    } finally {
      state.over = true;
      await timer;
    }
  }
}
