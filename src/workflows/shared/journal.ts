import {
  ApplicationFailure,
  proxySinks,
  setCurrentDetails,
  upsertMemo,
  upsertSearchAttributes,
  workflowInfo,
} from '@temporalio/workflow';
import type { Decision } from '../../model/approvals.js';
import type { EventType, News, ReportSinks, Wait } from '../../model/events.js';
import { type Reports, reportsIn } from '../../model/extensions.js';
import { type Finding, info, isError } from '../../model/findings.js';
import type { RunProgress } from '../../model/open-run.js';
import type { Outcome, WaitingFor } from '../../model/outcomes.js';
import type { StageStatus } from '../../model/pipeline.js';
import type { ChangeSummary, PlanReport } from '../../model/plan.js';
import type { JournalEntry, Outline, Result, Status } from '../../model/result.js';
import { clusterOf, MEMO_KEY, type Memo, newMemo, type WorkflowType } from '../../model/workflow-contract.js';
import { describeWeight, type WeightSince, withWeights } from '../../model/traffic.js';

const KEPT_ENTRIES = 100;
const KEPT_DECISIONS = 20;
const KEPT_FINDINGS = 50;

/** Feeds the worker's log and metrics. A sink leaves nothing in the history, and is silent during a replay. */
const { rollward: sink } = proxySinks<ReportSinks>();

/** A stored format. */
export interface JournalState extends Reports {
  memo: Memo;
  /** The search attributes are registered. */
  searchable: boolean;
  /** The controller that the rollout is filling, once there is one. */
  controller?: string;
  decisions: Decision[];
  findings: Finding[];
  entries: JournalEntry[];
  workers: string[];
  trafficWeights?: WeightSince[];
  /** When the first run of the chain started, in milliseconds. */
  startedAt?: number;
}

interface Opening extends Pick<Memo, 'namespace' | 'target'>, Pick<JournalState, 'searchable'> {
  findings?: Finding[];
}

interface Details {
  change?: ChangeSummary;
  dryRun?: boolean;
  /** The answer to a dry run. */
  plan?: PlanReport;
  stages?: () => StageStatus[];
  outline?: () => Outline;
  progress?: () => RunProgress | null;
}

/** All that a run tells the outside world: its memo, its status, the worker's log and its result. No decision reads it. */
export class Journal {
  readonly #state: JournalState;
  readonly #details: Details = {};
  #wait: Wait = { waitingFor: null, message: 'Reading the input.', held: false };
  #hold: Wait | undefined;
  readonly #listeners: ((news: News) => void)[] = [];

  constructor(type: WorkflowType, carried?: JournalState) {
    const { taskQueue, startTime } = workflowInfo();
    const blank = { searchable: false, decisions: [], findings: [], entries: [], workers: [] };
    this.#state = { ...blank, memo: newMemo(type, clusterOf(taskQueue)), startedAt: startTime.getTime(), ...carried };
    if (carried) this.remember(carried.memo);
  }

  save(): JournalState {
    return this.#state;
  }

  /** A run's first act, so that even a refused one is found under its workload. */
  open({ namespace, target, searchable, findings = [] }: Opening, digest: string | null): void {
    this.#state.searchable = searchable;
    this.remember({ namespace, target, targets: target ? [target] : [], digest });
    this.find(...findings);
    this.#report({ type: 'started', message: 'Started.' });
  }

  /** The listener hears all that the worker's log does, and in a replay too. */
  listen(listener: (news: News) => void): void {
    this.#listeners.push(listener);
  }

  /** Writes the memo, by which commands find the run. */
  remember(changes: Partial<Memo>): void {
    const memo = (this.#state.memo = { ...this.#state.memo, ...changes });
    upsertMemo({ [MEMO_KEY]: memo });
    if (!this.#state.searchable || !changes.targets || memo.namespace === null) return;
    upsertSearchAttributes([
      { key: { name: 'RollwardCluster', type: 'KEYWORD' }, value: memo.cluster },
      { key: { name: 'RollwardNamespace', type: 'KEYWORD' }, value: memo.namespace },
      { key: { name: 'RollwardTargets', type: 'KEYWORD_LIST' }, value: memo.targets.length > 0 ? memo.targets : null },
    ]);
  }

  show(details: Details): void {
    Object.assign(this.#details, details);
  }

  showReports(source: Reports): void {
    Object.assign(this.#state, reportsIn(source));
  }

  /** Says what the run is doing now. */
  doing(waitingFor: WaitingFor | null, message: string, held = false): void {
    const isNews = waitingFor !== this.#wait.waitingFor || message !== this.#wait.message;
    this.#wait = { waitingFor, message, held };
    if (isNews) this.#report(this.#wait);
    setCurrentDetails((this.#hold ?? this.#wait).message);
  }

  /** Shows a hold in place of whatever else the run is doing, until it is called with no message. */
  showHold(message?: string): void {
    this.#hold = message === undefined ? undefined : { waitingFor: 'resume', message, held: true };
    this.#report(this.#hold ?? this.#wait);
    setCurrentDetails((this.#hold ?? this.#wait).message);
  }

  /** Says what has happened. */
  record(type: EventType, message: string): void {
    this.#report({ type, message });
    const { entries } = this.#state;
    const entry = { number: (entries.at(-1)?.number ?? 0) + 1, at: new Date().toISOString(), message };
    this.#state.entries = [...entries, entry].slice(-KEPT_ENTRIES);
  }

  find(...findings: Finding[]): void {
    // An error that was forgiven at a resume, and has happened again, is an error again.
    const known = this.#state.findings.map(
      (earlier) => findings.find((finding) => finding.message === earlier.message && isError(finding)) ?? earlier,
    );
    const fresh = findings.filter((finding) => !known.some(({ message }) => message === finding.message));
    this.#state.findings = [...known, ...fresh].slice(-KEPT_FINDINGS);
  }

  /** After a resume, the errors that had stopped the run are no longer the cause of its outcome. */
  forgiveErrors(isForgiven: (finding: Finding) => boolean = () => true): void {
    this.#state.findings = this.#state.findings.map((finding) =>
      isError(finding) && isForgiven(finding) ? { ...finding, severity: 'warning', remedy: '' } : finding,
    );
  }

  /** The answer to an `approve`, a `retry` or a `skip`. The memo puts it in the history, for the audit record. */
  decide(key: string, type: EventType, decision: Decision): void {
    this.record(type, decision.message);
    this.#state.decisions = [...this.#state.decisions, decision].slice(-KEPT_DECISIONS);
    upsertMemo({ [key]: decision });
  }

  /** Says so when an activity was taken up again. Two healthy workers share the activities, so each is named once. */
  sawAttempt(worker: string, attempt: number, controller: string | undefined): void {
    const state = this.#state;
    if (controller) state.controller = controller;
    const isKnown = state.workers.includes(worker);
    if (!isKnown) state.workers.push(worker);
    if (attempt === 1 && (isKnown || state.workers.length === 1)) return;
    const what = state.controller ? `with existing controller ${state.controller}` : 'from where it stood';
    this.find(info('Resumed', `Continuing ${what}, on worker ${worker}.`));
  }

  sawWeights(latest: WeightSince[]): void {
    const { trafficWeights: known = [] } = this.#state;
    const weights = withWeights(known, latest);
    for (const { weight } of weights.slice(known.length)) this.record('traffic', describeWeight(weight));
    this.#state.trafficWeights = weights.slice(-KEPT_ENTRIES);
  }

  progress(): RunProgress | null {
    return this.#details.progress?.() ?? null;
  }

  status(): Omit<Status, 'steerable' | 'attachedTo'> {
    const { change } = this.#details;
    const { decisions, entries } = this.#state;
    const plan = { ...(change && { change }), outline: this.#details.outline?.() };
    return { ...this.#result(), ...(this.#hold ?? this.#wait), ...plan, decisions, journal: entries };
  }

  /** Only a good outcome completes the workflow. Any other fails it, so that Temporal's CLI and UI show it. */
  conclude(outcome: Outcome, message: string): Result {
    this.#wait = { waitingFor: null, message, held: false };
    this.#hold = undefined;
    setCurrentDetails(message);
    this.remember({ outcome });
    const result = this.#result();
    const errors = result.findings.filter(isError);
    this.#report({
      type: 'ended',
      message,
      outcome,
      dryRun: result.dryRun ?? false,
      seconds: Math.max(0, Date.now() - (this.#state.startedAt ?? 0)) / 1000,
      causes: errors.map(({ code }) => code),
    });
    if (outcome === 'succeeded' || outcome === 'unchanged') return result;
    const failure = ApplicationFailure.create({
      type: outcome,
      message: [message, ...errors.flatMap((cause) => [cause.message, cause.remedy])].filter(Boolean).join(' '),
      details: [result],
      nonRetryable: true,
    });
    // The outcome is no fault in the code, and a stack would bury it in the Temporal CLI's output.
    failure.stack = '';
    throw failure;
  }

  #report(news: News): void {
    const { type, namespace, target } = this.#state.memo;
    sink.report({ type, namespace, target }, news);
    for (const listener of this.#listeners) listener(news);
  }

  #result(): Result {
    const { workflowId: id, runId } = workflowInfo();
    const { type, outcome, cluster, namespace, target } = this.#state.memo;
    const { dryRun, plan, stages } = this.#details;
    return {
      schemaVersion: 1,
      id,
      runId,
      type,
      outcome,
      cluster,
      namespace,
      target,
      message: this.#wait.message,
      ...reportsIn(this.#state),
      stages: stages?.(),
      trafficWeights: this.#state.trafficWeights,
      ...(dryRun && { dryRun }),
      ...plan,
      findings: this.#state.findings,
    };
  }
}
