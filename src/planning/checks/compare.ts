// A `compare` check's verdicts, from the counters that it reads.
import { formatDuration } from '../../model/duration.js';
import type { Counted } from '../../model/steps.js';
import type { Compare } from '../../model/steps-schema.js';
import type { Reading } from './reading.js';
import { NO_EVIDENCE, oddsOf, type Window, withWindow } from './sequential-test.js';

const DEFAULT_ALPHA = 0.01;
const DEFAULT_MIN_REQUESTS = 1000;
const SIDES = ['old', 'new'] as const;

/** The counters at one time. A pod is named with its restarts, since a restart resets its counters. */
export interface Look {
  at: number;
  pods: Record<'old' | 'new', string[]>;
}

/** A stored format: what a `compare` check carries from one measurement to the next. */
export interface Comparison {
  version: 1;
  /** When its deadline began. */
  startedAt?: number;
  /** Where the next window begins. */
  from?: Look;
  /** The latest counters were below those at `from`. */
  fell?: boolean;
  /** The `events` query has had a series at some time. */
  hasEvents?: boolean;
  counted: Window;
  logRatios: number[];
}

export function freshComparison(): Comparison {
  const none = { events: 0, total: 0 };
  return { version: 1, counted: { old: none, new: none }, logRatios: NO_EVIDENCE };
}

/** The pods whose counters can be followed from one look to the other. */
export function podsThroughout(from: Look, to: Look): Look['pods'] {
  const both = (side: 'old' | 'new'): string[] => from.pods[side].filter((pod) => to.pods[side].includes(pod));
  return { old: both('old'), new: both('new') };
}

/** Counts the difference between two readings of the same pods' counters. */
export function withCounters(comparison: Comparison, look: Look, before: Window, after: Window): Comparison {
  const rise = (side: 'old' | 'new'): Counted => ({
    events: after[side].events - before[side].events,
    total: after[side].total - before[side].total,
  });
  const window = { old: rise('old'), new: rise('new') };
  // After a failed scrape they come back, and a window from the fall would count all earlier requests again.
  if (SIDES.some((side) => window[side].events < 0 || window[side].total < 0))
    return comparison.fell ? { ...comparison, from: look, fell: false } : { ...comparison, fell: true };
  const next = { ...comparison, from: look, fell: false };
  // There is nothing to compare yet. A side's samples may only be late, so the window stays open for them.
  if (window.old.total === 0 || window.new.total === 0) return { ...comparison, fell: false };
  const add = (side: 'old' | 'new'): Counted => ({
    events: comparison.counted[side].events + window[side].events,
    total: comparison.counted[side].total + window[side].total,
  });
  return {
    ...next,
    counted: { old: add('old'), new: add('new') },
    logRatios: withWindow(comparison.logRatios, window),
  };
}

const rateOf = ({ events, total }: Counted): number => (total > 0 ? events / total : 0);

function describeSide(side: string, counted: Counted): string {
  const percent = Number((100 * rateOf(counted)).toPrecision(3));
  return `${side} pods had ${Math.round(counted.events)} of ${Math.round(counted.total)} (${percent}%)`;
}

/** `isOverdue`: the rollout is to hold, for lack of traffic. */
export function judgeComparison(
  { counted, logRatios, startedAt, hasEvents }: Comparison,
  { alpha = DEFAULT_ALPHA, minRequests = DEFAULT_MIN_REQUESTS }: Pick<Compare, 'alpha' | 'minRequests'>,
  now: number,
  deadlineMs: number,
): Reading & { isOverdue?: true } {
  const [evidence, threshold] = [oddsOf(logRatios), 1 / alpha];
  const figure = (odds: number): string => (odds < 1e6 ? String(Number(odds.toPrecision(3))) : odds.toExponential(1));
  const rates = `${describeSide('The new', counted.new)}, and ${describeSide('the old', counted.old)}.`;
  const odds = `The evidence for a higher rate is ${figure(evidence)}, and ${figure(threshold)} is an alarm.`;
  const reading = (verdict: Reading['verdict'], ...more: string[]): Reading => ({
    verdict,
    value: rateOf(counted.new),
    message: [rates, odds, ...more].join(' '),
    comparison: { ...counted, evidence, threshold },
  });
  if (evidence >= threshold) return reading('failed');
  if (counted.new.total >= minRequests)
    return hasEvents ? reading('passed') : reading('passed', 'The events query has had no series, which counts as 0.');
  const lack = `It needs ${minRequests} requests on the new pods, while the old ones get some too`;
  if (now - (startedAt ?? now) < deadlineMs) return reading('collecting', `${lack}.`);
  return {
    ...reading('inconclusive', `${lack}, and has not had them in ${formatDuration(deadlineMs)}.`),
    isOverdue: true,
  };
}
