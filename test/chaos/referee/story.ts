import type { Draw, FaultType } from '../draw.js';

export const PROMISES = {
  1: 'floor and ceiling',
  2: 'it continues',
  3: 'the outcome is true',
  4: 'nothing is left behind',
  5: 'parked above the floor',
  6: 'a closed gate holds',
  7: 'no claim is deleted',
  8: 'no request is lost',
};

export interface Violation {
  promise: keyof typeof PROMISES;
  message: string;
}

export interface Span {
  type: FaultType;
  from: number;
  to: number;
}

/** A rollout that was started, and what it said of itself. */
export interface Attempt {
  id: string;
  image: string;
  onConflict: string;
  aborted?: boolean;
  /** `rollward recover` took it over, and the result is that command's. */
  recovered?: boolean;
  /** The codes of its errors, if it came to a hold. The chaos then aborts it. */
  held?: string[];
  result?: { outcome: string | null; message: string; findings: { code: string; severity: string; message: string }[] };
}

/** All that the referee is told: what was asked for, and what the chaos did. */
export interface Story {
  draw: Draw;
  /** The rollouts, a pipeline's own included. */
  attempts: Attempt[];
  /** Or the release, which is steered in the same way. */
  pipeline?: Attempt;
  /** A release's manifests. `old` is empty for a first install, and `since` is a resourceVersion from before the run. */
  revisions?: { old: any[]; new: any[]; since: number };
  /** Each with a resourceVersion from before it was sent. */
  approvals: { image: string; version: number }[];
  failedQueries: { id: string; from: number; to: number; message: string }[];
  /** The uids of the pods that it deleted. */
  deleted: Set<string>;
  /** Each with the resourceVersion of its write. */
  resizes: { version: number; size: number }[];
  /** The generations of the route that it wrote. */
  reapplied?: number[];
  /** When this run's requests were kept waiting. */
  delays: Span[];
  /** When a process was down or frozen, whichever run caused it. */
  outages: Span[];
}

export const workflowsOf = ({ pipeline, attempts }: Story) => [...(pipeline ? [pipeline] : []), ...attempts];
export const hasEnded = (story: Story) => workflowsOf(story).every(({ result }) => result);
export const overlaps = (span: Span, from: number, to: number) => span.from <= to && span.to >= from;
