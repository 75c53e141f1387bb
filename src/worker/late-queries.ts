import proto from '@temporalio/proto';
import { Worker } from '@temporalio/worker';
import { OVERTAKEN } from '../temporal/status-query.js';

type Handling = Worker['handleActivation'];
type Instance = NonNullable<Parameters<Handling>[0]>;

/** The SDK's name for a query that comes by itself, outside a workflow task. */
const LONE_QUERY = 'legacy_query';
const DESCRIBE_TIMEOUT_MS = 2000;

/**
 * Works around a fault of the SDK. A query that waited for a worker can arrive with events that no workflow task has
 * handled. The SDK runs the workflow on them, caches the result, and sends its commands with the next task, although
 * that task may have more events. The history then fails to replay. Failing the query makes the SDK drop the cached
 * run. test/unit/stock-worker.test.ts says when this class can go.
 */
export class WorkerRefusingLateQueries extends Worker {
  /** The history's length when each cached workflow last ran, if that was in a replay. */
  readonly #replayedTo = new WeakMap<Instance, number | undefined>();

  protected override async handleActivation(...[instance, input]: Parameters<Handling>): ReturnType<Handling> {
    const { runId, jobs, historyLength, isReplaying } = input.activation;
    if (!jobs.some(({ queryWorkflow }) => queryWorkflow?.queryId === LONE_QUERY)) {
      const handled = await super.handleActivation(instance, input);
      // The SDK calls it a replay too when it only answers the queries that came with a task.
      const hasRun = jobs.some(({ queryWorkflow }) => !queryWorkflow);
      if (handled.state && hasRun) this.#replayedTo.set(handled.state, isReplaying ? historyLength : undefined);
      return handled;
    }
    // The replay ended at the history's last event, so no task has been completed with the commands that it made.
    const isLate = instance && this.#replayedTo.get(instance) === historyLength;
    if (!isLate || (await this.#isSettled(instance, historyLength))) return super.handleActivation(instance, input);
    const { WorkflowActivationCompletion } = proto.coresdk.workflow_completion;
    const failed = { failure: { message: OVERTAKEN } };
    const refusal = WorkflowActivationCompletion.encodeDelimited({ runId, failed });
    return { state: instance, output: { close: false, completion: refusal.finish() } };
  }

  /** No task will follow for a run that has closed, or whose last task made no commands. Its queries are safe. */
  async #isSettled({ info: { workflowId, runId } }: Instance, ranAt: number): Promise<boolean> {
    const { client } = this;
    const run = await client
      ?.withDeadline(Date.now() + DESCRIBE_TIMEOUT_MS, () => client.workflow.getHandle(workflowId, runId).describe())
      .catch(() => undefined);
    if (!run) return false;
    return run.closeTime !== undefined || (run.historyLength <= ranAt + 1 && !run.raw.pendingWorkflowTask);
  }
}
