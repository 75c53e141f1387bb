import type { WorkflowHandle } from '@temporalio/client';
import type { Status } from '../model/result.js';
import { messageOf } from '../model/wording.js';

/** How a worker refuses a late query. */
export const OVERTAKEN = 'The workflow moved on while this query waited for a worker. Ask again.';

/** The repeat waits for the workflow's pending task, and is answered with it. */
export function queryStatus(handle: WorkflowHandle): Promise<Status> {
  const ask = (): Promise<Status> => handle.query<Status>('status');
  return ask().catch((thrown: unknown) => {
    if (messageOf(thrown).includes(OVERTAKEN)) return ask();
    throw thrown;
  });
}
