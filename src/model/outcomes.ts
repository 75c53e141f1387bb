// How a run can end, and what it can wait for until then.

export const EXIT_CODES = {
  succeeded: 0,
  unchanged: 0,
  refused: 2,
  'rolled-back': 3,
  aborted: 3,
  'rollback-failed': 4,
  failed: 4,
  /** The workflow was ended from outside, and had no chance to tidy up. */
  terminated: 4,
  'timed-out': 4,
  superseded: 5,
  /** This run only followed another with the same request, and that one goes on. */
  detached: 7,
} as const;

export type Outcome = keyof typeof EXIT_CODES;
export const OUTCOMES = Object.keys(EXIT_CODES) as Outcome[];

export function isOutcome(word: unknown): word is Outcome {
  return typeof word === 'string' && Object.hasOwn(EXIT_CODES, word);
}

export const WAITS = ['pods', 'delay', 'hook', 'check', 'approval', 'resume', 'lock', 'window'] as const;
export type WaitingFor = (typeof WAITS)[number];
