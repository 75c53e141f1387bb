import { fileURLToPath } from 'node:url';
import { Client, type ConnectionLike } from '@temporalio/client';
import type { WorkerOptions } from '@temporalio/worker';
import { findingsOf, Problem } from '../model/findings.js';
import { OUR_RUNS, taskQueueOf } from '../model/workflow-contract.js';
import type { TemporalSettings } from '../temporal/settings.js';

const LIST_TIMEOUT_MS = 3000;

const built = (name: string): string => fileURLToPath(new URL(`../../dist/${name}.cjs`, import.meta.url));

/** The SDK builds the failure converter into the bundle, so a worker with keys takes the one that hides messages. */
export function payloadOptions({ keys }: TemporalSettings): Pick<WorkerOptions, 'workflowBundle' | 'dataConverter'> {
  const codePath = built(keys.encrypts ? 'workflow-bundle-encrypting' : 'workflow-bundle');
  const hiding = keys.encrypts && { failureConverterPath: built('failure-converter') };
  return { workflowBundle: { codePath }, dataConverter: { payloadCodecs: [keys], ...hiding } };
}

/** Fails if this worker's keys cannot decrypt an open run: it would take tasks from the workers that can. */
export async function checkKeys(
  connection: ConnectionLike,
  temporal: TemporalSettings,
  cluster: string,
): Promise<void> {
  const { namespace, keys } = temporal;
  const client = new Client({ connection, namespace });
  const query = `${OUR_RUNS} AND TaskQueue = '${taskQueueOf(cluster)}' AND ExecutionStatus = 'Running'`;
  const list = () => client.workflowService.listWorkflowExecutions({ namespace, query, pageSize: 1000 });
  // Rollouts do not need Temporal's visibility store, so its outage must not keep a worker from starting.
  const page = await client.withDeadline(Date.now() + LIST_TIMEOUT_MS, list).catch(() => undefined);
  for (const { execution, memo } of page?.executions ?? []) {
    await keys.decode(Object.values(memo?.fields ?? {})).catch((thrown: unknown) => {
      const evidence = [`Workflow ${execution?.workflowId ?? ''} is open. If its key is lost, terminate it.`];
      throw new Problem(...findingsOf(thrown).map((finding) => ({ ...finding, evidence })));
    });
  }
}
