// Objects that are not workloads have no lock's fence. So a worker that was frozen asks Temporal whether it is too late.
import { setTimeout as sleep } from 'node:timers/promises';
import { Context as ActivityContext } from '@temporalio/activity';
import type { WorkflowExecutionDescription } from '@temporalio/client';
import { ignoreNotFound } from '../../temporal/runs.js';
import { asActivity, type Runtime } from './attempt.js';
import type { Context } from './context.js';
import { outwaitingDenial } from './denial.js';
import { NotForThisWorker } from './failures.js';

/** An answer is shared by the writes that follow it this closely. */
const TRUSTED_MS = 250;
const OUTCOME_PATIENCE_MS = 120_000;

export interface Guarded extends Context {
  /** Whether the workflow has gone on without this activity, and has failed. It has then put back all that it knew of. */
  wasGivenUp: () => Promise<boolean>;
}

/** A context whose writes stop once the activity is no longer pending. Another attempt makes the same writes. */
export function whilePending(context: Context): Guarded {
  const activity = ActivityContext.current();
  const { activityId, workflowExecution } = activity.info;
  const describe = (): Promise<WorkflowExecutionDescription | undefined> =>
    activity.client.workflow
      .getHandle(workflowExecution?.workflowId ?? '', workflowExecution?.runId)
      .describe()
      .catch(ignoreNotFound);
  // Even the first write asks: the task may have been handed to this worker while it was frozen.
  let known = { until: 0, isPending: Promise.resolve(false) };
  const isPending = (): Promise<boolean> => {
    if (Date.now() > known.until) {
      const answer = describe().then(
        (run) =>
          run?.status.name === 'RUNNING' &&
          (run.raw.pendingActivities ?? []).some((pending) => pending.activityId === activityId),
      );
      known = { until: Date.now() + TRUSTED_MS, isPending: answer };
    }
    return known.isPending;
  };
  return {
    ...context,
    api: context.api.checkingWrites(async () => {
      if (!(await isPending())) throw new NotForThisWorker('The workflow has gone on without this attempt.');
    }),
    async wasGivenUp() {
      if (await isPending()) return false;
      for (const deadline = Date.now() + OUTCOME_PATIENCE_MS; Date.now() < deadline; await sleep(500)) {
        const status = (await describe())?.status.name;
        if (status !== 'RUNNING') return status === 'FAILED';
      }
      return false;
    },
  };
}

/** An activity of a run that has begun to write: it waits out a denial, and writes only while it is pending. */
export function asWritingActivity<Task, Outcome extends object>(
  runtime: Runtime,
  operation: (context: Guarded, task: Task) => Promise<Outcome>,
): ReturnType<typeof asActivity<Task, Outcome>> {
  return asActivity(runtime, (context, task: Task) => {
    const guarded = whilePending(context);
    return outwaitingDenial(context, () => operation(guarded, task));
  });
}
