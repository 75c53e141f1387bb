import type { Client } from '@temporalio/client';
import { isRunning } from '../temporal/await-result.js';
import { invalidInput } from '../model/findings.js';
import { isPipelineTarget, namespaceFor, targetIn } from '../model/target.js';
import { isOurs, OUR_RUNS, PLAN_ID_PREFIX, taskQueueOf, usualId, WORKFLOW_TYPES } from '../model/workflow-contract.js';
import type { ClientOptions } from '../cli/options.js';
import { type Output, placeOf } from '../cli/views/output.js';
import { describe, memoOf, type RunInfo } from '../temporal/connection.js';

export interface RunRef {
  workflowId: string;
  runId: string;
}

const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/;

/** Finds the run that a REF means, from ids and memos alone, so with no worker. */
export async function findRun(client: Client, options: ClientOptions, output: Output, ref: string): Promise<RunRef> {
  const { cluster } = options;
  const target = targetIn(ref);
  const namespace = namespaceFor(target, options.namespace);
  const run = (target ? await byTarget(client, cluster, namespace, target) : undefined) ?? (await byId(client, ref));
  if (!run) {
    throw invalidInput(
      target
        ? `There is no ${isPipelineTarget(target) ? 'run' : 'rollout'} of ${target} in cluster ${placeOf(cluster, namespace)}.`
        : `There is no rollout with the id ${ref}.`,
      'Check -n and --cluster. REF is kind/name, a workflow id or a run id.',
    );
  }
  const memo = memoOf(run);
  const itsNamespace = memo?.namespace ?? (run.type === 'pipeline' ? undefined : namespace);
  output.say(`Cluster ${placeOf(memo?.cluster ?? cluster, itsNamespace)}, workflow ${run.workflowId}`);
  return { workflowId: run.workflowId, runId: run.runId };
}

async function byId(client: Client, id: string): Promise<RunInfo | undefined> {
  const run = id ? await describe(client, id) : undefined;
  if (run) return isOurs(run.type) ? run : undefined;
  if (!UUID.test(id)) return undefined;
  for await (const listed of client.workflow.list({ query: `${OUR_RUNS} AND RunId = '${id}'` })) return listed;
  return undefined;
}

/** The run that owns the workload; else one that waits for it; else the latest. */
async function byTarget(
  client: Client,
  cluster: string,
  namespace: string | undefined,
  target: string,
): Promise<RunInfo | undefined> {
  const concerns = (run: RunInfo): boolean => {
    const memo = memoOf(run);
    if (memo?.cluster !== cluster || run.workflowId.startsWith(PLAN_ID_PREFIX)) return false;
    return [undefined, memo.namespace].includes(namespace) && memo.targets.includes(target);
  };
  // Lists trail the truth by a moment, so the usual id is asked for directly, and so is each run that is listed.
  const named = await Promise.all(
    WORKFLOW_TYPES.map((type) => describe(client, usualId(type, cluster, namespace ?? null, target))),
  );
  const [usual] = named
    .filter((run) => run !== undefined)
    .filter((run) => run.type !== 'pipeline' || concerns(run))
    .sort((a, b) => b.startTime.getTime() - a.startTime.getTime());
  // An abort must work while lists are down. A run that replaces this one ends it within moments.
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
