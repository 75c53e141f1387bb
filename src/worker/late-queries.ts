import proto from '@temporalio/proto';
import { Worker } from '@temporalio/worker';
import { OVERTAKEN } from '../temporal/status-query.js';

type Handling = Worker['handleActivation'];
type Instance = NonNullable<Parameters<Handling>[0]>;

/** The SDK's name for a query that comes by itself, outside a workflow task. */
const LONE_QUERY = 'legacy_query';
const PATIENCE_MS = 2000;

/**
 * A query that has waited for a worker comes with events that no workflow task has dealt with yet. The SDK runs the
 * workflow on them, keeps that state, and later sends its commands. They were decided by a clock that stood still, and
 * without the events that came next, so the history may never replay. Only a failure makes the SDK forget a state.
 */
export class WorkerRefusingLateQueries extends Worker {
  /** The event at which each instance last ran, if that was in a replay. */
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
    // Had that task been completed with commands, their events would have been read before the query.
    const isLate = instance && this.#replayedTo.get(instance) === historyLength;
    if (!isLate || (await this.#isSettled(instance, historyLength))) return super.handleActivation(instance, input);
    const { WorkflowActivationCompletion } = proto.coresdk.workflow_completion;
    const refusal = WorkflowActivationCompletion.encodeDelimited({
      runId,
      failed: { failure: { message: OVERTAKEN } },
    });
    return { state: instance, output: { close: false, completion: refusal.finish() } };
  }

  /** Two kinds of run look late for ever: one terminated with a task pending, and one whose last task had no commands. */
  async #isSettled({ info: { workflowId, runId } }: Instance, ranAt: number): Promise<boolean> {
    const { client } = this;
    const run = await client
      ?.withDeadline(Date.now() + PATIENCE_MS, () => client.workflow.getHandle(workflowId, runId).describe())
      .catch(() => undefined);
    return (
      run?.closeTime !== undefined ||
      (run !== undefined && run.historyLength <= ranAt + 1 && !run.raw.pendingWorkflowTask)
    );
  }
}
