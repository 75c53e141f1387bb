import { ActivityFailure, ApplicationFailure } from '@temporalio/workflow';
import { error, type Finding } from '../../model/findings.js';

const VERDICTS = ['Problem', 'Superseded', 'Undone', 'LockLost'] as const;

/** Why a rollout cannot go on in its direction. */
export class Stop extends Error {
  readonly kind: (typeof VERDICTS)[number] | 'Aborted' | 'Inconclusive';
  readonly findings: Finding[];

  constructor(kind: Stop['kind'], findings: Finding[]) {
    super(kind);
    this.kind = kind;
    this.findings = findings;
  }
}

function causeOf(thrown: unknown): unknown {
  return thrown instanceof ActivityFailure ? thrown.cause : undefined;
}

function verdictIn(thrown: unknown): Stop['kind'] | undefined {
  const cause = causeOf(thrown);
  return VERDICTS.find((verdict) => cause instanceof ApplicationFailure && cause.type === verdict);
}

/** An activity's own conclusion, as opposed to a cancellation or a timeout. */
export function isVerdict(thrown: unknown): boolean {
  return verdictIn(thrown) !== undefined;
}

/** Anything but a failed activity is a fault in this code. It is rethrown, which suspends the run until that is fixed. */
export function asStop(thrown: unknown): Stop {
  if (thrown instanceof Stop) return thrown;
  if (!(thrown instanceof ActivityFailure)) throw thrown;
  const cause = causeOf(thrown);
  const findings = cause instanceof ApplicationFailure ? (cause.details?.[0] as Finding[] | undefined) : undefined;
  const unexplained = error(
    'Unexpected',
    `${thrown.activityType} failed: ${thrown.cause?.message ?? ''}`,
    "See the worker's log.",
  );
  return new Stop(verdictIn(thrown) ?? 'Problem', findings ?? [unexplained]);
}
