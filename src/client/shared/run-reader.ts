import { setTimeout as sleep } from 'node:timers/promises';
import type { Client, WorkflowExecutionDescription } from '@temporalio/client';
import { error, type Finding, invalidInput, Problem } from '../../model/findings.js';
import type { Result, Status } from '../../model/result.js';
import { messageOf } from '../../model/wording.js';
import { clusterOf, hasStages, type WorkflowType } from '../../model/workflow-contract.js';
import { withDeadline } from '../../temporal/connection.js';
import { noWorker } from '../../temporal/pollers.js';
import { describe, describeLatest, isRunning, memoOf, type RunRef, resultOfRun } from '../../temporal/runs.js';
import { queryStatus } from '../../temporal/status-query.js';
import { lastTaskOf, workerLacksKey } from './last-task.js';
import { activityMessage, withRefusal } from './pending-activity.js';
import { shellWord } from './wording.js';

const QUERY_TIMEOUT_MS = 3000;
const SETTLING_MS = 5000;
/** A worker that dies costs a workflow task one attempt. */
const FAILING_FROM_ATTEMPT = 3;
const FAILING_TASK = error(
  'Unexpected',
  'Workers take this workflow, and its next task keeps failing. Their log has the cause.',
  'If they were just upgraded, go back to the earlier version, and the workflow will go on.',
);
/** Temporal counts an attempt that ran out of time like one that failed. */
const SLOW_TASK = error(
  'SlowWorker',
  'Workers take this workflow, and have not finished its next task in time.',
  'It goes on by itself when one does. If that lasts, give them more processor time, add one, or read their log.',
);

/** Reads a run's state from the server and, where one answers, from a worker. */
export class RunReader {
  readonly client: Client;
  /** `read` moves this to the next run after a continue-as-new or a reset. */
  ref: RunRef;
  #answer: { status: Status; historyLength: number; at: number } | undefined;
  /** Why the last query failed, if the worker that took it lacks a key. */
  #keyFault: Finding | undefined;

  constructor(client: Client, ref: RunRef) {
    this.client = client;
    this.ref = ref;
  }

  /** A reader of the latest run that has this workflow id. */
  static async open(client: Client, workflowId: string): Promise<RunReader | undefined> {
    const run = await describe(client, workflowId);
    return run && new RunReader(client, run);
  }

  async read(): Promise<Status> {
    const run = await this.#describe();
    const idle = { waitingFor: null, held: false, steerable: isRunning(run), attachedTo: null, journal: [] };
    if (!isRunning(run)) return { ...idle, ...(await this.#resultOf(run)) };

    const status = await this.#query(run);
    if (status?.outcome) return { ...status, outcome: null };
    // A pipeline's activities each concern one stage, and say nothing of the whole.
    const doing = hasStages(run.type) ? undefined : await activityMessage(this.client, run);
    const waitsForPerson = status?.waitingFor === 'resume' || status?.waitingFor === 'approval';
    if (status)
      return withRefusal(this.client, run, { ...status, message: (!waitsForPerson && doing) || status.message });
    const known = { ...idle, ...identify(run), findings: [], ...this.#answer?.status, outcome: null };
    const cause = this.#keyFault ?? (await this.#whySilent(run));
    const findings = [...known.findings, { ...cause, severity: 'warning' as const }];
    return { ...known, findings, message: `Waiting for a worker.${doing ? ` Before that: ${doing}` : ''}` };
  }

  /** The first status that meets the condition, or else the status after a few seconds. */
  async readWhen(condition: (status: Status) => boolean): Promise<Status> {
    for (const deadline = Date.now() + SETTLING_MS; ; await sleep(100)) {
      const status = await this.read();
      if (condition(status) || Date.now() > deadline) return status;
    }
  }

  /** Waits for the end of the run that `read` shows. */
  async result(): Promise<Result> {
    for (;;) {
      const run = await this.#describe();
      const result = await (isRunning(run) ? resultOfRun(this.client, run) : this.#resultOf(run));
      if (result) return result;
    }
  }

  /** Queries a run that has ended, for the journal and the decisions, which its result lacks. */
  lastStatus(): Promise<Status | undefined> {
    return this.#ask(1000);
  }

  async #describe(): Promise<WorkflowExecutionDescription> {
    const { workflowId } = this.ref;
    const run = await describeLatest(this.client, this.ref);
    if (!run)
      throw invalidInput(`Workflow ${workflowId} has been deleted from Temporal.`, 'See the workload with kubectl.');
    if (run.runId !== this.ref.runId) this.#answer = undefined;
    this.ref = { workflowId: run.workflowId, runId: run.runId };
    return run;
  }

  async #whySilent(run: WorkflowExecutionDescription): Promise<Finding> {
    const attempt = run.raw.pendingWorkflowTask?.attempt ?? 1;
    const last = attempt > 1 ? await lastTaskOf(this.client, this.ref) : undefined;
    if (last?.fault) return last.fault;
    if (attempt < FAILING_FROM_ATTEMPT) return noWorker(clusterOf(run.taskQueue));
    return last?.failed ? FAILING_TASK : SLOW_TASK;
  }

  /** The answer changes only with the history, but asking now and then shows whether a worker is still there. */
  async #query({ historyLength }: WorkflowExecutionDescription): Promise<Status | undefined> {
    const cached = this.#answer;
    if (cached?.historyLength === historyLength && Date.now() - cached.at < 3000) return cached.status;
    const status = await this.#ask(QUERY_TIMEOUT_MS);
    if (status) this.#answer = { status, historyLength, at: Date.now() };
    return status;
  }

  #ask(timeoutMs: number): Promise<Status | undefined> {
    const handle = this.client.workflow.getHandle(this.ref.workflowId, this.ref.runId);
    return withDeadline(this.client, () => queryStatus(handle), timeoutMs).catch((thrown: unknown) => {
      // A worker has answered, but this client lacks the key to read the answer.
      if (thrown instanceof Problem) throw thrown;
      this.#keyFault = workerLacksKey(messageOf(thrown));
      return undefined;
    });
  }

  async #resultOf(run: WorkflowExecutionDescription): Promise<Result> {
    const recorded = await withDeadline(this.client, () => resultOfRun(this.client, run));
    if (recorded) return recorded;
    const known = identify(run);
    const outcome = run.status.name === 'TIMED_OUT' ? 'timed-out' : 'terminated';
    const target = `${known.target ?? 'TARGET'} -n ${shellWord(known.namespace ?? 'default')}`;
    const finding = error(
      'Terminated',
      `The workflow ended as ${run.status.name.toLowerCase().replace('_', ' ')}, with no chance to tidy up.`,
      known.type === 'release'
        ? `Deploy it again, or run: rollward undo ${target}`
        : known.type === 'pipeline' || known.type === 'apply'
          ? `See how far it came with: rollward report ${run.runId}`
          : `Start another rollout, or run: rollward recover ${target}, with --finish or --revert`,
    );
    const message = hasStages(known.type)
      ? `The ${known.type} may be left half way. Its stages that were running go on by themselves.`
      : 'The workload may be left half way.';
    return { ...known, outcome, message, findings: [finding] };
  }
}

function identify(run: WorkflowExecutionDescription): Omit<Result, 'outcome' | 'message' | 'findings'> {
  const { namespace = null, target = null } = memoOf(run) ?? {};
  return {
    schemaVersion: 1,
    id: run.workflowId,
    runId: run.runId,
    type: run.type as WorkflowType,
    cluster: clusterOf(run.taskQueue),
    namespace,
    target,
  };
}
