import {
  type Client,
  type WorkflowExecutionDescription,
  type WorkflowExecutionInfo,
  WorkflowNotFoundError,
} from '@temporalio/client';
import { MEMO_KEY, type Memo } from '../model/workflow-contract.js';
import { latestRunOf } from './await-result.js';
import { withDeadline } from './connection.js';

export interface RunRef {
  workflowId: string;
  runId: string;
}

/** What a description and a list's entry have in common. */
export type RunInfo = Omit<WorkflowExecutionInfo, 'raw'>;

const ONLY_THE_CLOSE_EVENT = 2;

export async function describe(
  client: Client,
  workflowId: string,
  runId?: string,
): Promise<WorkflowExecutionDescription | undefined> {
  try {
    return await withDeadline(client, () => client.workflow.getHandle(workflowId, runId).describe());
  } catch (thrown) {
    if (thrown instanceof WorkflowNotFoundError) return undefined;
    throw thrown;
  }
}

/** Like `describe`, but follows every continue-as-new and reset to the latest run. */
export async function describeLatest(
  client: Client,
  workflowId: string,
  runId: string,
): Promise<WorkflowExecutionDescription | undefined> {
  const run = await describe(client, workflowId, runId);
  const firstRunId = run?.raw.workflowExecutionInfo?.firstRunId;
  if (run?.status.name === 'TERMINATED' && firstRunId)
    return (await withDeadline(client, () => latestRunOf(client, { workflowId, firstRunId }))) ?? run;
  if (run?.status.name !== 'CONTINUED_AS_NEW') return run;
  const { history } = await withDeadline(client, () =>
    client.workflowService.getWorkflowExecutionHistory({
      namespace: client.options.namespace,
      execution: { workflowId, runId },
      // eslint-disable-next-line @typescript-eslint/no-unsafe-enum-assignment -- the client does not export this enum
      historyEventFilterType: ONLY_THE_CLOSE_EVENT,
    }),
  );
  const next = history?.events?.at(-1)?.workflowExecutionContinuedAsNewEventAttributes?.newExecutionRunId;
  return next ? describeLatest(client, workflowId, next) : run;
}

export function memoOf({ memo }: RunInfo): Memo | undefined {
  return memo?.[MEMO_KEY] as Memo | undefined;
}
