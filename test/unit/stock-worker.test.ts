// Says when src/worker/late-queries.ts is no longer needed. It takes a Temporal server, and no cluster.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Client } from '@temporalio/client';
import { bundleWorkflowCode, DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { afterAll, expect, test } from 'vitest';
import { startTemporal } from '../../src/sandbox/temporal-server.js';
import { WorkerRefusingLateQueries } from '../../src/worker/late-queries.js';
import { eventually } from '../support/eventually.js';

const namespace = 'default';
const logger = new DefaultLogger('ERROR');
Runtime.install({ logger, telemetryOptions: { logging: { forward: {}, filter: { core: 'ERROR', other: 'ERROR' } } } });
const folder = mkdtempSync(join(tmpdir(), 'rollward-stock-worker-'));
const [server, workflowBundle] = await Promise.all([
  startTemporal({ database: join(folder, 'temporal.db') }),
  bundleWorkflowCode({ workflowsPath: join(import.meta.dirname, 'stock-worker-workflow.ts'), logger }),
]);
const connection = await NativeConnection.connect({ address: server.address });
const client = new Client({ connection });

afterAll(async () => {
  await connection.close();
  await server.stop();
  rmSync(folder, { recursive: true });
});

/**
 * The test plays a worker that freezes with a query and a later task in hand. The real worker starts only after that, so
 * the query reaches it with a signal that no task has dealt with.
 */
async function lateQueryOn(Class: typeof Worker) {
  const [taskQueue, service] = [Class.name, client.workflowService];
  const handle = await client.workflow.start('counter', {
    taskQueue,
    workflowId: taskQueue,
    workflowTaskTimeout: '2m',
  });
  const poll = (queue: object) => service.pollWorkflowTaskQueue({ namespace, taskQueue: queue, identity: 'frozen' });
  const sticky = { name: `${taskQueue}-frozen`, kind: 2, normalName: taskQueue };
  const lostQuery = poll(sticky);
  const stickyAttributes = { workerTaskQueue: sticky, scheduleToStartTimeout: { seconds: 3 } };
  await service.respondWorkflowTaskCompleted({
    namespace,
    taskToken: (await poll({ name: taskQueue })).taskToken,
    stickyAttributes,
  });

  // After the sticky timeout, Temporal offers the query to any worker.
  const answered = handle.query('count').catch(String);
  await lostQuery;
  await handle.signal('add');
  const lostTask = await poll(sticky);

  const worker = await Class.create({ connection, taskQueue, workflowBundle });
  await worker.runUntil(async () => {
    await answered;
    await handle.signal('add');
    await service.respondWorkflowTaskFailed({ namespace, taskToken: lostTask.taskToken });
    await eventually('the task is done', async () => !(await handle.describe()).raw.pendingWorkflowTask);
  });
  const replay = await Worker.runReplayHistory({ workflowBundle }, await handle.fetchHistory()).then(
    () => 'passes',
    (thrown: unknown) => (thrown as Error).name,
  );
  return { answer: await answered, replay };
}

test("a late query still spoils a history on the SDK's own Worker, and not on ours", async () => {
  const [stock, ours] = await Promise.all([Worker, WorkerRefusingLateQueries].map(lateQueryOn));
  expect(ours).toEqual({ answer: expect.stringContaining('Ask again'), replay: 'passes' });
  const advice = "The SDK's Worker now survives a late query: delete late-queries.ts, and this test";
  expect(stock?.replay, advice).not.toBe('passes');
  expect(stock?.replay).toBe('DeterminismViolationError');
});
