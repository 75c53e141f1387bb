import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { unpark } from '../../src/activities/rollout/course.js';
import { withSession } from '../../src/activities/rollout/session.js';
import { takeStand } from '../../src/activities/rollout/stand.js';
import { KubeApi } from '../../src/kubernetes/api.js';
import { liveSource } from '../../src/kubernetes/source.js';
import { WatchCache } from '../../src/kubernetes/watch-cache.js';
import { LockLost } from '../../src/lock/interruptions.js';
import { findLock, refOf } from '../../src/lock/lease.js';
import { borrowedOf } from '../../src/workloads/deployment/hold.js';
import { lend } from '../../src/workloads/deployment/park.js';
import { eventually } from '../support/eventually.js';
import { deploySet, expectSetToEnd } from '../support/in-place.js';
import { forKinds, thorough } from '../support/kinds.js';
import { isWorkloadWrite, isWrite, type Seen } from '../support/proxy.js';
import { manifestOf, V1, V2, V3 } from '../support/workloads.js';
import { test, type World } from '../support/world.js';

async function behindProxy(world: World) {
  const proxy = await world.startProxy();
  await world.ownWorker(proxy);
  return proxy;
}

const createsController = (seen: Seen) => isWorkloadWrite(seen) && seen.method === 'POST';
const createsPointer = (seen: Seen) => isWrite(seen) && seen.body.includes('the lock of');

test("a pod's deletion that arrives after the rollback is refused", async ({ world }) => {
  const target = await deploySet(world, 'DaemonSet');
  const held = (await behindProxy(world)).hold((seen) => isWorkloadWrite(seen) && seen.method === 'DELETE');
  const rollout = await world.start({ target, image: V2 });
  const letThrough = await held;
  await rollout.handle.signal('abort');
  expect((await rollout.result()).outcome).toBe('aborted');

  expect(await letThrough()).toBe(409);
  await expectSetToEnd(world, 'DaemonSet', { [V1]: 3 }, 3);
  expect(JSON.stringify(await world.list('Pod'))).not.toContain('"rollward/');
});

test('a watch that parks a Deployment just as its gate opens does not leave it paused', async ({ world }) => {
  const target = await world.workload('Deployment', { replicas: 2 });
  const rollout = await world.start({ target, image: V2, steps: [{ replicas: 1 }, { approval: 'qa' }] });
  await rollout.until('the gate waits', ({ waitingFor }) => waitingFor === 'approval');
  // No proxy can time this race, so the test takes the workflow's place.
  await rollout.handle.terminate();
  const [proxy, stop] = [await world.startProxy(), new AbortController()];
  world.atEnd(() => stop.abort());
  const contextOf = (api) => ({ api, cache: new WatchCache(world.api), signal: stop.signal, report: () => undefined });
  const read = () => findLock(liveSource(world.api, world.namespace), { kind: 'Deployment', name: 'web' });
  const lock = refOf((await read())!);
  const asWatch = (work) => withSession(contextOf(world.api), { lock, step: 101 }, work);
  const parkAgain = (session) => lend(session, borrowedOf, true);
  await unpark(contextOf(world.api), { lock, step: 100 });

  const stamping = proxy.hold(isWorkloadWrite);
  const goingOn = unpark(contextOf(KubeApi.connect(proxy)), { lock, step: 102 });
  const stamp = await stamping;
  await asWatch(parkAgain);
  expect(await stamp()).toBe(409);
  await goingOn;
  expect((await world.get('Deployment')).spec.paused).toBeUndefined();

  // Later still, it cannot even change what the lock says.
  await expect(asWatch(parkAgain)).rejects.toThrow(LockLost);
  const observation = { old: [], size: { replicas: 2, keepOld: 0 } };
  await expect(asWatch((session) => takeStand(session, {}, observation))).rejects.toThrow(LockLost);
  expect((await read())!.record).toMatchObject({ stand: null, state: { parked: false } });
});

test.for([
  { what: 'controller', matches: createsController },
  { what: 'second Lease', matches: createsPointer },
])('a $what that a cancelled attempt creates after the end is taken back', async ({ matches }, { world }) => {
  const target = await world.workload('ReplicaSet', { replicas: 1 });
  const held = (await behindProxy(world)).hold(matches);
  const rollout = await world.start({ target, image: V2 });
  const letThrough = await held;
  await rollout.handle.terminate();
  // Long enough for a heartbeat to bring the attempt its cancellation.
  const [recovered] = await Promise.all([world.rollward('recover', target, '--revert'), sleep(1500)]);
  expect(recovered.code).toBe(3);

  expect(await letThrough()).toBe(201);
  const left = async () => [...(await world.list('Lease')), ...(await world.list('ReplicaSet'))];
  await eventually('only the first controller is left', async () => (await left()).length === 1, 20_000);
});

test('a controller that a replaced rollout creates late is removed by the one that replaced it', async ({ world }) => {
  const target = await world.workload('ReplicaSet');
  const held = (await behindProxy(world)).hold(createsController);
  const first = await world.start({ target, image: V2 });
  const letThrough = await held;
  const steps = [{ replicas: 1 }, { approval: 'qa' }];
  const second = await world.start({ manifest: manifestOf('ReplicaSet', { image: V3 }), steps, onConflict: 'replace' });
  await second.until('it is at the gate', ({ waitingFor }) => waitingFor === 'approval');
  expect(await letThrough()).toBe(201);
  expect((await first.result()).outcome).toBe('superseded');
  await second.handle.signal('approve');

  expect((await second.result()).outcome).toBe('succeeded');
  expect(await world.list('ReplicaSet')).toHaveLength(1);
  await world.expectNothingLeftBehind();
});

forKinds(['Deployment', 'DeploymentConfig'], 'a hotfix of a %s', (kind, test) => {
  test('succeeds although the rollout that it replaces began while it planned', async ({ world }) => {
    const target = await world.workload(kind);
    const proxy = await behindProxy(world);
    const beginning = proxy.hold(isWorkloadWrite);
    const first = await world.start({ target, image: V2, steps: [{ replicas: 1 }, { approval: 'qa' }] });
    const begin = await beginning;
    const takingOver = proxy.hold(({ method, body }) => method === 'PUT' && body.includes('\\"epoch\\":2'));
    const second = await world.start({ target, image: V3, onConflict: 'replace' });
    const takeOver = await takingOver;
    await begin();
    await takeOver();

    expect([(await first.result()).outcome, (await second.result()).outcome]).toEqual(['superseded', 'succeeded']);
    await world.expectPods({ [V3]: 3 });
    await world.expectNothingLeftBehind();
  });
});

thorough(test)(
  "a controller that arrives between two reads of the next attempt is not taken for someone else's",
  async ({ world }) => {
    const target = await world.workload('DeploymentConfig');
    const proxy = await world.startProxy();
    const first = await world.ownWorker(proxy);
    const creating = proxy.hold(createsController);
    const rollout = await world.start({ target, image: V2 });
    const create = await creating;
    await first.kill();
    const looking = proxy.hold(({ method, url }) => method === 'GET' && url.endsWith('/web-2'));
    await world.ownWorker(proxy);
    const look = await looking;
    expect(await create()).toBe(201);
    await look();

    expect((await rollout.result()).outcome).toBe('succeeded');
    expect(await world.referee.everSeen(V2)).toEqual({ pods: 3, controllers: 1 });
  },
);

test('a repeated release leaves no mark, although the lock goes while it writes', async ({ world }) => {
  const target = await world.workload('Deployment', { replicas: 1 });
  const proxy = await world.startProxy();
  const first = await world.ownWorker(proxy);
  const writes = (plural: string, marked: boolean) => (seen: Seen) =>
    isWorkloadWrite(seen) && seen.url.includes(plural) && seen.body.includes('"rollward/') === marked;
  const releasing = proxy.hold(writes('/replicasets/', false));
  await world.start({ target, image: V2 });
  await releasing;
  await first.kill();
  await eventually('the controller is at rest', async () => (await world.get('Deployment')).status.availableReplicas);

  const marking = proxy.hold(writes('/deployments/', true));
  await world.ownWorker(proxy);
  const mark = await marking;
  const unmarking = proxy.hold(writes('/deployments/', false));
  expect(await mark()).toBe(200);
  const unmark = await unmarking;
  await world.api.deleteByUid((await world.list('Lease'))[0]);
  await world.patch('Deployment', 'web', { metadata: { labels: { seen: 'yes' } } });
  expect(await unmark()).toBe(409);

  const isClean = async () => !JSON.stringify((await world.get('Deployment')).metadata).includes('"rollward/');
  await eventually('the mark has gone', isClean, 10_000);
});

test('a watch that trails a scale-down does not make its step send it again', async ({ world }) => {
  const target = await world.workload('Deployment');
  const proxy = await behindProxy(world);
  proxy.rule(({ url }, response) => {
    if (!/replicasets.*watch=true/.test(url)) return false;
    const write = response.write.bind(response);
    response.write = (chunk) => Boolean(setTimeout(() => write(chunk), 300));
    return false;
  });
  expect((await world.roll({ target, image: V2 })).outcome).toBe('succeeded');

  const writes = proxy.requests.filter((seen) => isWorkloadWrite(seen) && seen.url.includes('/replicasets/'));
  const bodies = writes.map(({ body }) => body);
  expect(bodies.length).toBeGreaterThan(3);
  expect(bodies).toHaveLength(new Set(bodies).size);
});
