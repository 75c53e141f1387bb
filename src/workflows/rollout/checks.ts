import { sleep, workflowInfo } from '@temporalio/workflow';
import type { Ownership, TimedRequest } from '../../activities/index.js';
import { omit } from '../../model/json.js';
import type { Check } from '../../model/steps-schema.js';
import { breachOf, intervalOf, NO_MEASUREMENTS, withMeasurement } from '../../planning/checks/tally.js';
import { unless } from '../shared/interrupt.js';
import { measuresBeforeSuccess } from '../shared/patches.js';
import type { Run } from '../shared/run.js';
import { stopOrRethrow, Stop } from '../shared/stops.js';
import type { Checks } from './parts.js';
import type { CheckProgress, Position } from './position.js';
import type { Waits } from './waits.js';

interface Needs extends Pick<Run, 'journal' | 'steering' | 'call'> {
  waits: Waits;
  request: TimedRequest;
  /** Whether the new version has been brought in. */
  hasBegun: () => boolean;
}

/** One check's series of measurements. */
interface Loop {
  stopped: boolean;
  measuring: boolean;
  /** The measurement that is under way is the last. */
  ending?: boolean;
}

/** Measures beside whatever else the rollout is doing, and owns the tallies. A check past a limit raises the alarm. */
export class CheckRunner implements Checks {
  readonly #needs: Needs;
  readonly #ownership: Ownership;
  readonly #progress: Position['checks'];
  readonly #running = new Map<string, Loop>();

  constructor(needs: Needs, { ownership, checks }: Position) {
    this.#needs = needs;
    this.#ownership = ownership;
    this.#progress = checks;
  }

  save(): Pick<Position, 'checks'> {
    return { checks: this.#progress };
  }

  /** The background checks need new pods to measure. */
  get #background(): Check[] {
    const { hasBegun, request } = this.#needs;
    return hasBegun() && this.#ownership.plan.bounds.replicas > 0 ? (request.checks ?? []) : [];
  }

  doubt(): string | undefined {
    return this.#background.map((check) => this.#progressOf(check).doubt).find(Boolean);
  }

  areConclusive(): boolean {
    return !this.doubt() && this.#background.every((check) => this.#counted(check) > 0);
  }

  startBackground(): void {
    for (const check of this.#background) this.#start(check, check.count ?? Infinity);
  }

  /** Starts the check of a step, and returns the condition that it has passed. */
  startStep(name: string): () => boolean {
    const check = this.#needs.request.steps?.find((step) => step.check?.name === name)?.check;
    if (!check) throw new Error(`The request has no check ${name}.`);
    const { count = (check.failureLimit ?? 0) + 1 } = check;
    this.#start(check, count);
    return () => this.#counted(check) >= count;
  }

  awaitConclusive(): Promise<void> {
    const message = `Waiting for a conclusive measurement of ${this.doubt() ?? 'each background check.'}`;
    return this.#until(message, () => this.areConclusive());
  }

  needLastMeasurement(): boolean {
    return this.#background.length > 0 && measuresBeforeSuccess();
  }

  /** A check's latest measurement may be a whole interval old, and from before most pods were new. */
  async measureOnceMore(): Promise<void> {
    const message = 'Measuring each check once more.';
    // A measurement that is under way still counts, but began too early to be the last.
    for (const [name, loop] of this.#running) {
      if (loop.measuring) loop.ending = true;
      else {
        loop.stopped = true;
        this.#running.delete(name);
      }
    }
    await this.#until(message, () => this.#running.size === 0);
    const goals = this.#background.map((check) => ({ check, count: this.#counted(check) + 1 }));
    for (const { check, count } of goals) {
      this.#progressOf(check).nextAt = 0;
      this.#start(check, count);
    }
    await this.#until(message, () => goals.every(({ check, count }) => this.#counted(check) >= count));
  }

  endOrThrow(): void {
    this.#needs.steering.throwIfStopped();
    this.stopAll();
  }

  stopAll(): void {
    for (const loop of this.#running.values()) loop.stopped = true;
    this.#running.clear();
  }

  /** After a resume, the checks that stopped the rollout start afresh. */
  forgive(): void {
    for (const progress of Object.values(this.#progress)) progress.breached = false;
  }

  #until(message: string, done: () => boolean): Promise<void> {
    return this.#needs.waits.until({ waitingFor: 'check', message, done, milliseconds: 30_000 });
  }

  #progressOf({ name }: Check): CheckProgress {
    // With a prefix, since a check may be called "constructor".
    return (this.#progress[`check ${name}`] ??= {
      tally: NO_MEASUREMENTS,
      taken: 0,
      nextAt: 0,
      breached: false,
    });
  }

  #counted(check: Check): number {
    const { passed, failed } = this.#progressOf(check).tally;
    return passed + failed;
  }

  #start(check: Check, count: number): void {
    if (this.#running.has(check.name)) return;
    const loop: Loop = { stopped: false, measuring: false };
    this.#running.set(check.name, loop);
    void unless(
      () => loop.stopped,
      () => this.#repeat(check, count, loop),
    )
      .catch((thrown: unknown) => {
        if (!loop.stopped) this.#needs.steering.raise(stopOrRethrow(thrown));
      })
      .finally(() => loop.stopped || this.#running.delete(check.name));
  }

  async #repeat(check: Check, count: number, loop: Loop): Promise<void> {
    const { journal, call, hasBegun } = this.#needs;
    // Each measurement stores it in the history, and only a job's pod is made from the manifest.
    const request = check.job ? this.#needs.request : omit(this.#needs.request, 'manifest');
    const progress = this.#progressOf(check);
    // A check that has reached its count may still be in doubt, from its last measurement before the success.
    const isDue = (): boolean => this.#counted(check) < count || progress.doubt !== undefined;
    while (!loop.stopped && !loop.ending && !progress.breached && isDue()) {
      if (progress.nextAt > Date.now()) await sleep(progress.nextAt - Date.now());
      const { lock, plan } = this.#ownership;
      const needsPods = hasBegun() && plan.bounds.replicas > 0;
      const task = { lock, step: 0, check, number: progress.taken + 1, request, needsPods };
      loop.measuring = true;
      const { measurement } = await call('measure', `measure ${check.name}`, task);
      loop.measuring = false;

      journal.record('measurement', `Check ${check.name}: ${measurement.verdict}. ${measurement.message}`);
      progress.taken++;
      progress.tally = withMeasurement(progress.tally, measurement);
      const interval = intervalOf(check, workflowInfo());
      journal.find(...interval.findings);
      progress.nextAt = Date.now() + interval.milliseconds;
      progress.doubt =
        measurement.verdict === 'inconclusive' ? `check ${check.name}. ${measurement.message}` : undefined;
      const breach = breachOf(check, progress.tally, measurement);
      if (!breach) continue;
      const failed = breach.code === 'CheckFailed';
      Object.assign(progress, {
        breached: true,
        nextAt: 0,
        tally: failed ? NO_MEASUREMENTS : { ...progress.tally, inconclusive: 0 },
      });
      // At once: the main function may go on within this same workflow task.
      this.#needs.steering.raise(new Stop(failed ? 'Problem' : 'Inconclusive', [breach]));
      this.#running.delete(check.name);
      loop.stopped = true;
    }
  }
}
