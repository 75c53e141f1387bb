import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { eventually } from '../support/eventually.js';
import { forKinds, thorough } from '../support/kinds.js';
import { answer, isWorkloadWrite, isWrite, type Seen } from '../support/proxy.js';
import { podsIn, readyIn } from '../support/referee.js';
import type { Rollout } from '../support/rollout.js';
import { ONE_BY_ONE, ONE_KIND_A_DRIVER, SLOW, V1, V2 } from '../support/workloads.js';
import { test, type World } from '../support/world.js';
import { startWorkerProcess } from '../../src/sandbox/command.js';

/** Matches the first write to a workload after the lock was closed. */
function duringTheFinish() {
  let closed = false;
  return (seen: Seen) => {
    closed ||= seen.body.includes('\\"ending\\"');
    return closed && isWorkloadWrite(seen);
  };
}

async function expectUndisturbed(world: World, rollout: Rollout, image: string) {
  const result = await rollout.result();
  expect(result.outcome).toBe('succeeded');
  expect(await world.referee.everSeen(image)).toEqual({ pods: 3, controllers: 1 });
  await world.expectBounds(3, 4);
  await world.expectPods({ [image]: 3 });
  await world.expectNothingLeftBehind();
  return result;
}

function expectToSayItContinues(result, world: World, image: string) {
  const { name } = world.referee.latest().controllers.find((controller) => controller.image === image)!;
  expect(result.findings).toContainEqual(
    expect.objectContaining({
      code: 'Resumed',
      message: expect.stringContaining(`Continuing with existing controller ${name}`),
    }),
  );
}

forKinds(ONE_KIND_A_DRIVER, 'a rollout of a %s', (kind, test) => {
  test.for([
    { when: 'before the first write', matches: () => isWorkloadWrite, arrives: false },
    { when: 'just after the first write', matches: () => isWorkloadWrite, arrives: true },
    { when: 'during the finish', matches: duringTheFinish, arrives: true },
  ])('survives SIGKILL $when', async ({ matches, arrives }, { world }) => {
    const target = await world.workload(kind);
    const proxy = await world.startProxy();
    const worker = await world.ownWorker(proxy);
    const held = proxy.hold(matches());
    const rollout = await world.start({ target, image: V2, ...ONE_BY_ONE });

    const letThrough = await held;
    await worker.kill();
    if (arrives) await letThrough();
    await world.ownWorker();

    expectToSayItContinues(await expectUndisturbed(world, rollout, V2), world, V2);
  });

  test('survives SIGKILL during a rollback', async ({ world }) => {
    const old = 'web:v1-ready-in-1s';
    const target = await world.workload(kind, { image: old, replicas: 4 });
    const worker = await world.ownWorker();
    const rollout = await world.start({ target, image: SLOW, ...ONE_BY_ONE });
    await world.referee.until('it is half way', (moment) => podsIn(moment, old) <= 2);

    await rollout.handle.signal('abort');
    await rollout.until('it is rolling back', ({ journal }) =>
      journal.some(({ message }) => message.startsWith('Rolling back')),
    );
    await worker.kill();
    await world.ownWorker();

    const result = await rollout.result();
    expect(result.outcome).toBe('aborted');
    await world.expectBounds(4, 5);
    await world.expectPods({ [old]: 4 });
    expectToSayItContinues(result, world, old);
    expect((await world.referee.everSeen(old)).controllers).toBe(1);
    await world.expectNothingLeftBehind();
  });

  test('rides out 429s, 500s, lost replies and broken watches', async ({ world }) => {
    const target = await world.workload(kind);
    const proxy = await world.startProxy();
    await world.ownWorker(proxy);
    let [requests, writes] = [0, 0];
    proxy.rule((seen, response, forward) => {
      if (seen.url.includes('watch=true')) setTimeout(() => response.destroy(), 700);
      if (++requests % 13 === 0) return answer(response, 429, { message: 'slow down' }, { 'retry-after': '0' });
      if (requests % 17 === 0) return answer(response, 503, { message: 'etcd is electing a leader' });
      if (!isWrite(seen) || ++writes % 3 !== 1) return false;
      response.destroy();
      void forward();
      return true;
    });

    await expectUndisturbed(world, await world.start({ target, image: V2, ...ONE_BY_ONE }), V2);
    expect(writes).toBeGreaterThan(8);
  });
});

test('a rollout survives a restart of Temporal, and so does the command that follows it', async ({ world }) => {
  const target = await world.workload('Deployment');
  const temporal = await world.startTemporal();
  await world.ownWorker();
  const command = world.rollward('start', target, '--image', SLOW, '--max-surge=1', '--max-unavailable=0');
  await world.referee.until('a new pod is ready', (moment) => readyIn(moment, SLOW) > 0);

  await temporal.stop();
  await world.startTemporal(temporal.port);

  expect((await command).code).toBe(0);
  expect(await world.referee.everSeen(SLOW)).toEqual({ pods: 3, controllers: 1 });
  await world.expectBounds(3, 4);
  await world.expectNothingLeftBehind();
});

thorough(test)('a rollout survives SIGKILL between steps, and again during a wait', async ({ world }) => {
  const target = await world.workload('Deployment');
  const first = await world.ownWorker();
  const rollout = await world.start({ target, image: SLOW, ...ONE_BY_ONE, rollDelay: '1s' });

  await rollout.until('it is between steps', ({ waitingFor }) => waitingFor === 'delay');
  await first.kill();
  const second = await world.ownWorker();
  await world.referee.until('it waits for the last pod', (moment) => podsIn(moment, SLOW) === 3);
  await second.kill();
  await world.ownWorker();

  expectToSayItContinues(await expectUndisturbed(world, rollout, SLOW), world, SLOW);
});

test('the 403s of an API server that is starting do not fail a rollout', async ({ world }) => {
  const target = await world.workload('Deployment');
  const proxy = await world.startProxy();
  await world.ownWorker(proxy);
  const rollout = await world.start({ target, image: SLOW, ...ONE_BY_ONE });
  await world.referee.until('a new pod exists', (moment) => podsIn(moment, SLOW) > 0);
  let denials = 0;
  proxy.rule(
    (_, response) => denials++ < 4 && answer(response, 403, { message: 'User "worker" cannot get resource "leases"' }),
  );

  await expectUndisturbed(world, rollout, SLOW);
  expect(denials).toBeGreaterThan(4);
});

test('SIGTERM in the middle of a write hands a rollout to another worker, and rolls nothing back', async ({
  world,
}) => {
  const target = await world.workload('Deployment');
  const proxy = await world.startProxy();
  const worker = await world.ownWorker(proxy);
  const scales = ({ method, url }: Seen) => method === 'PUT' && url.includes('/replicasets/');
  const held = proxy.hold(scales);
  // Nor is a repeat answered, however long the second worker takes to start.
  proxy.rule(scales);
  const rollout = await world.start({ target, image: V2, ...ONE_BY_ONE });
  const letThrough = await held;
  await world.ownWorker();

  const exit = once(worker.process, 'exit');
  worker.process.kill('SIGTERM');
  expect(await exit).toEqual([0, null]);
  await letThrough();

  expectToSayItContinues(await expectUndisturbed(world, rollout, V2), world, V2);
  // The worker gave its activity back, and Temporal did not have to find it dead.
  expect(await rollout.payloads()).toContain('Its worker was stopped.');
});

test('an outage of the API server is shown, and does not count against the deadline', async ({ world }) => {
  const target = await world.workload('Deployment');
  const proxy = await world.startProxy();
  await world.ownWorker(proxy);
  const rollout = await world.start({ target, image: SLOW, ...ONE_BY_ONE, progressDeadline: '6s' });
  await world.referee.until('a new pod exists', (moment) => podsIn(moment, SLOW) > 0);

  const until = Date.now() + 8000;
  let shown = false;
  proxy.rule(
    (_, response) =>
      (!shown || Date.now() < until) && answer(response, 503, { message: 'the API server is upgrading' }),
  );
  await eventually('status names the outage', async () =>
    (await world.rollward('status', target)).stdout.includes('the API server is upgrading'),
  );
  shown = true;

  await expectUndisturbed(world, rollout, SLOW);
  expect(await world.referee.everSeen(V1)).toEqual({ pods: 3, controllers: 1 });
});

test('a worker that is frozen for six seconds in the middle of workflow code goes on', async ({ world }) => {
  const target = await world.workload('Deployment', { replicas: 1 });
  world.cluster = world.namespace;
  world.taskTimeoutMs = 10_000;
  const rollout = await world.start({ target, image: V2, ...ONE_BY_ONE });
  // They make its first task a long one.
  for (let batch = 0; batch < 8; batch++)
    await Promise.all(Array.from({ length: 50 }, () => rollout.handle.signal('approve')));
  // Not a lean one, since the SDK's hooks have a part in this.
  const worker = await startWorkerProcess(world.env);
  world.atEnd(() => worker.kill());
  const { process } = worker;
  await eventually(
    'it has the task',
    async () => (await rollout.handle.describe()).raw.pendingWorkflowTask?.startedTime,
    undefined,
    10,
  );
  await sleep(400);
  process.kill('SIGSTOP');
  await sleep(6000);
  process.kill('SIGCONT');

  expect(await Promise.race([rollout.result(), once(process, 'exit')])).toMatchObject({ outcome: 'succeeded' });
  expect(await rollout.payloads()).not.toContain('execution timed out');
});
