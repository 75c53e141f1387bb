import type { Client } from '@temporalio/client';
import pLimit from 'p-limit';
import type { WaitingFor } from '../model/outcomes.js';
import { OUR_RUNS } from '../model/workflow-contract.js';
import { withDeadline } from '../temporal/connection.js';
import type { RunRef } from '../temporal/runs.js';
import { queryStatus } from '../temporal/status-query.js';

export interface OpenRun {
  type: string;
  /** `nothing` between two waits, and `unknown` if the run did not answer. */
  waitingFor: WaitingFor | 'nothing' | 'unknown';
  held: boolean;
}

interface Listed extends RunRef {
  type: string;
}

/** Queries share the workers' slots with workflow tasks, and must leave most of them free. */
const AT_ONCE = 4;

/**
 * What every open run on a task queue waits for. No worker's memory could say: a run at a gate may be cached by
 * another worker, or by none. So Temporal lists the runs, and each is asked.
 */
export function openRunsReader(client: Client, taskQueue: string): () => Promise<OpenRun[]> {
  // A query may cost a replay, and its answer changes only with the history.
  const answers = new Map<string, { run: OpenRun; events: number }>();

  /** Gives `undefined` for a run that has ended: Temporal's list lags behind. */
  async function ask({ type, workflowId, runId }: Listed): Promise<OpenRun | undefined> {
    const { workflowService, workflow, options } = client;
    const request = { namespace: options.namespace, execution: { workflowId, runId } };
    const { workflowExecutionInfo: info } = await workflowService.describeWorkflowExecution(request);
    if (info?.closeTime) return undefined;
    const events = Number(info?.historyLength);
    const known = answers.get(runId);
    if (known?.events === events) return known.run;

    const { outcome, waitingFor, held, gate } = await queryStatus(workflow.getHandle(workflowId, runId));
    if (outcome) return undefined;
    // A pipeline's gate counts while its other stages move.
    const run: OpenRun = {
      type,
      waitingFor: gate && waitingFor !== 'resume' ? 'approval' : (waitingFor ?? 'nothing'),
      held,
    };
    answers.set(runId, { run, events });
    return run;
  }

  return async () => {
    const listed = await listOpen(client, taskQueue);
    for (const runId of answers.keys()) if (!listed.has(runId)) answers.delete(runId);
    const runs = await pLimit(AT_ONCE).map(listed.values(), (run) =>
      withDeadline(client, () => ask(run)).catch(
        (): OpenRun => ({ type: run.type, waitingFor: 'unknown', held: false }),
      ),
    );
    return runs.filter((run) => run !== undefined);
  };
}

async function listOpen(client: Client, taskQueue: string): Promise<Map<string, Listed>> {
  const { workflowService, options } = client;
  const query = `${OUR_RUNS} AND TaskQueue = '${taskQueue}' AND ExecutionStatus = 'Running'`;
  const listed = new Map<string, Listed>();
  let nextPageToken: Uint8Array | undefined;
  do {
    const request = { namespace: options.namespace, query, nextPageToken };
    const page = await withDeadline(client, () => workflowService.listWorkflowExecutions(request));
    for (const { execution, type } of page.executions) {
      const runId = execution?.runId ?? '';
      listed.set(runId, { type: type?.name ?? '', workflowId: execution?.workflowId ?? '', runId });
    }
    nextPageToken = page.nextPageToken;
  } while (nextPageToken.length > 0);
  return listed;
}
