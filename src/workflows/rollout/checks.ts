import { sleep, workflowInfo } from '@temporalio/workflow';
import type { TimedRequest } from '../../activities/index.js';
import { omit } from '../../model/json.js';
import type { Check } from '../../model/steps-schema.js';
import { breachOf, intervalOf, NO_MEASUREMENTS, withMeasurement } from '../../planning/checks/tally.js';
import { unless } from '../shared/interrupt.js';
import { measuresBeforeSuccess } from '../shared/patches.js';
import type { Run } from '../shared/run.js';
import { stopOrRethrow, Stop } from '../shared/stops.js';
import type { Checks } from './parts.js';
import type { CheckProgress, Owner, Position } from './position.js';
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

export interface CheckRunner extends Checks, Owner<'checks'> {
  startStep(name: string): () => boolean;
  stopAll(): void;
  forgive(): void;
}

/** Measures beside whatever else the rollout is doing, and owns the tallies. A check past a limit raises the alarm. */
export function ownChecks(needs: Needs, { ownership, checks: tallies }: Position): CheckRunner {
  const { journal, steering, call, waits, request, hasBegun } = needs;
  const running = new Map<string, Loop>();

  /** The background checks need new pods to measure. */
  function background(): Check[] {
    return hasBegun() && ownership.plan.bounds.replicas > 0 ? (request.checks ?? []) : [];
  }

  function doubt(): string | undefined {
    return background()
      .map((check) => progressOf(check).doubt)
      .find(Boolean);
  }

  function areConclusive(): boolean {
    return !doubt() && background().every((check) => counted(check) > 0);
  }

  function startBackground(): void {
    for (const check of background()) start(check, check.count ?? Infinity);
  }

  /** Starts the check of a step, and returns the condition that it has passed. */
  function startStep(name: string): () => boolean {
    const check = request.steps?.find((step) => step.check?.name === name)?.check;
    if (!check) throw new Error(`The request has no check ${name}.`);
    const { count = (check.failureLimit ?? 0) + 1 } = check;
    start(check, count);
    return () => counted(check) >= count;
  }

  function awaitConclusive(): Promise<void> {
    const message = `Waiting for a conclusive measurement of ${doubt() ?? 'each background check.'}`;
    return until(message, () => areConclusive());
  }

  function needLastMeasurement(): boolean {
    return background().length > 0 && measuresBeforeSuccess();
  }

  /** A check's latest measurement may be a whole interval old, and from before most pods were new. */
  async function measureOnceMore(): Promise<void> {
    const message = 'Measuring each check once more.';
    // A measurement that is under way still counts, but began too early to be the last.
    for (const [name, loop] of running) {
      if (loop.measuring) loop.ending = true;
      else {
        loop.stopped = true;
        running.delete(name);
      }
    }
    await until(message, () => running.size === 0);
    const goals = background().map((check) => ({ check, count: counted(check) + 1 }));
    for (const { check, count } of goals) {
      progressOf(check).nextAt = 0;
      start(check, count);
    }
    await until(message, () => goals.every(({ check, count }) => counted(check) >= count));
  }

  function endOrThrow(): void {
    steering.throwIfStopped();
    stopAll();
  }

  function stopAll(): void {
    for (const loop of running.values()) loop.stopped = true;
    running.clear();
  }

  /** After a resume, the checks that stopped the rollout start afresh. */
  function forgive(): void {
    for (const progress of Object.values(tallies)) progress.breached = false;
  }

  function until(message: string, done: () => boolean): Promise<void> {
    return waits.until({ waitingFor: 'check', message, done, milliseconds: 30_000 });
  }

  function progressOf({ name }: Check): CheckProgress {
    // With a prefix, since a check may be called "constructor".
    return (tallies[`check ${name}`] ??= {
      tally: NO_MEASUREMENTS,
      taken: 0,
      nextAt: 0,
      breached: false,
    });
  }

  function counted(check: Check): number {
    const { passed, failed } = progressOf(check).tally;
    return passed + failed;
  }

  function start(check: Check, count: number): void {
    if (running.has(check.name)) return;
    const loop: Loop = { stopped: false, measuring: false };
    running.set(check.name, loop);
    void unless(
      () => loop.stopped,
      () => repeat(check, count, loop),
    )
      .catch((thrown: unknown) => {
        if (!loop.stopped) steering.raise(stopOrRethrow(thrown));
      })
      .finally(() => loop.stopped || running.delete(check.name));
  }

  async function repeat(check: Check, count: number, loop: Loop): Promise<void> {
    // Each measurement stores it in the history, and only a job's pod is made from the manifest.
    const sent = check.job ? request : omit(request, 'manifest');
    const progress = progressOf(check);
    // A check that has reached its count may still be in doubt, from its last measurement before the success.
    const isDue = (): boolean => counted(check) < count || progress.doubt !== undefined;
    while (!loop.stopped && !loop.ending && !progress.breached && isDue()) {
      if (progress.nextAt > Date.now()) await sleep(progress.nextAt - Date.now());
      const { lock, plan } = ownership;
      const needsPods = hasBegun() && plan.bounds.replicas > 0;
      const task = {
        lock,
        step: 0,
        check,
        number: progress.taken + 1,
        request: sent,
        needsPods,
        comparison: progress.comparison,
      };
      loop.measuring = true;
      const {
        measurement,
        comparison,
        isOverdue,
        findings = [],
      } = await call('measure', `measure ${check.name}`, task);
      loop.measuring = false;

      journal.record('measurement', `Check ${check.name}: ${measurement.verdict}. ${measurement.message}`);
      journal.find(...findings);
      progress.taken++;
      progress.comparison = comparison ?? progress.comparison;
      progress.tally = withMeasurement(progress.tally, measurement);
      const interval = intervalOf(check, workflowInfo());
      journal.find(...interval.findings);
      progress.nextAt = Date.now() + interval.milliseconds;
      progress.doubt =
        measurement.verdict === 'inconclusive' ? `check ${check.name}. ${measurement.message}` : undefined;
      const breach = breachOf(check, progress.tally, measurement, isOverdue);
      if (!breach) continue;
      const failed = breach.code === 'CheckFailed';
      Object.assign(progress, {
        breached: true,
        nextAt: 0,
        // After a resume, a comparison that lacked traffic keeps its evidence, and has its time anew.
        comparison: failed ? undefined : progress.comparison && { ...progress.comparison, startedAt: undefined },
        tally: failed ? NO_MEASUREMENTS : { ...progress.tally, inconclusive: 0 },
      });
      // At once: the main function may go on within this same workflow task.
      steering.raise(new Stop(failed ? 'Problem' : 'Inconclusive', [breach]));
      running.delete(check.name);
      loop.stopped = true;
    }
  }

  return {
    startBackground,
    startStep,
    doubt,
    areConclusive,
    awaitConclusive,
    needLastMeasurement,
    measureOnceMore,
    endOrThrow,
    stopAll,
    forgive,
    save: () => ({ checks: tallies }),
  };
}
