import type { Decision, GateState } from './approvals.js';
import type { Finding, FindingCode } from './findings.js';
import { EXIT_CODES, type Outcome, type WaitingFor } from './outcomes.js';
import type { StageStatus } from './pipeline.js';
import type { PlanReport } from './plan.js';
import type { WorkflowType } from './workflow-contract.js';
import type { WeightSince } from './traffic.js';

export const EXIT = { ok: 0, unreachable: 1, badInput: 2, needsPerson: 4, busy: 6, stillRunning: 7 } as const;

/** A dry run's result also has the fields of its plan. */
export interface Result extends Partial<PlanReport> {
  dryRun?: true;
  /** Of a pipeline. */
  stages?: StageStatus[];
  /** Behind a route: the latest changes of weight, oldest first. */
  trafficWeights?: WeightSince[];
  schemaVersion: 1;
  id: string | null;
  runId: string | null;
  type: WorkflowType;
  outcome: Outcome | null;
  cluster: string | null;
  namespace: string | null;
  target: string | null;
  /** One sentence: how it ended, or what it is doing. */
  message: string;
  findings: Finding[];
}

export interface JournalEntry {
  /** Counts from 1, so that a follower knows which entries it has shown. */
  number: number;
  at: string;
  message: string;
}

/** A rollout's steps in words, and how many of them are done. */
export interface Outline {
  steps: string[];
  done: number;
}

/** The answer to the `status` query. */
export interface Status extends Result {
  waitingFor: WaitingFor | null;
  /** Stopped after a failure, until someone resumes or aborts it. */
  held: boolean;
  /** False once it is rolling back or ending, when a pause or an abort would come too late. */
  steerable: boolean;
  /** The rollout with the same request that this one follows. */
  attachedTo: string | null;
  /** The names of its gates, the one that is waiting, and what became of the latest approvals. */
  gates?: string[];
  gate?: GateState['waiting'][number];
  /** Every gate that is waiting, of which `gate` is the first. */
  waitingGates?: GateState['waiting'];
  decisions?: Decision[];
  /** Of a rollout, once it has a plan. */
  outline?: Outline;
  /** The latest things that happened. */
  journal: JournalEntry[];
}

/** What a waiting activity last saw. It travels in heartbeats, so it can be read while no worker is running. */
export interface Progress {
  message: string;
  /** Time spent watching since anything last advanced; a retry carries on from it. */
  stalledMs?: number;
  mostReady?: number;
}

const NOT_THE_INPUTS_FAULT: readonly FindingCode[] = [
  'ClusterUnreachable',
  'TemporalDenied',
  'TemporalTls',
  'TemporalUnreachable',
  'NoWorker',
  'SetupFailed',
  'Unexpected',
];

export function exitCode({ outcome, findings }: Pick<Result, 'outcome' | 'findings'>): number {
  if (outcome !== null && outcome !== 'refused') return EXIT_CODES[outcome];
  const codes = findings.filter(({ severity }) => severity === 'error').map(({ code }) => code);
  if (codes.some((code) => NOT_THE_INPUTS_FAULT.includes(code))) return EXIT.unreachable;
  if (outcome === null) return EXIT.stillRunning;
  return codes.includes('Busy') || codes.includes('StaleRender') ? EXIT.busy : EXIT.badInput;
}
