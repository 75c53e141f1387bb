import { sleep, workflowInfo } from '@temporalio/workflow';
import { breachOf, intervalOf, NO_MEASUREMENTS, withMeasurement } from '../../planning/checks/tally.js';
import { omit } from '../../model/json.js';
import type { Check } from '../../model/steps-schema.js';
import { call } from '../shared/calls.js';
import type { CheckProgress, Position } from './continuation.js';
import type { Run } from '../shared/run.js';
import { unless } from '../shared/steering.js';
import { asStop, Stop } from '../shared/stops.js';

interface Loop {
  stopped: boolean;
  measuring: boolean;
  /** It ends with the measurement that is under way. */
  ending?: boolean;
}

/** Measures beside whatever else the rollout is doing. A check that goes past a limit raises the alarm. */
export class CheckRunner {
  readonly #run: Run;
  readonly #position: Position;
  readonly #running = new Map<string, Loop>();

  constructor(run: Run, position: Position) {
    this.#run = run;
    this.#position = position;
  }

  /** The background checks need new pods to measure. */
  get #background(): Check[] {
    const { route, ownership } = this.#position;
    return route && ownership.plan.bounds.replicas > 0 ? (this.#run.request.checks ?? []) : [];
  }

  /** Why no new step should begin, if the latest measurement of a background check was inconclusive. */
  doubt(): string | undefined {
    return this.#background.map((check) => this.#progressOf(check).doubt).find(Boolean);
  }

  /** Every background check has said something, and none is in doubt. */
  areConclusive(): boolean {
    return !this.doubt() && this.#background.every((check) => this.#counted(check) > 0);
  }

  startBackground(): void {
    for (const check of this.#background) this.#start(check, check.count ?? Infinity);
  }

  hasBackground(): boolean {
    return this.#background.length > 0;
  }

  /** Begins no more measurements, and lets those under way count. Gives the condition that they have ended. */
  windDown(): () => boolean {
    for (const [name, loop] of this.#running) {
      if (loop.measuring) loop.ending = true;
      else {
        loop.stopped = true;
        this.#running.delete(name);
      }
    }
    return () => this.#running.size === 0;
  }

  /** Measures each background check at once, and until that is conclusive. Gives the condition that all have been. */
  startLast(): () => boolean {
    const goals = this.#background.map((check) => ({ check, count: this.#counted(check) + 1 }));
    for (const { check, count } of goals) {
      this.#progressOf(check).nextAt = 0;
      this.#start(check, count);
    }
    return () => goals.every(({ check, count }) => this.#counted(check) >= count);
  }

  /** Gives the condition that it has passed. */
  startStep(name: string): () => boolean {
    const check = this.#run.request.steps?.find((step) => step.check?.name === name)?.check;
    if (!check) throw new Error(`The request has no check ${name}.`);
    const { count = (check.failureLimit ?? 0) + 1 } = check;
    this.#start(check, count);
    return () => this.#counted(check) >= count;
  }

  stopAll(): void {
    for (const loop of this.#running.values()) loop.stopped = true;
    this.#running.clear();
  }

  /** After a resume, the checks that stopped the rollout start afresh. */
  forgive(): void {
    for (const progress of Object.values(this.#position.checks)) progress.breached = false;
  }

  #progressOf({ name }: Check): CheckProgress {
    // With a prefix, since a check may be called "constructor".
    return (this.#position.checks[`check ${name}`] ??= {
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
        if (!loop.stopped) this.#run.steering.raise(asStop(thrown));
      })
      .finally(() => loop.stopped || this.#running.delete(check.name));
  }

  async #repeat(check: Check, count: number, loop: Loop): Promise<void> {
    const { journal } = this.#run;
    // Each measurement stores it in the history, and only a job's pod is made from the manifest.
    const request = check.job ? this.#run.request : omit(this.#run.request, 'manifest');
    const progress = this.#progressOf(check);
    while (!loop.stopped && !loop.ending && !progress.breached && this.#counted(check) < count) {
      if (progress.nextAt > Date.now()) await sleep(progress.nextAt - Date.now());
      const { lock } = this.#position.ownership;
      const needsPods = this.#position.route !== undefined && this.#position.ownership.plan.bounds.replicas > 0;
      const task = { lock, step: 0, check, number: progress.taken + 1, request, needsPods };
      loop.measuring = true;
      const { measurement } = await call(journal, 'measure', `measure ${check.name}`, task);
      loop.measuring = false;

      journal.note(`Check ${check.name}: ${measurement.verdict}. ${measurement.message}`);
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
      this.#run.steering.raise(new Stop(failed ? 'Problem' : 'Inconclusive', [breach]));
      this.#running.delete(check.name);
      loop.stopped = true;
    }
  }
}
