import { expect } from 'vitest';
import { deploySet, expectSetToEnd, loseNode, removeNode, setManifest } from '../support/in-place.js';
import { readyIn } from '../support/referee.js';
import { codes } from '../support/rollout.js';
import { SHORT_DEADLINE, V1, V2 } from '../support/workloads.js';
import { test } from '../support/world.js';

const KIND = 'DaemonSet';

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
