import { ActivityFailure, ApplicationFailure } from '@temporalio/workflow';
import { BUG, VERDICTS } from '../../model/activities.js';
import { asWarning, error, type Finding } from '../../model/findings.js';

/** Why a run cannot go on in its direction. */
export class Stop extends Error {
  readonly kind: (typeof VERDICTS)[number] | 'Aborted' | 'Inconclusive';
  readonly findings: Finding[];

  constructor(kind: Stop['kind'], findings: Finding[]) {
    super(kind);
    this.kind = kind;
    this.findings = findings;
  }
}

function failureIn(thrown: unknown): ApplicationFailure | undefined {
  return thrown instanceof ActivityFailure && thrown.cause instanceof ApplicationFailure ? thrown.cause : undefined;
}

function verdictIn(thrown: unknown): Stop['kind'] | undefined {
  return VERDICTS.find((verdict) => failureIn(thrown)?.type === verdict);
}

/** An activity's own conclusion, as opposed to a cancellation or a timeout. */
export function isVerdict(thrown: unknown): boolean {
  return verdictIn(thrown) !== undefined;
}

/** The findings of an activity that failed on a bug. A local activity's failure comes with no wrapper. */
export function bugOrRethrow(thrown: unknown): Finding[] {
  const failure = thrown instanceof ApplicationFailure ? thrown : failureIn(thrown);
  if (failure?.type !== BUG) throw thrown;
  return failure.details?.[0] as Finding[];
}

/** What is rethrown is a continue-as-new, or else a bug in workflow code, which suspends the run until a worker is fixed. */
export function stopOrRethrow(thrown: unknown): Stop {
  if (thrown instanceof Stop) return thrown;
  if (!(thrown instanceof ActivityFailure)) throw thrown;
  const findings = failureIn(thrown)?.details?.[0] as Finding[] | undefined;
  const unexplained = `${thrown.activityType} failed: ${thrown.cause?.message ?? ''}`;
  return new Stop(
    verdictIn(thrown) ?? 'Problem',
    findings ?? [error('Unexpected', unexplained, "See the worker's log.")],
  );
}

/** For a failure that does not change the outcome. */
export function asWarnings(thrown: unknown): Finding[] {
  return stopOrRethrow(thrown).findings.map(asWarning);
}
