import type { FindingCode } from './findings.js';
import type { Outcome, WaitingFor } from './result.js';
import type { Memo } from './workflow-contract.js';

/** What a workflow tells the worker that runs it. Findings go by their codes, since their text can quote others. */
export type RunEvent = { message: string } & (
  | { event: 'start' | 'step' }
  | { event: 'wait'; waitingFor: WaitingFor; held: boolean }
  | { event: 'outcome'; outcome: Outcome; dryRun: boolean; seconds: number; causes: FindingCode[] }
);

export type Subject = Pick<Memo, 'type' | 'namespace' | 'target'>;

// An interface would not fit the SDK's index signature.
export type ReportSinks = { rollward: { report(subject: Subject, event: RunEvent): void } };
