import {
  ApplicationFailure,
  defineQuery,
  setCurrentDetails,
  setHandler,
  upsertMemo,
  upsertSearchAttributes,
  workflowInfo,
} from '@temporalio/workflow';
import type { Decision, GateState } from '../../model/approvals.js';
import { type Finding, info, isError } from '../../model/findings.js';
import type { StageStatus } from '../../model/pipeline.js';
import type { ChangeSummary, PlanReport } from '../../model/plan.js';
import type { JournalEntry, Outcome, Result, Status, WaitingFor } from '../../model/result.js';
import type { SchedulerReport } from '../../model/scheduler.js';
import { clusterOf, MEMO_KEY, type Memo, newMemo, type WorkflowType } from '../../model/workflow-contract.js';
import { report } from './report.js';

const KEPT_ENTRIES = 100;
const KEPT_DECISIONS = 20;
const KEPT_FINDINGS = 50;

export interface JournalState {
  memo: Memo;
  searchable: boolean;
  controller?: string;
  scheduler?: SchedulerReport;
  decisions: Decision[];
  findings: Finding[];
  entries: JournalEntry[];
  workers: string[];
  /** When the first run of the chain started, in milliseconds. */
  startedAt?: number;
}

interface Opening extends Pick<Memo, 'namespace' | 'target'> {
  findings?: Finding[];
  /** The search attributes are registered. */
  searchable: boolean;
}

/** All that a run tells the outside world: its memo, the `status` query, the worker's log and its result. */
export class Journal {
  /** The controller that the rollout is filling, once there is one. */
  controller: string | undefined;
  /** The answer to a dry run. */
  plan: PlanReport | undefined;
  scheduler: SchedulerReport | undefined;
  change: ChangeSummary | undefined;
  gates: GateState | undefined;
  decisions: Decision[] = [];
  /** A pipeline's. */
  stages: (() => StageStatus[]) | undefined;
  isDryRun = false;
  held = false;
  /** Why signals can no longer change the course, once that is so. */
  committed: string | undefined;
  attachedTo: string | null = null;

  #memo: Memo;
  #message = 'Reading the input.';
  #waitingFor: WaitingFor | null = null;
  #findings: Finding[] = [];
  #entries: JournalEntry[] = [];
  #workers = new Set<string>();
  #searchable = false;
  #startedAt = workflowInfo().startTime.getTime();

  constructor(type: WorkflowType) {
    this.#memo = newMemo(type, clusterOf(workflowInfo().taskQueue));
    setHandler(defineQuery<Status>('status'), () => ({
      ...this.#result(),
      waitingFor: this.#waitingFor,
      held: this.held,
      steerable: this.committed === undefined,
      attachedTo: this.attachedTo,
      ...(this.change && { change: this.change }),
      gates: this.gates?.names,
      gate: this.gates?.waiting[0],
      decisions: this.decisions,
      journal: this.#entries,
    }));
  }

  /** A run's first act, so that even a refused one is found under its workload. */
  open({ namespace, target, searchable, findings = [] }: Opening, digest: string | null): void {
    this.#searchable = searchable;
    this.remember({ namespace, target, targets: target ? [target] : [], digest });
    this.find(...findings);
    report(this.#memo, { event: 'start', message: 'Started.' });
  }

  remember(changes: Partial<Memo>): void {
    this.#memo = { ...this.#memo, ...changes };
    upsertMemo({ [MEMO_KEY]: this.#memo });
    const { cluster, namespace, targets } = this.#memo;
    if (!this.#searchable || !changes.targets || namespace === null) return;
    upsertSearchAttributes([
      { key: { name: 'RollwardCluster', type: 'KEYWORD' }, value: cluster },
      { key: { name: 'RollwardNamespace', type: 'KEYWORD' }, value: namespace },
      { key: { name: 'RollwardTargets', type: 'KEYWORD_LIST' }, value: targets.length > 0 ? targets : null },
    ]);
  }

  save(): JournalState {
    const { controller, scheduler, decisions } = this;
    const own = { memo: this.#memo, searchable: this.#searchable, findings: this.#findings, entries: this.#entries };
    return { ...own, controller, scheduler, decisions, workers: [...this.#workers], startedAt: this.#startedAt };
  }

  restore(state: JournalState): void {
    this.controller = state.controller;
    this.scheduler = state.scheduler;
    this.decisions = state.decisions;
    this.#searchable = state.searchable;
    this.#findings = state.findings;
    this.#entries = state.entries;
    this.#workers = new Set(state.workers);
    this.#startedAt = state.startedAt ?? this.#startedAt;
    this.remember(state.memo);
  }

  /** Says what is happening now. */
  doing(waitingFor: WaitingFor | null, message: string): void {
    if (waitingFor !== this.#waitingFor || message !== this.#message)
      report(
        this.#memo,
        waitingFor ? { event: 'wait', message, waitingFor, held: this.held } : { event: 'step', message },
      );
    this.#waitingFor = waitingFor;
    this.#message = message;
    setCurrentDetails(message);
  }

  /** Says what has happened. */
  note(message: string): void {
    report(this.#memo, { event: 'step', message });
    const number = (this.#entries.at(-1)?.number ?? 0) + 1;
    this.#entries = [...this.#entries, { number, at: new Date().toISOString(), message }].slice(-KEPT_ENTRIES);
  }

  find(...findings: Finding[]): void {
    const isNew = (finding: Finding): boolean => !this.#findings.some(({ message }) => message === finding.message);
    // What was forgiven at a resume, and has happened again, is an error again.
    this.#findings = this.#findings.map(
      (known) => findings.find(({ message, severity }) => message === known.message && severity === 'error') ?? known,
    );
    this.#findings = [...this.#findings, ...findings.filter(isNew)].slice(-KEPT_FINDINGS);
  }

  /** The answer to an `approve`, a `retry` or a `skip`. The memo puts it in the history, for the audit trail. */
  decide(key: string, decision: Decision): void {
    this.note(decision.message);
    this.decisions = [...this.decisions, decision].slice(-KEPT_DECISIONS);
    upsertMemo({ [key]: decision });
  }

  /** After a resume, what had stopped the rollout is no longer the cause of its outcome. */
  forgiveErrors(): void {
    this.#findings = this.#findings.map((finding) =>
      finding.severity === 'error' ? { ...finding, severity: 'warning', remedy: '' } : finding,
    );
  }

  /** Two healthy workers share a rollout's activities, so each is announced only once. */
  sawAttempt(worker: string, attempt: number): void {
    const newcomer = this.#workers.size > 0 && !this.#workers.has(worker);
    this.#workers.add(worker);
    if (!newcomer && attempt === 1) return;
    const what = this.controller ? `with existing controller ${this.controller}` : 'from where it stood';
    this.find(info('Resumed', `Continuing ${what}, on worker ${worker}.`));
  }

  /** Only a good outcome completes the workflow. Any other fails it, so that Temporal's CLI and UI show it. */
  conclude(outcome: Outcome, message: string): Result {
    this.#message = message;
    this.#waitingFor = null;
    this.held = false;
    setCurrentDetails(message);
    this.remember({ outcome });
    const result = this.#result();
    report(this.#memo, {
      event: 'outcome',
      message,
      outcome,
      dryRun: result.dryRun ?? false,
      seconds: Math.max(0, Date.now() - this.#startedAt) / 1000,
      causes: result.findings.filter(isError).map(({ code }) => code),
    });
    if (outcome === 'succeeded' || outcome === 'unchanged') return result;
    const causes = result.findings
      .filter(({ severity }) => severity === 'error')
      .flatMap((cause) => [cause.message, cause.remedy]);
    const failure = ApplicationFailure.create({
      type: outcome,
      message: [message, ...causes].filter(Boolean).join(' '),
      details: [result],
      nonRetryable: true,
    });
    // The outcome is no fault in the code, and a stack would bury it in the Temporal CLI's output.
    failure.stack = '';
    throw failure;
  }

  #result(): Result {
    const { workflowId: id, runId } = workflowInfo();
    const { type, outcome, cluster, namespace, target } = this.#memo;
    return {
      schemaVersion: 1,
      id,
      runId,
      type,
      outcome,
      cluster,
      namespace,
      target,
      message: this.#message,
      scheduler: this.scheduler,
      stages: this.stages?.(),
      ...(this.isDryRun && { dryRun: true }),
      ...(this.plan && { dryRun: true, ...this.plan }),
      findings: this.#findings,
    };
  }
}
