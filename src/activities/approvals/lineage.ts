// Who calls an activity, as Temporal reports it. Nothing here comes from an input, a header or a memo.
import { Context as ActivityContext } from '@temporalio/activity';
import { type Client, WorkflowNotFoundError } from '@temporalio/client';
import { runToken } from '../../model/pipeline.js';
import { hasStages, isOurQueue, isOurs, type WorkflowRef } from '../../model/workflow-contract.js';
import { describe } from '../../temporal/runs.js';

export interface Lineage {
  caller: WorkflowRef;
  /** The caller, its release and its pipeline, as far up as each is a run of Rollward's. */
  runs: WorkflowRef[];
  /** The caller is an `apply` with no parent, and so has made up the key of its own undo snapshots. */
  isLoneApply: boolean;
}

type Run = NonNullable<Awaited<ReturnType<typeof describe>>>;

/** By run id. A run's parents never change. */
const known = new Map<string, Lineage>();
const MOST_KEPT = 5000;

export async function callersLineage(): Promise<Lineage> {
  const { client, info } = ActivityContext.current();
  const { workflowId = '', runId = '' } = info.workflowExecution ?? {};
  const lineage = known.get(runId) ?? (await lineageOf(client, workflowId, runId));
  if (known.size >= MOST_KEPT) known.clear();
  known.set(runId, lineage);
  return lineage;
}

async function lineageOf(client: Client, workflowId: string, runId: string): Promise<Lineage> {
  const own = await describe(client, workflowId, runId);
  if (!own) throw new WorkflowNotFoundError('Temporal no longer has this run.', workflowId, runId);
  const runs: WorkflowRef[] = [];
  for (let run: Run | undefined = own; run; run = await parentOf(client, run)) {
    if (!isOurQueue(run.taskQueue) || !(run === own ? isOurs(run.type) : hasStages(run.type))) break;
    runs.push(refOf(run));
  }
  return { caller: refOf(own), runs, isLoneApply: runs.length > 0 && own.type === 'apply' && !own.parentExecution };
}

async function parentOf(client: Client, child: Run): Promise<Run | undefined> {
  const { workflowId, runId } = child.parentExecution ?? {};
  if (!workflowId) return undefined;
  const starter = await describe(client, workflowId, runId ?? undefined);
  if (starter) return starter;
  // The parent has continued as new, and retention has deleted the run that started the child.
  const latest = await describe(client, workflowId);
  return latest && child.workflowId.includes(runToken(refOf(latest))) ? latest : undefined;
}

function refOf({ workflowId, runId, raw }: Run): WorkflowRef {
  return { workflowId, firstRunId: raw.workflowExecutionInfo?.firstRunId || runId };
}
