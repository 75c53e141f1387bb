import type { Measurement } from '../../model/steps.js';

/** A measurement, before it is given its check's name and its time. */
export type Reading = Omit<Measurement, 'check' | 'at'>;

export function inconclusive(message: string): Reading {
  return { verdict: 'inconclusive', value: null, message };
}

export function conclusive(passed: boolean, value: number | null, message: string): Reading {
  return { verdict: passed ? 'passed' : 'failed', value, message };
}
