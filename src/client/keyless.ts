import type { Client } from '@temporalio/client';
import { encrypts, someEncrypt } from '../temporal/codec/worker-mark.js';
import { type Problem, problem } from '../model/findings.js';
import { clusterOf } from '../model/workflow-contract.js';
import type { RunRef } from './find.js';
import { describe, keysOf, pollersOf, promptly } from '../temporal/connection.js';

function needsKey(cluster: string): Problem {
  return problem(
    'KeyMissing',
    `The workers of cluster ${cluster} encrypt, and no key file was given. Nothing was sent.`,
    'Name their key file with --key-file or ROLLWARD_KEY_FILE; see docs/reference/security.md.',
  );
}

/** Throws if Temporal would store in clear what these clusters' workers keep encrypted. */
export async function checkMayStart(client: Client, clusters: string[]): Promise<void> {
  if (keysOf(client).encrypts) return;
  for (const cluster of new Set(clusters)) if (someEncrypt(await pollersOf(client, cluster))) throw needsKey(cluster);
}

/** The same for a signal. Unlike a start, that is sent while no worker is listed, so then the run's last worker counts. */
export async function checkMaySignal(client: Client, ref: RunRef): Promise<void> {
  if (keysOf(client).encrypts) return;
  // This throws if the run's memo is encrypted.
  const run = await describe(client, ref.workflowId, ref.runId);
  if (!run) return;
  const cluster = clusterOf(run.taskQueue);
  const pollers = await pollersOf(client, cluster);
  if (pollers.length > 0 ? someEncrypt(pollers) : encrypts(await lastWorkerOf(client, ref))) throw needsKey(cluster);
}

async function lastWorkerOf(client: Client, execution: RunRef): Promise<string> {
  const request = { namespace: client.options.namespace, execution, maximumPageSize: 50 };
  const { history } = await promptly(client, () => client.workflowService.getWorkflowExecutionHistoryReverse(request));
  const [latest] = (history?.events ?? []).flatMap((event) => event.workflowTaskStartedEventAttributes ?? []);
  return latest?.identity ?? '';
}
