// A one-sided sequential test of two rates. docs/reference/steps.md says what it guarantees.
import { sum } from '../../model/json.js';
import type { Counted } from '../../model/steps.js';

/** What each version has counted in one stretch of time. */
export type Window = Record<'old' | 'new', Counted>;

/** The alternatives: the new rate is this many times the old. Stored evidence has one number for each. */
const RATIOS: readonly number[] = [1.25, 1.5, 2, 3, 5, 10, 30, 100];

export const NO_EVIDENCE = RATIOS.map(() => 0);

/**
 * Adds a window's log-likelihood ratio for each alternative. With equal rates, each event falls on the new pods with
 * their share of that window's requests, whatever the rate is just then. So drift and bursts that hit both cancel out.
 */
export function withWindow(logRatios: number[], { old, new: fresh }: Window): number[] {
  const share = fresh.total / (fresh.total + old.total);
  return RATIOS.map(
    (ratio, index) =>
      (logRatios[index] ?? 0) +
      fresh.events * Math.log(ratio) -
      (fresh.events + old.events) * Math.log1p(share * (ratio - 1)),
  );
}

/** The odds for a higher rate. If it is not higher, they ever reach 1/alpha with a probability of at most alpha (Ville). */
export function oddsOf(logRatios: number[]): number {
  // JSON has no infinity.
  return sum(logRatios.map((log) => Math.exp(Math.min(log, 600)))) / logRatios.length;
}
