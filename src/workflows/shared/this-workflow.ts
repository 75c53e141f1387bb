import { workflowInfo } from '@temporalio/workflow';
import type { ParentContext } from '../../model/pipeline.js';
import type { WorkflowRef } from '../../model/workflow-contract.js';

export function thisWorkflow(): WorkflowRef {
  const { workflowId, firstExecutionRunId: firstRunId } = workflowInfo();
  return { workflowId, firstRunId };
}

/**
 * Anyone can pass a second argument, and Temporal passes it again to each retry and each run of a cron schedule. It counts
 * only if it names the run that this one continues, which nobody knows beforehand. Release 0.1.0 named none.
 */
export function isHandedOver(secondArgument: { runId?: string } | undefined): boolean {
  const { continuedFromExecutionRunId: before, attempt, cronSchedule } = workflowInfo();
  if (!before || !secondArgument) return false;
  return secondArgument.runId === undefined ? attempt === 1 && !cronSchedule : secondArgument.runId === before;
}

/** Anyone can pass a third argument too. It counts only where Temporal says that this run has a parent. */
export function parentContextIn(thirdArgument: unknown): ParentContext | undefined {
  return workflowInfo().parent ? ((thirdArgument ?? undefined) as ParentContext | undefined) : undefined;
}
