// A `compare` check's verdicts, from the counters that it reads.
import { formatDuration } from '../../model/duration.js';
import type { Counted } from '../../model/steps.js';
import type { Compare } from '../../model/steps-schema.js';
import type { Reading } from './reading.js';
import { NO_EVIDENCE, oddsOf, type Window, withWindow } from './sequential-test.js';

const DEFAULT_ALPHA = 0.01;
const DEFAULT_MIN_REQUESTS = 1000;
/** The old pods must have had this share of `minRequests`, or there is nothing to go by. */
const BASELINE_SHARE = 0.1;
/** After this, one side's requests are dropped, and not set against those that the other gets at a later time. */
const LONGEST_SCRAPE_MS = 90_000;

/** The counters of each pod that has a series. A pod is named with its restarts, since a restart resets its counters. */
export type Look = Record<'old' | 'new', Record<string, Counted>>;

/** A stored format: what a `compare` check carries from one measurement to the next. */
export interface Comparison {
  version: 1;
  /** When its deadline began. */
  startedAt?: number;
  /** Where the next window begins. */
  from: Look;
  /** Since when that window has lacked one side's requests. */
  openSince?: number;
  /** The `events` query has had a series at some time. */
  hasEvents?: boolean;
  counted: Window;
  logRatios: number[];
}

const NONE: Readonly<Counted> = { events: 0, total: 0 };
const add = (a: Counted, b: Counted): Counted => ({ events: a.events + b.events, total: a.total + b.total });

export function freshComparison(): Comparison {
  return { version: 1, from: { old: {}, new: {} }, counted: { old: NONE, new: NONE }, logRatios: NO_EVIDENCE };
}

/**
 * Counts what has been added since the look before. A pod counts only if it has counters in both, and they have not fallen.
 * In a sum over pods, one that missed a scrape would come back with every request of its life.
 */
export function withLook(comparison: Comparison, look: Look, now: number): Comparison {
  const riseOf = (side: 'old' | 'new'): Counted =>
    Object.entries(look[side])
      .map(([pod, latest]) => {
        const { events, total } = comparison.from[side][pod] ?? latest;
        return events > latest.events || total > latest.total
          ? NONE
          : { events: latest.events - events, total: latest.total - total };
      })
      .reduce(add, NONE);
  const window = { old: riseOf('old'), new: riseOf('new') };
  // Pods are scraped at different moments, so the window stays open for a side whose samples may only be late.
  if (window.old.total === 0 || window.new.total === 0) {
    const since = comparison.openSince ?? now;
    const isLate = now - since < LONGEST_SCRAPE_MS;
    const from = (side: 'old' | 'new'): Look['old'] => ({ ...look[side], ...(isLate && comparison.from[side]) });
    return { ...comparison, from: { old: from('old'), new: from('new') }, openSince: isLate ? since : undefined };
  }
  const { counted, logRatios } = comparison;
  return {
    ...comparison,
    from: look,
    openSince: undefined,
    counted: { old: add(counted.old, window.old), new: add(counted.new, window.new) },
    logRatios: withWindow(logRatios, window),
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
  if (counted.new.total >= minRequests && counted.old.total >= minRequests * BASELINE_SHARE)
    return hasEvents ? reading('passed') : reading('passed', 'The events query has had no series, which counts as 0.');
  const lack = `It needs ${minRequests} requests on the new pods, and a tenth of that on the old`;
  if (now - (startedAt ?? now) < deadlineMs) return reading('collecting', `${lack}.`);
  return {
    ...reading('inconclusive', `${lack}, and has not had them in ${formatDuration(deadlineMs)}.`),
    isOverdue: true,
  };
}
