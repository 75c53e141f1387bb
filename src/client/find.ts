import type { Client } from '@temporalio/client';
import { invalidInput } from '../model/findings.js';
import { isPipelineTarget, namespaceFor, targetIn } from '../model/target.js';
import {
  hasStages,
  isOurs,
  OUR_RUNS,
  PLAN_ID_PREFIX,
  taskQueueOf,
  usualId,
  WORKFLOW_TYPES,
} from '../model/workflow-contract.js';
import { describe, isRunning, memoOf, type RunInfo, type RunRef } from '../temporal/runs.js';
import { placeOf } from './shared/wording.js';
import { isReleaseTarget } from '../model/release.js';

/** Where a TARGET is looked for. */
export interface Scope {
  cluster: string;
  namespace?: string;
}

const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/;

/** Finds the run that a REF means, and says where it runs. It reads only ids and memos, so it needs no worker. */
export async function findRun(client: Client, ref: string, scope: Scope): Promise<RunRef & Scope> {
  const { cluster } = scope;
  const target = targetIn(ref);
  const namespace = namespaceFor(target, scope.namespace);
  const run =
    (target ? await byTarget(client, target, { cluster, namespace }) : undefined) ?? (await byId(client, ref));
  if (!run) {
    const noun = isPipelineTarget(target) || isReleaseTarget(target) ? 'run' : 'rollout';
    const sought = target ? `of ${target} in cluster ${placeOf(cluster, namespace)}` : `with the id ${ref}`;
    const remedy = 'Check -n and --cluster. REF is kind/name, a workflow id or a run id.';
    throw invalidInput(`There is no ${noun} ${sought}.`, remedy);
  }
  const memo = memoOf(run);
  const itsNamespace = memo?.namespace ?? (run.type === 'pipeline' ? undefined : namespace);
  return { workflowId: run.workflowId, runId: run.runId, cluster: memo?.cluster ?? cluster, namespace: itsNamespace };
}

async function byId(client: Client, id: string): Promise<RunInfo | undefined> {
  const run = id ? await describe(client, id) : undefined;
  if (run) return isOurs(run.type) ? run : undefined;
  if (!UUID.test(id)) return undefined;
  for await (const listed of client.workflow.list({ query: `${OUR_RUNS} AND RunId = '${id}'` })) return listed;
  return undefined;
}

/** The run that owns the workload; else one that waits for it; else the latest. */
async function byTarget(client: Client, target: string, { cluster, namespace }: Scope): Promise<RunInfo | undefined> {
  const concerns = (run: RunInfo): boolean => {
    const memo = memoOf(run);
    if (memo?.cluster !== cluster || run.workflowId.startsWith(PLAN_ID_PREFIX)) return false;
    return [undefined, memo.namespace].includes(namespace) && memo.targets.includes(target);
  };
  // Temporal's lists lag by a moment, so the usual ids are described directly, and so is each open run that is listed.
  const named = await Promise.all(
    WORKFLOW_TYPES.map((type) => describe(client, usualId(type, cluster, namespace ?? null, target))),
  );
  const [usual] = named
    .filter((run) => run !== undefined)
    .filter((run) => !hasStages(run.type) || concerns(run))
    .sort((a, b) => b.startTime.getTime() - a.startTime.getTime());
  // The lock's owner is returned without a list, so that an abort works while Temporal's visibility store is down.
  // If another run is replacing this one, it ends this one within moments.
  if (usual && isRunning(usual) && memoOf(usual)?.owner && concerns(usual)) return usual;
  // Another cluster's runs may be under keys that this caller does not have.
  const here = `${OUR_RUNS} AND TaskQueue = '${taskQueueOf(cluster)}'`;
  const open: RunInfo[] = usual && isRunning(usual) ? [usual] : [];
  for await (const listed of client.workflow.list({ query: `${here} AND ExecutionStatus = 'Running'` })) {
    const run =
      !memoOf(listed) || concerns(listed) ? await describe(client, listed.workflowId, listed.runId) : undefined;
    if (run && isRunning(run) && concerns(run)) open.push(run);
  }
  const rank = (run: RunInfo): number => (memoOf(run)?.owner ? run.startTime.getTime() : -run.startTime.getTime());
  const [chosen] = open.sort((a, b) => rank(b) - rank(a));
  if (chosen) return chosen;

  for await (const listed of client.workflow.list({ query: here })) {
    if (!concerns(listed)) continue;
    const endedLater = usual?.closeTime && listed.closeTime && usual.closeTime > listed.closeTime;
    return endedLater ? usual : listed;
  }
  return usual;
}
