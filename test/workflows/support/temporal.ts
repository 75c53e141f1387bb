import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Context } from '@temporalio/activity';
import { Client, Connection } from '@temporalio/client';
import { NativeConnection } from '@temporalio/worker';
import { createActivities } from '../../../src/activities/index.js';
import { asActivity } from '../../../src/activities/shared/attempt.js';
import { NO_CONFIG } from '../../../src/model/worker-config.js';
import { taskQueueOf } from '../../../src/model/workflow-contract.js';
import { WorkerRefusingLateQueries } from '../../../src/worker/late-queries.js';
import '../../support/sdk-runtime.js';
import { labelOf, type Script } from './script.js';
import { startServer } from './server.js';

/** A pipeline's waves need a second cluster, and each cluster has its own task queue. */
const CLUSTERS = ['default', 'eu'];

/** These need no cluster, so they are not scripted. */
const REAL = [
  'readInput',
  'readApplyInput',
  'readSchedulerInput',
  'readPipelineInput',
  'readReleaseInput',
  'vetRetry',
  'findOpening',
  'findSignalTime',
  'verifySignal',
  'awaitChild',
];

/** A cancellation reaches an activity in the answer to a heartbeat. */
const HEARTBEAT_MS = 250;
/** No workflow waits for these to stop, so the wrapper's own slow heartbeat is enough. */
const WATCHES = ['keepWatch', 'awaitOwner', 'awaitRival', 'measure'];

const runtime: any = { api: { until: () => undefined }, identity: 'scripted', config: NO_CONFIG };

/** Each activity that the worker has. A scripted one runs in the worker's own wrapper, which classifies its errors. */
function activitiesOf(scriptOf: (workflowId: string) => Script) {
  const scripted = (name: string) => async (task: unknown) => {
    const activity = Context.current();
    const { attempt, activityId, workflowExecution } = activity.info;
    const { workflowId, runId } = workflowExecution!;
    const label = labelOf(name, task, workflowId);
    const id = `${runId} ${activityId}`;
    const call = { label, id, name, task, workflowId, attempt, cancellation: activity.cancellationSignal };
    const beating = WATCHES.includes(name) ? undefined : setInterval(() => activity.heartbeat(), HEARTBEAT_MS);
    try {
      const outcome = await asActivity(runtime, () => scriptOf(workflowId).perform(call))(task);
      // A busy machine must not pass for a dead worker.
      return { ...outcome, heartbeatTimeoutMs: 60_000 };
    } finally {
      clearInterval(beating);
    }
  };
  const real = Object.entries(createActivities(runtime));
  return Object.fromEntries(real.map(([name, activity]) => [name, REAL.includes(name) ? activity : scripted(name)]));
}

/** Starts a Temporal dev server, and serves the built workflows from this process while `use` runs. */
export async function withTemporal(scriptOf: (workflowId: string) => Script, use: (client: Client) => Promise<void>) {
  const folder = mkdtempSync(join(tmpdir(), 'rollward-workflows-'));
  const server = await startServer(join(folder, 'temporal.log'));
  try {
    const { address } = server;
    const native = await NativeConnection.connect({ address, grpcCompression: { codec: 'none' } });
    const activities = activitiesOf(scriptOf);
    const workers = await Promise.all(
      CLUSTERS.map((cluster) =>
        WorkerRefusingLateQueries.create({
          connection: native,
          taskQueue: taskQueueOf(cluster),
          workflowBundle: { codePath: 'dist/workflow-bundle.cjs' },
          activities,
          sinks: { rollward: { report: { fn: () => undefined } } },
          maxHeartbeatThrottleInterval: HEARTBEAT_MS / 2,
          // Workflows then run in this thread, which is cheaper, and a busy machine does not pass for a deadlock.
          debugMode: true,
        }),
      ),
    );
    const connection = await Connection.connect({ address });
    const using = use(new Client({ connection }));
    await Promise.all(workers.map((worker) => worker.runUntil(using)));
    await Promise.all([connection.close(), native.close()]);
  } finally {
    await server.stop();
    rmSync(folder, { recursive: true, force: true });
  }
}
