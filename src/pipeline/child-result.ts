import { isError } from '../model/findings.js';
import type { Result } from '../model/result.js';

/** How a stage's child workflow ended. */
export type ChildResult = Pick<Result, 'outcome' | 'message' | 'findings'> & Partial<Result>;

export function isGood({ outcome }: ChildResult): boolean {
  return outcome === 'succeeded' || outcome === 'unchanged';
}

/** Short, since the state of a thousand stages has to fit in one payload. */
export function summaryOf({ message, findings }: ChildResult): string {
  return [message, findings.find(isError)?.message].filter(Boolean).join(' ').slice(0, 250);
}
