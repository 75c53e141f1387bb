import { expect } from 'vitest';
import { deploySet, expectSetToEnd, loseNode, removeNode, setManifest } from '../support/in-place.js';
import { thorough } from '../support/kinds.js';
import { isWorkloadWrite } from '../support/proxy.js';
import { readyIn } from '../support/referee.js';
import { codes } from '../support/rollout.js';
import { NEVER_READY, ONE_BY_ONE, SHORT_DEADLINE, V1, V2, V3 } from '../support/workloads.js';
import { test, type World } from '../support/world.js';

const KIND = 'DaemonSet';
const SURGING = { updateStrategy: { type: 'RollingUpdate', rollingUpdate: ONE_BY_ONE } };

/** Each of 3 nodes has had a ready pod at every moment, with one more pod at most, and the DaemonSet has them all back. */
async function expectSurgeToEnd(world: World, image: string) {
  await expectSetToEnd(world, KIND, { [image]: 3 }, 3);
  const moments = (await world.referee.moments()).map(({ pods }) => pods.filter(({ terminating }) => !terminating));
  const served = moments.map((pods) => new Set(pods.filter(({ ready }) => ready).map(({ node }) => node)).size);
  expect([Math.min(...served), Math.max(...moments.map(({ length }) => length))]).toEqual([3, 4]);
  for (const { metadata } of await world.list('Pod'))
    expect(metadata.ownerReferences).toMatchObject([{ kind: KIND, controller: true }]);
}

test('R18: dead nodes that use up the budget are named beforehand, and a larger one rolls the rest', async ({
  world,
}) => {
  const target = await deploySet(world, KIND, { replicas: 6 });
  const dead = [0, 2, 4].map((index) => `${world.namespace}-${index}`);
  for (const node of dead) await loseNode(world, node);

  const [finding] = (await world.expectNoChange(() => world.roll({ target, image: V2 }))).findings;
  expect(finding).toMatchObject({
    code: 'NodeDown',
    severity: 'error',
    remedy: expect.stringContaining('unavailable=4'),
  });
  expect(finding!.message).toContain(`budget 1, already used 3. 3 nodes are down: ${dead.join(', ')}.`);

  expect(await world.roll({ target, image: V2, maxUnavailable: 4 })).toMatchObject({
    outcome: 'succeeded',
    findings: [{ code: 'NodeDown', severity: 'warning' }],
  });
  expect([readyIn(await world.referee.now(), V2), (await world.referee.extremes()).leastReady]).toEqual([3, 2]);
});

test('nodes may join, leave and die during a rollout', async ({ world }) => {
  const target = await deploySet(world, KIND, { replicas: 5 });
  const rollout = await world.start({ target, image: V2, steps: [{ replicas: 1 }, { approval: 'qa' }] });
  await rollout.until('it is at the gate', ({ waitingFor }) => waitingFor === 'approval');
  await world.addNodes({});
  await world.referee.until('the new node has its pod', (moment) => readyIn(moment) === 6);
  await removeNode(world, `${world.namespace}-2`);
  await loseNode(world, `${world.namespace}-3`);
  await rollout.handle.signal('approve');

  const { outcome, findings } = await rollout.result();
  expect(outcome).toBe('succeeded');
  expect(findings.filter(({ code }) => code === 'NodeDown')).toMatchObject([
    { message: expect.stringContaining(`down: ${world.namespace}-3`) },
  ]);
  expect([readyIn(await world.referee.now(), V2), (await world.referee.extremes()).leastReady]).toEqual([4, 3]);
  await world.expectNothingLeftBehind();
});

test('the pre-flight judges each node by itself, and a percentage rounds up', async ({ world }) => {
  const container = (cpu: string) => ({
    ports: [{ containerPort: 80, hostPort: 80 }],
    resources: { requests: { cpu } },
  });
  await deploySet(world, KIND, { container: container('3') });
  await world.kubectl(['cordon', `${world.namespace}-0`]);
  const roll = (options: object, more = {}) =>
    world.roll({ manifest: setManifest(world, KIND, { image: V2, ...options }), ...more });

  expect(codes(await roll({ container: container('5') }))).toEqual(['Unschedulable']);
  expect(codes(await roll({ podSpec: { nodeSelector: { pool: 'misspelt' } } }))).toEqual(['Unschedulable']);
  expect((await roll({ container: container('1'), spec: SURGING })).findings).toMatchObject([
    {
      code: 'HostPortDeadlock',
      severity: 'error',
      message: expect.stringContaining('3 nodes the old pod holds host port 80'),
    },
  ]);
  await world.expectPods({ [V1]: 3 });
  const result = await roll({ container: container('4') }, { maxUnavailable: '40%' });
  expect([result.outcome, codes(result), (await world.referee.extremes()).leastReady]).toEqual(['succeeded', [], 1]);
  await expectSetToEnd(world, KIND, { [V2]: 3 }, 1);
});

test('a node that goes down under the new version stops the rollout', async ({ world }) => {
  const target = await deploySet(world, KIND);
  const steps = [{ replicas: 1 }, { approval: 'qa' }];
  const rollout = await world.start({ target, image: V2, steps, ...SHORT_DEADLINE });
  await rollout.until('it is at the gate', ({ waitingFor }) => waitingFor === 'approval');
  await loseNode(world, `${world.namespace}-0`);
  await rollout.handle.signal('approve');

  const result = await rollout.result();
  expect([result.outcome, codes(result)[0]]).toEqual(['rolled-back', 'NodeDown']);
  expect((await world.referee.everSeen(V2)).pods).toBe(1);
});

test('its own surge serves every node, to a gate that holds and all the way back', async ({ world }) => {
  await world.addNodes({}, {}, {});
  const created = await world.roll({ manifest: setManifest(world, KIND, { spec: SURGING }) });
  expect(created).toMatchObject({ outcome: 'succeeded', findings: [] });
  await world.referee.reset();

  const rollout = await world.start({ target: 'ds/web', image: V2, steps: [{ replicas: 2 }, { approval: 'qa' }] });
  await rollout.until('it is at the gate', ({ waitingFor }) => waitingFor === 'approval');
  await world.expectPods({ [V1]: 1, [V2]: 2 });
  await rollout.handle.signal('abort');
  await rollout.result();
  await expectSurgeToEnd(world, V1);
  expect((await world.get(KIND)).spec.updateStrategy).toEqual(SURGING.updateStrategy);
});

thorough(test)('a surge of a crashing image stops no old pod, and one outlives its worker', async ({ world }) => {
  const target = await deploySet(world, KIND);
  const uids = async () => (await world.list('Pod')).map(({ metadata }) => metadata.uid);
  const before = await uids();
  const failed = await world.roll({ target, image: 'web:bad-crash', maxSurge: 1 });
  expect([failed.outcome, codes(failed), await uids()]).toEqual(['rolled-back', ['CrashLoop'], before]);

  const proxy = await world.startProxy();
  const worker = await world.ownWorker(proxy);
  const held = proxy.hold((seen) => isWorkloadWrite(seen) && seen.method === 'DELETE');
  const rollout = await world.start({ target, image: V2, maxSurge: 1 });
  await held;
  await worker.kill();
  await world.ownWorker();
  expect((await rollout.result()).outcome).toBe('succeeded');
  await expectSurgeToEnd(world, V2);
  expect((await world.referee.everSeen(V2)).pods).toBe(3);
});

test('a hotfix takes over a stuck surge, and without its Lease the DaemonSet has its pod back', async ({ world }) => {
  const target = await deploySet(world, KIND, { spec: SURGING });
  const stuck = (image: string) =>
    world.referee.until('a pod has started beside an old one', ({ pods }) =>
      pods.some((pod) => pod.image === image && pod.node),
    );
  await world.start({ target, image: NEVER_READY });
  await stuck(NEVER_READY);
  const hotfix = await world.start({ target, image: `${NEVER_READY}-2`, onConflict: 'replace' });
  await stuck(`${NEVER_READY}-2`);
  await world.kubectl(['delete', 'lease', '--all']);
  await hotfix.result();
  await world.referee.until('only the old pods are left', ({ pods }) => pods.length === 3);

  const manifest = setManifest(world, KIND, { image: V3, spec: SURGING });
  expect((await world.roll({ manifest })).outcome).toBe('succeeded');
  await expectSurgeToEnd(world, V3);
});
