import type { AuditRecord } from '../model/audit.js';
import type { Outcome } from '../model/outcomes.js';
import { hasStages } from '../model/workflow-contract.js';
import { endOf, startOf } from './filter.js';

export interface Spread {
  count: number;
  medianSeconds: number | null;
  p95Seconds: number | null;
}

export interface Stats {
  since: string | null;
  until: string;
  rollouts: number;
  succeeded: number;
  failed: number;
  superseded: number;
  /** Records that are in no figure, because they are open, changed nothing, or are no rollout. */
  leftOut: number;
  perDay: number | null;
  failureRate: number | null;
  duration: Spread;
  timeToRestore: Spread;
  notRestored: number;
}

const DAY_MS = 86_400_000;
/** These can also end a run that was still waiting for a worker or for the lock. */
const ENDED_FROM_OUTSIDE: Outcome[] = ['aborted', 'terminated', 'timed-out', 'superseded'];
const CHANGED_NOTHING: Outcome[] = ['refused', 'unchanged', 'detached'];

const beginningOf = ({ events }: AuditRecord): string | undefined => events.find(({ type }) => type === 'began')?.at;
const beganAt = (record: AuditRecord): number => Date.parse(beginningOf(record) ?? record.startedAt);

export function statsOf(records: AuditRecord[], period: { since?: number; until: number }): Stats {
  const rollouts = records.filter((record) => isRollout(record) && !wasReset(record, records));
  const succeeded = rollouts.filter(({ outcome }) => outcome === 'succeeded');
  const failed = rollouts.filter(({ outcome }) => outcome !== 'succeeded' && outcome !== 'superseded');
  const restored = failed.flatMap((failure) => timeToRestore(failure, succeeded) ?? []);
  const since = period.since ?? rollouts.reduce((first, record) => Math.min(first, startOf(record)), Infinity);
  const decided = succeeded.length + failed.length;
  return {
    since: Number.isFinite(since) ? new Date(since).toISOString() : null,
    until: new Date(period.until).toISOString(),
    rollouts: rollouts.length,
    succeeded: succeeded.length,
    failed: failed.length,
    superseded: rollouts.length - decided,
    leftOut: records.length - rollouts.length,
    perDay: period.until > since ? rollouts.length / Math.max(1, (period.until - since) / DAY_MS) : null,
    failureRate: decided > 0 ? failed.length / decided : null,
    duration: spreadOf(succeeded.map((record) => endOf(record) - beganAt(record))),
    timeToRestore: spreadOf(restored),
    notRestored: failed.length - restored.length,
  };
}

function isRollout(record: AuditRecord): boolean {
  const { type, outcome, dryRun } = record;
  // The rollouts of a pipeline or a release have records of their own, and an apply moves no pods.
  if (hasStages(type) || type === 'apply') return false;
  if (outcome === null || dryRun || CHANGED_NOTHING.includes(outcome)) return false;
  return !ENDED_FROM_OUTSIDE.includes(outcome) || beginningOf(record) !== undefined;
}

/** A reset terminates a run and carries on in another, so the two are one rollout. */
function wasReset(record: AuditRecord, all: AuditRecord[]): boolean {
  if (record.outcome !== 'terminated') return false;
  return all.some((other) => other.firstRunId === record.firstRunId && endOf(other) > endOf(record));
}

function timeToRestore(failure: AuditRecord, successes: AuditRecord[]): number | undefined {
  if (failure.outcome === 'rolled-back' || failure.outcome === 'aborted') return endOf(failure) - beganAt(failure);
  const repairs = successes.filter((success) => endOf(success) > endOf(failure) && sameWorkload(success, failure));
  return repairs.length > 0 ? Math.min(...repairs.map(endOf)) - beganAt(failure) : undefined;
}

function sameWorkload(a: AuditRecord, b: AuditRecord): boolean {
  return a.cluster === b.cluster && a.namespace === b.namespace && a.targets.some((name) => b.targets.includes(name));
}

function spreadOf(milliseconds: number[]): Spread {
  const sorted = milliseconds.toSorted((a, b) => a - b);
  const count = sorted.length;
  if (count === 0) return { count, medianSeconds: null, p95Seconds: null };
  const at = (index: number): number => sorted[index] ?? 0;
  return {
    count,
    medianSeconds: (at(Math.floor((count - 1) / 2)) + at(Math.floor(count / 2))) / 2000,
    p95Seconds: at(Math.ceil((count * 95) / 100) - 1) / 1000,
  };
}
