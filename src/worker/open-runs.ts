import type { Client } from '@temporalio/client';
import pLimit from 'p-limit';
import type { WaitingFor } from '../model/outcomes.js';
import { OUR_RUNS } from '../model/workflow-contract.js';
import { queryStatus } from '../temporal/status-query.js';

export interface OpenRun {
  type: string;
  /** `nothing` between two waits, and `unknown` if the run did not answer. */
  waitingFor: WaitingFor | 'nothing' | 'unknown';
  held: boolean;
}

interface Listed {
  type: string;
  workflowId: string;
  runId: string;
}

const TIMEOUT_MS = 4000;
/** Queries share the workers' slots with workflow tasks, and must leave most of them free. */
const AT_ONCE = 4;

/**
 * What every open run on a task queue waits for. No worker's memory could say: a run at a gate may be cached by
 * another worker, or by none. So Temporal lists the runs, and each is asked.
 */
export class OpenRuns {
  readonly #client: Client;
  readonly #taskQueue: string;
  /** A query may cost a replay, and its answer changes only with the history. */
  readonly #answers = new Map<string, { run: OpenRun; events: number }>();

  constructor(client: Client, taskQueue: string) {
    this.#client = client;
    this.#taskQueue = taskQueue;
  }

  async take(): Promise<OpenRun[]> {
    const listed = await this.#list();
    for (const runId of this.#answers.keys()) if (!listed.has(runId)) this.#answers.delete(runId);
    const answers = await pLimit(AT_ONCE).map(listed.values(), (run) =>
      this.#withDeadline(() => this.#ask(run)).catch(
        (): OpenRun => ({ type: run.type, waitingFor: 'unknown', held: false }),
      ),
    );
    return answers.filter((answer) => answer !== undefined);
  }

  async #list(): Promise<Map<string, Listed>> {
    const { workflowService, options } = this.#client;
    const query = `${OUR_RUNS} AND TaskQueue = '${this.#taskQueue}' AND ExecutionStatus = 'Running'`;
    const listed = new Map<string, Listed>();
    let nextPageToken: Uint8Array | undefined;
    do {
      const request = { namespace: options.namespace, query, nextPageToken };
      const page = await this.#withDeadline(() => workflowService.listWorkflowExecutions(request));
      for (const { execution, type } of page.executions) {
        const runId = execution?.runId ?? '';
        listed.set(runId, { type: type?.name ?? '', workflowId: execution?.workflowId ?? '', runId });
      }
      nextPageToken = page.nextPageToken;
    } while (nextPageToken.length > 0);
    return listed;
  }

  /** Gives `undefined` for a run that has ended: Temporal's list lags behind. */
  async #ask({ type, workflowId, runId }: Listed): Promise<OpenRun | undefined> {
    const { workflowService, workflow, options } = this.#client;
    const request = { namespace: options.namespace, execution: { workflowId, runId } };
    const { workflowExecutionInfo: info } = await workflowService.describeWorkflowExecution(request);
    if (info?.closeTime) return undefined;
    const events = Number(info?.historyLength);
    const known = this.#answers.get(runId);
    if (known?.events === events) return known.run;

    const { outcome, waitingFor, held } = await queryStatus(workflow.getHandle(workflowId, runId));
    if (outcome) return undefined;
    const run: OpenRun = { type, waitingFor: waitingFor ?? 'nothing', held };
    this.#answers.set(runId, { run, events });
    return run;
  }

  #withDeadline<T>(call: () => Promise<T>): Promise<T> {
    return this.#client.withDeadline(Date.now() + TIMEOUT_MS, call);
  }
}
