import { setTimeout as sleep } from 'node:timers/promises';
import getPort from 'get-port';
import { expect } from 'vitest';
import { eventually } from '../support/eventually.js';
import { forKinds, only, thorough } from '../support/kinds.js';
import { isWorkloadWrite, isWrite } from '../support/proxy.js';
import { podsIn, readyIn } from '../support/referee.js';
import { codes } from '../support/rollout.js';
import {
  BARE_KINDS,
  manifestOf,
  NEVER_READY,
  ONE_BY_ONE,
  ONE_KIND_A_DRIVER,
  SHORT_DEADLINE,
  SLOW,
  V1,
  V2,
  V3,
} from '../support/workloads.js';
import { test, type World } from '../support/world.js';

/** A rollout of 4 pods to SLOW, paused when some of its pods are ready. */
async function halfWay(world: World, kind: string) {
  const target = await world.workload(kind, { replicas: 4 });
  const input = { target, image: SLOW, ...ONE_BY_ONE };
  const first = await world.start(input);
  await world.referee.until('an old pod has gone', (moment) => podsIn(moment, V1) < 4);
  await first.pause();
  return { target, input, first };
}

async function expectToEndWith(world: World, image: string) {
  await world.expectPods({ [image]: 4 });
  await world.expectBounds(4, 5);
  await world.expectNothingLeftBehind();
}

forKinds(ONE_KIND_A_DRIVER, 'a second rollout of a %s', (kind, test) => {
  test('is Busy, under any id and by either controller', async ({ world }) => {
    const { target, first } = await halfWay(world, kind);
    const { name } = world.referee.latest().controllers.find(({ image }) => image === SLOW)!;

    const second = await world.rollward(
      'start',
      BARE_KINDS.includes(kind) ? `${kind}/${name}` : target,
      '--image',
      V3,
      '-o',
      'json',
    );
    expect([second.code, second.json.outcome, codes(second.json)]).toEqual([6, 'refused', ['Busy']]);
    expect(second.stderr).toContain(first.handle.workflowId);
    expect(codes(await world.roll({ target, image: V3 }))).toEqual(['Busy']);

    await first.handle.signal('resume');
    expect((await first.result()).outcome).toBe('succeeded');
    await expectToEndWith(world, SLOW);
  });

  test('waits its turn', async ({ world }) => {
    const { first } = await halfWay(world, kind);
    const second = await world.start({
      manifest: manifestOf(kind, { image: V3, replicas: 4 }),
      ...ONE_BY_ONE,
      onConflict: 'wait',
    });
    await second.until(
      'it waits',
      ({ waitingFor, message }) => waitingFor === 'lock' && message.includes(first.handle.workflowId),
    );
    await first.handle.signal('resume');

    expect([(await first.result()).outcome, (await second.result()).outcome]).toEqual(['succeeded', 'succeeded']);
    const moments = await world.referee.moments();
    expect(readyIn(moments.find((moment) => podsIn(moment, V3) > 0)!, SLOW)).toBe(4);
    await expectToEndWith(world, V3);
  });

  test.for([
    { image: V3, outcome: 'succeeded', end: V3 },
    { image: NEVER_READY, outcome: 'rolled-back', end: V1 },
  ])('replaces it with $image, and ends with $end', async ({ image, outcome, end }, { world }) => {
    const { target, first } = await halfWay(world, kind);
    const second = await world.roll({ target, image, ...ONE_BY_ONE, ...SHORT_DEADLINE, onConflict: 'replace' });

    expect([(await first.result()).outcome, second.outcome]).toEqual(['superseded', outcome]);
    await expectToEndWith(world, end);
    expect(await world.list(kind)).toHaveLength(1);
  });

  test('that starts at the same moment does not also get the lock', async ({ world }) => {
    const target = await world.workload(kind, { replicas: 4 });
    const images = ['a', 'b', 'c', 'd'].map((name) => `web:${name}-ready-in-2s`);
    const results = await Promise.all(images.map((image) => world.roll({ target, image, ...ONE_BY_ONE })));

    expect(results.map((result) => (result.outcome === 'refused' ? codes(result)[0] : result.outcome)).sort()).toEqual([
      'Busy',
      'Busy',
      'Busy',
      'succeeded',
    ]);
    await expectToEndWith(world, images[results.findIndex(({ outcome }) => outcome === 'succeeded')]!);
  });

  test.for(only([0, 2], [SLOW, V3, V1]))('after a terminate puts things right, with %s', async (image, { world }) => {
    const { target, first } = await halfWay(world, kind);
    const strategy = { type: 'RollingUpdate', rollingUpdate: { maxSurge: '25%', maxUnavailable: '25%' } };
    await first.handle.terminate();

    const result = await world.roll({ target, image, ...ONE_BY_ONE });
    expect([result.outcome, codes(result)[0]]).toEqual(['succeeded', 'TakenOver']);
    // A DeploymentConfig goes back to an earlier template by a new version.
    expect((await world.referee.everSeen(image)).controllers).toBe(kind === 'DeploymentConfig' && image === V1 ? 2 : 1);
    await expectToEndWith(world, image);
    const [only, ...others] = await world.list(kind);
    expect([only.spec.strategy, others]).toEqual([kind === 'Deployment' ? strategy : undefined, []]);
  });
});

forKinds(ONE_KIND_A_DRIVER, 'an abandoned rollout of a %s', (kind, test) => {
  test.for([
    { flag: '--finish', code: 0, end: SLOW },
    { flag: '--revert', code: 3, end: V1 },
  ])('is ended by recover $flag, with no Temporal', async ({ flag, code, end }, { world }) => {
    const { target, first } = await halfWay(world, kind);
    await first.handle.terminate();
    world.address = `127.0.0.1:${await getPort({ host: '127.0.0.1' })}`;

    expect(await world.rollward('recover', target, flag, '--actor', 'ada')).toMatchObject({ code });
    await expectToEndWith(world, end);
    const events = (await world.list('Event')).filter(({ reason }) => reason === 'RolloutRecovered');
    expect([...new Set(events.map(({ message }) => message))]).toEqual([
      expect.stringContaining(`ada ran rollward recover ${flag}`),
    ]);
    expect((await world.rollward('recover', target, flag)).code).toBe(2);
  });

  test('cannot be written by a timed-out attempt that wakes after the rollback', async ({ world }) => {
    const target = await world.workload(kind, { replicas: 4 });
    const proxy = await world.startProxy();
    const zombie = await world.ownWorker(proxy);
    // This write has already passed its check of the lock. Only the resourceVersion can stop it now.
    const held = proxy.hold(
      (seen) => isWorkloadWrite(seen) && seen.body.includes(V1) && JSON.parse(seen.body).spec.replicas === 3,
    );
    const rollout = await world.start({ target, image: V2, ...ONE_BY_ONE });
    const letThrough = await held;
    zombie.process.kill('SIGSTOP');
    await rollout.handle.signal('abort');
    await world.ownWorker();
    expect((await rollout.result()).outcome).toBe('aborted');

    await world.referee.reset();
    const before = proxy.requests.length;
    expect(await letThrough()).toBe(409);
    zombie.process.kill('SIGCONT');
    await sleep(3000);

    expect(proxy.requests.slice(before).filter((seen) => isWrite(seen) && seen.status! < 300)).toEqual([]);
    expect(await world.referee.sizes(V1)).toEqual([4]);
    await world.expectNothingLeftBehind();
  });
});

test('a second rollout with bad input replaces nothing', async ({ world }) => {
  const { target, first } = await halfWay(world, 'Deployment');
  expect((await world.roll({ target, images: { nope: V3 }, onConflict: 'replace' })).outcome).toBe('refused');
  await first.handle.signal('resume');
  expect((await first.result()).outcome).toBe('succeeded');
});

test('a second rollout attaches if it is the same request, and a cancel only detaches it', async ({ world }) => {
  const { input, first } = await halfWay(world, 'Deployment');
  const [leaver, stayer] = [
    await world.start({ ...input, actor: 'ci' }),
    await world.start({ ...input, reason: 'retry' }),
  ];
  for (const follower of [leaver, stayer])
    await follower.until('it is attached', ({ attachedTo }) => attachedTo === first.handle.workflowId);

  await leaver.handle.cancel();
  expect((await leaver.result()).outcome).toBe('detached');
  await stayer.handle.signal('resume');

  expect([(await first.result()).outcome, (await stayer.result()).outcome]).toEqual(['succeeded', 'succeeded']);
  expect(await world.referee.everSeen(SLOW)).toEqual({ pods: 4, controllers: 1 });
});

test('a workflow that is still open when recover has run ends as superseded', async ({ world }) => {
  const { target, first } = await halfWay(world, 'Deployment');
  expect((await world.rollward('recover', target, '--revert')).code).toBe(3);
  expect((await first.result()).outcome).toBe('superseded');
  await expectToEndWith(world, V1);
});

test('an owner that this Temporal server does not know is Busy, even to replace', async ({ world }) => {
  const { target } = await halfWay(world, 'Deployment');
  await world.startTemporal();
  await world.ownWorker();

  const { findings } = await world.roll({ target, image: V3, onConflict: 'replace' });
  expect(findings).toMatchObject([
    { code: 'Busy', remedy: expect.stringContaining('rollward recover deployment/web') },
  ]);
});

thorough(test)('a rollout that is terminated while it tidies up is completed by the next', async ({ world }) => {
  const target = await world.workload('ReplicationController', { replicas: 4 });
  const proxy = await world.startProxy();
  const worker = await world.ownWorker(proxy);
  const held = proxy.hold(({ method, url }) => method === 'DELETE' && url.includes('replicationcontrollers'));
  const first = await world.start({ target, image: V2 });
  await held;
  await worker.kill();
  await first.handle.terminate();
  await world.ownWorker();

  const result = await world.roll({ manifest: manifestOf('ReplicationController', { image: V3, replicas: 4 }) });
  expect(result.outcome).toBe('succeeded');
  await expectToEndWith(world, V3);
  expect(await world.list('ReplicationController')).toHaveLength(1);
});

thorough(test)('an attached run shares a rollback that ended while its own worker was dead', async ({ world }) => {
  const target = await world.workload('Deployment', { replicas: 1 });
  const worker = await world.ownWorker();
  const input = { target, image: NEVER_READY };
  const first = await world.start(input);
  await first.until('it has the lock', ({ journal }) => journal.length > 0);
  const second = await world.start(input);
  await eventually('it follows', async () =>
    (await second.handle.describe()).raw.pendingActivities?.some(
      (pending) => pending.activityType?.name === 'awaitOwner' && pending.lastStartedTime,
    ),
  );
  await worker.kill();
  await first.handle.signal('abort');
  await world.ownWorker();

  expect((await second.result()).outcome).toBe('aborted');
  expect((await world.referee.everSeen(NEVER_READY)).pods).toBe(1);
});

test('an attempt that takes the lock after its workflow has ended gives it back', async ({ world }) => {
  const target = await world.workload('Deployment', { replicas: 1 });
  const proxy = await world.startProxy();
  await world.ownWorker(proxy);
  const held = proxy.hold(({ method, url }) => method === 'POST' && url.includes('/leases'));
  const rollout = await world.start({ target, image: V2 });
  const letThrough = await held;
  await rollout.handle.terminate();
  // Long enough for a heartbeat to bring the attempt its cancellation.
  await sleep(1500);

  expect(await letThrough()).toBe(201);
  await eventually('the lock has gone', async () => (await world.list('Lease')).length === 0, 10_000);
});

test('--id is an idempotency key', async ({ world }) => {
  const target = await world.workload('Deployment', { replicas: 1 });
  const start = (...args: string[]) => world.rollward('start', target, '--id', world.namespace, '-o', 'json', ...args);
  const blocker = await world.start({ target, image: NEVER_READY });
  await eventually('it has the lock', async () => (await world.list('Lease')).length > 0);
  expect((await start('--image', V2)).code).toBe(6);
  await blocker.handle.cancel();
  await blocker.result();

  const first = await start('--image', V2);
  expect([first.code, first.json.id, first.json.outcome]).toEqual([0, world.namespace, 'succeeded']);
  expect((await start('--image', V2, '--actor', 'the retry')).json).toEqual(first.json);
  expect((await start('--image', V3)).code).toBe(2);
  expect((await start('--image', V2, '--again')).json.outcome).toBe('unchanged');
});
