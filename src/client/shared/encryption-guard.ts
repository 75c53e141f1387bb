import type { Client } from '@temporalio/client';
import { type Problem, problem } from '../../model/findings.js';
import { clusterOf } from '../../model/workflow-contract.js';
import { encrypts, someEncrypt } from '../../temporal/codec/worker-mark.js';
import { keysOf } from '../../temporal/connection.js';
import { pollersOf } from '../../temporal/pollers.js';
import { describe, type RunRef } from '../../temporal/runs.js';
import { lastWorkerOf } from './last-task.js';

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

/** `checkMayStart` for a signal. If no worker is listed, the one that took the run's last task decides. */
export async function checkMaySignal(client: Client, ref: RunRef): Promise<void> {
  if (keysOf(client).encrypts) return;
  // This throws if the run's memo is encrypted.
  const run = await describe(client, ref.workflowId, ref.runId);
  if (!run) return;
  const cluster = clusterOf(run.taskQueue);
  const pollers = await pollersOf(client, cluster);
  if (pollers.length > 0 ? someEncrypt(pollers) : encrypts(await lastWorkerOf(client, ref))) throw needsKey(cluster);
}
