import { fileURLToPath } from 'node:url';
import { Client, type ConnectionLike } from '@temporalio/client';
import type { WorkerOptions } from '@temporalio/worker';
import { findingsOf, Problem } from '../model/findings.js';
import { OUR_RUNS, taskQueueOf } from '../model/workflow-contract.js';
import type { TemporalSettings } from '../temporal/settings.js';

const PATIENCE_MS = 3000;

const built = (name: string): string => fileURLToPath(new URL(`../../dist/${name}.cjs`, import.meta.url));

/** A bundle has its failure converter built in, and without a key messages are to stay where Temporal's UI shows them. */
export function payloadOptions({ keys }: TemporalSettings): Pick<WorkerOptions, 'workflowBundle' | 'dataConverter'> {
  return {
    workflowBundle: { codePath: built(keys.encrypts ? 'workflow-bundle-encrypting' : 'workflow-bundle') },
    dataConverter: {
      payloadCodecs: [keys],
      ...(keys.encrypts && { failureConverterPath: built('failure-converter') }),
    },
  };
}

/** Refuses to serve beside open runs that it cannot read: it would only take their tasks from workers that can. */
export async function checkKeys(
  connection: ConnectionLike,
  temporal: TemporalSettings,
  cluster: string,
): Promise<void> {
  const { namespace, keys } = temporal;
  const client = new Client({ connection, namespace });
  const query = `${OUR_RUNS} AND TaskQueue = '${taskQueueOf(cluster)}' AND ExecutionStatus = 'Running'`;
  const list = () => client.workflowService.listWorkflowExecutions({ namespace, query, pageSize: 1000 });
  // Rollouts run without Temporal's lists, so a worker must start without them too.
  const page = await client.withDeadline(Date.now() + PATIENCE_MS, list).catch(() => undefined);
  for (const { execution, memo } of page?.executions ?? []) {
    await keys.decode(Object.values(memo?.fields ?? {})).catch((thrown: unknown) => {
      const evidence = [`Workflow ${execution?.workflowId ?? ''} is open. If its key is lost, terminate it.`];
      throw new Problem(...findingsOf(thrown).map((finding) => ({ ...finding, evidence })));
    });
  }
}
