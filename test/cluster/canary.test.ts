import { expect } from 'vitest';
import { eventually } from '../support/eventually.js';
import { forKinds } from '../support/kinds.js';
import { podsIn, readyIn, sizeIn } from '../support/referee.js';
import { codes, type Rollout } from '../support/rollout.js';
import { ONE_BY_ONE, V1, V2 } from '../support/workloads.js';
import { test, type World } from '../support/world.js';

const atGate = (rollout: Rollout, name: string) =>
  rollout.until(`gate ${name} waits`, ({ gate, waitingFor }) => gate?.name === name && waitingFor === 'approval');
const mostNew = async (world: World) =>
  Math.max(...(await world.referee.moments()).map((moment) => sizeIn(moment, V2)));

forKinds(['Deployment', 'DeploymentConfig', 'ReplicationController'], 'the steps of a %s', (kind, test) => {
  test('stop at exactly their pods, within the bounds', async ({ world }) => {
    const target = await world.workload(kind, { replicas: 6 });
    const steps = [{ replicas: 1 }, { approval: 'one' }, { wait: '200ms' }, { percent: 50 }, { approval: 'half' }];
    const rollout = await world.start({ target, image: V2, maxSurge: 2, maxUnavailable: 0, steps });

    for (const [step, pods] of [
      ['one', 1],
      ['half', 3],
    ] as const) {
      await atGate(rollout, step);
      await world.expectPods({ [V1]: 6 - pods, [V2]: pods });
      expect(await mostNew(world)).toBe(pods);
      await rollout.handle.signal('approve', { step });
    }

    expect((await rollout.result()).outcome).toBe('succeeded');
    await world.expectPods({ [V2]: 6 });
    await world.expectBounds(6, 8);
    await world.expectNothingLeftBehind();
  });
});

forKinds(['Deployment', 'DeploymentConfig'], 'an autoscaler that resizes a %s', (kind, test) => {
  test('at a gate breaks no bound', async ({ world }) => {
    const target = await world.workload(kind, { replicas: 4 });
    const rollout = await world.start({
      target,
      image: V2,
      ...ONE_BY_ONE,
      steps: [{ percent: 25 }, { approval: 'qa' }],
    });
    await atGate(rollout, 'qa');

    for (const [replicas, fresh] of [
      [8, 2],
      [4, 1],
    ] as const) {
      await world.patch(kind, 'web', { spec: { replicas } });
      await world.referee.until(
        `${fresh} of ${replicas} are new`,
        (now) => now.pods.length === replicas && readyIn(now, V2) === fresh && readyIn(now) === replicas,
      );
      await atGate(rollout, 'qa');
    }
    await rollout.handle.signal('abort');

    expect((await rollout.result()).outcome).toBe('aborted');
    await world.expectPods({ [V1]: 4 });
    await world.expectBounds(4, 9);
    await world.expectNothingLeftBehind();
  });
});

test('20% of 10 is 2 pods through a kill and a restart of Temporal, and goes on at a bare signal', async ({
  world,
}) => {
  const target = await world.workload('Deployment', { replicas: 10 });
  const temporal = await world.startTemporal();
  const worker = await world.ownWorker();
  const rollout = await world.start({ target, image: V2, steps: [{ percent: 20 }, { approval: 'qa' }] });
  await atGate(rollout, 'qa');
  await eventually(
    'its status is truthful',
    async () => (await world.get('Deployment')).status.availableReplicas === 10,
  );

  await worker.kill();
  await temporal.stop();
  await world.startTemporal(temporal.port);
  await world.ownWorker();
  await atGate(rollout, 'qa');
  await world.expectPods({ [V1]: 8, [V2]: 2 });
  expect((await world.referee.everSeen(V2)).pods).toBe(2);
  expect((await world.temporal('signal', '--workflow-id', rollout.handle.workflowId, '--name', 'approve')).code).toBe(
    0,
  );

  expect((await rollout.result()).outcome).toBe('succeeded');
  await world.expectPods({ [V2]: 10 });
  await world.expectBounds(8, 13);
});

test('an approval opens only the gate that it names, when that waits, and each is in the audit trail', async ({
  world,
}) => {
  const target = await world.workload('Deployment');
  const steps = [
    { approval: 'first' },
    { replicas: 1 },
    { approval: 'second' },
    { replicas: 2 },
    { approval: 'third' },
  ];
  const rollout = await world.start({ target, image: V2, steps });
  await atGate(rollout, 'first');
  expect((await world.get('Deployment')).metadata.generation).toBe(1);

  for (const payload of [{ step: 'second' }, { step: 'frist' }, { step: 1 }])
    await rollout.handle.signal('approve', payload);
  const unnamed = await world.rollward('approve', target);
  expect(unnamed).toMatchObject({ code: 2, stderr: expect.stringContaining('--step first') });
  const approved = await world.rollward('approve', target, '--step', 'first', '--actor', 'qa-lead', '--reason', 'fine');
  expect(approved).toMatchObject({ code: 0, stderr: expect.stringContaining(`${V1} -> ${V2}`) });
  await atGate(rollout, 'second');
  await rollout.handle.signal('approve', { step: 'first' });
  await atGate(rollout, 'second');
  await rollout.handle.signal('approve', { step: 'second', all: true, actor: 'on-call' });
  expect((await rollout.result()).outcome).toBe('succeeded');

  const [record] = JSON.parse((await world.rollward('history', target, '--approver', 'qa-lead', '-o', 'json')).stdout);
  const { identity } = world.client.options;
  expect(record.approvals).toMatchObject([
    { step: 'first', actor: 'qa-lead', reason: 'fine', identity: expect.not.stringMatching(`^${identity}$`) },
    { step: 'second', actor: 'on-call', identity },
    { step: 'third', actor: 'on-call', identity },
  ]);
  expect(record.events.filter(({ type }) => type === 'approval-refused')).toHaveLength(5);
});

test.for([
  { what: 'its deadline passes', image: V2, deadline: '2s', code: 'NotApproved' },
  { what: 'the canary starts crashing', image: 'web:v2-crash-after-3s', deadline: '1d', code: 'CrashLoop' },
])('a gate is rolled back when $what', async ({ image, deadline, code }, { world }) => {
  const target = await world.workload('Deployment', { replicas: 2 });
  const result = await world.roll({ target, image, steps: [{ replicas: 1 }, { approval: 'qa', deadline }] });

  expect(result.outcome).toBe('rolled-back');
  expect(codes(result)).toContain(code);
  await world.expectPods({ [V1]: 2 });
  await world.expectNothingLeftBehind();
});

test('a canary that turns unready at a gate is rolled back at the progress deadline', async ({ world }) => {
  const target = await world.workload('Deployment', { replicas: 2 });
  const rollout = await world.start({
    target,
    image: V2,
    progressDeadline: '6s',
    steps: [{ replicas: 1 }, { approval: 'qa' }],
  });
  await atGate(rollout, 'qa');
  await world.setReady((await world.referee.now()).pods.find(({ image }) => image === V2)!.name, false);

  const result = await rollout.result();
  expect([result.outcome, codes(result)]).toEqual(['rolled-back', ['NotReady']]);
  expect(podsIn(await world.referee.now(), V2)).toBe(0);
});
