import type { WorkflowHandle } from '@temporalio/client';
import type { Status } from '../model/result.js';
import { messageOf } from '../model/wording.js';

/** The message with which `worker/late-queries.ts` refuses a query. */
export const OVERTAKEN = 'The workflow moved on while this query waited for a worker. Ask again.';

/** Repeats a query that was refused as late. The repeat waits for the workflow's pending task, so it is not late. */
export function queryStatus(handle: WorkflowHandle): Promise<Status> {
  const ask = (): Promise<Status> => handle.query<Status>('status');
  return ask().catch((thrown: unknown) => {
    if (messageOf(thrown).includes(OVERTAKEN)) return ask();
    throw thrown;
  });
}
