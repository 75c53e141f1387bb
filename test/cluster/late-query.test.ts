import { expect } from 'vitest';
import { queryStatus } from '../../src/temporal/status-query.js';
import { eventually } from '../support/eventually.js';
import { thorough } from '../support/kinds.js';
import { startPipeline } from '../support/pipelines.js';
import { replay } from '../support/replay.js';
import { MISNAMED, ONE_BY_ONE, V2 } from '../support/workloads.js';
import { test, type World } from '../support/world.js';

const RESUMED = expect.objectContaining({ message: 'Resumed.' });

/** A paused rollout with no worker, and a task without commands for whoever polls next. */
async function abandon(world: World) {
  const target = await world.workload('Deployment', { replicas: 1 });
  const first = await world.ownWorker();
  world.taskTimeoutMs = 10_000;
  const rollout = await world.start({ target, image: V2, ...ONE_BY_ONE, steps: [{ approval: 'qa' }] });
  await rollout.until('the gate waits', ({ waitingFor }) => waitingFor === 'approval');
  await rollout.pause();
  await first.kill();
  const execution = { workflowId: rollout.handle.workflowId };
  await world.client.workflowService.resetStickyTaskQueue({ namespace: 'default', execution });
  await rollout.handle.signal('pause');
  return rollout;
}

/** A paused rollout, with a second worker waiting. The test plays the one that has it cached, and has frozen. */
async function freeze(world: World) {
  const rollout = await abandon(world);
  const { client } = world;
  const [service, namespace] = [client.workflowService, 'default'];
  const poll = (taskQueue: object) =>
    client.withDeadline(Date.now() + 60_000, () =>
      service.pollWorkflowTaskQueue({ namespace, taskQueue, identity: 'frozen' }),
    );
  const workerTaskQueue = { name: `${world.namespace}-frozen`, kind: 2, normalName: world.taskQueue };
  const swallow = () => poll(workerTaskQueue);
  const firstSwallowed = swallow();
  // Whoever completes a task gets the next.
  const { taskToken } = await poll({ name: world.taskQueue });
  const stickyAttributes = { workerTaskQueue, scheduleToStartTimeout: { seconds: 4 } };
  await service.respondWorkflowTaskCompleted({ namespace, taskToken, stickyAttributes });
  await world.ownWorker();
  return { rollout, firstSwallowed, swallow };
}

test('a query that is overtaken by a lost task is refused, and the history replays', async ({ world }) => {
  const { rollout, firstSwallowed, swallow } = await freeze(world);
  const { handle } = rollout;

  const late = rollout.status().catch((thrown: unknown) => thrown);
  await firstSwallowed;
  await handle.signal('resume');
  await swallow();
  const answer = await late;
  // With the resume it makes one task, in which nothing changes.
  await handle.signal('pause');
  await eventually('the second worker has done it', async () => !(await handle.describe()).raw.pendingWorkflowTask);
  await handle.signal('resume');
  await handle.signal('approve');

  expect((await rollout.result()).outcome).toBe('succeeded');
  const history = await handle.fetchHistory();
  expect(await replay([{ workflowId: handle.workflowId, history }])).toEqual([undefined]);
  expect(answer).toMatchObject({ message: expect.stringContaining('Ask again') });
  await world.expectPods({ [V2]: 1 });
});

thorough(test)('our own query is repeated if it was overtaken', async ({ world }) => {
  const { rollout, firstSwallowed, swallow } = await freeze(world);

  const late = queryStatus(rollout.handle);
  await firstSwallowed;
  await rollout.handle.signal('resume');
  await swallow();

  expect((await late).journal).toContainEqual(RESUMED);
  await rollout.handle.terminate();
});

test('a run that was terminated in the middle of a task still answers', async ({ world }) => {
  const { rollout, firstSwallowed } = await freeze(world);

  await rollout.handle.signal('resume');
  await firstSwallowed;
  await rollout.handle.terminate();

  expect((await rollout.status()).journal).toContainEqual(RESUMED);
});

test('a query that came with a task does not make the next one late', async ({ world }) => {
  const rollout = await abandon(world);

  const [withTask] = await Promise.all([rollout.status(), world.ownWorker()]);

  expect(await rollout.status()).toEqual(withTask);
  await rollout.handle.terminate();
});

test('a held pipeline, whose last task had no commands, answers on another worker', async ({ world }) => {
  const target = await world.workload('Deployment', { replicas: 1 });
  const first = await world.ownWorker();
  const run = await startPipeline(world, { stages: [{ name: 'web', rollout: { target, image: MISNAMED } }] });
  await run.until('it holds', ({ held }) => held);
  await eventually('its task is done', async () => !(await run.handle.describe()).raw.pendingWorkflowTask);
  await first.kill();
  await world.ownWorker();

  expect((await queryStatus(run.handle)).held).toBe(true);
  await run.handle.terminate();
});
