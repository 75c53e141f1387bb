import type { FindingCode } from './findings.js';
import type { Outcome, WaitingFor } from './outcomes.js';
import type { Memo } from './workflow-contract.js';

export const EVENT_TYPES = [
  'started',
  'planned',
  'began',
  'step',
  'confirmed',
  'hook',
  'measurement',
  'delay',
  'applied',
  'pruned',
  'config-written',
  'verified',
  'traffic',
  'approved',
  'approval-counted',
  'approval-refused',
  'signal',
  'cancel',
  'stage-started',
  'stage-ended',
  'decided',
  'worker-took-over',
  'problem',
  'rollback',
  'continued',
  'ended',
] as const;

export type EventType = (typeof EVENT_TYPES)[number];

/** Something that has happened to a run. The journal, the worker's log, the metrics and the audit record all take it. */
export interface RunEvent {
  type: EventType;
  message: string;
}

/** The last event of a run. Findings go by their codes, since their text can quote other programs. */
export interface RunEnded extends RunEvent {
  type: 'ended';
  outcome: Outcome;
  dryRun: boolean;
  seconds: number;
  causes: FindingCode[];
}

/** What a run is doing now. */
export interface Wait {
  waitingFor: WaitingFor | null;
  message: string;
  /** It goes on only when a person says so. */
  held: boolean;
}

export type News = RunEvent | RunEnded | Wait;

export type Subject = Pick<Memo, 'type' | 'namespace' | 'target'>;

// An interface would not fit the SDK's index signature.
export type ReportSinks = { rollward: { report(subject: Subject, news: News): void } };
