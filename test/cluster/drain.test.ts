import { expect } from 'vitest';
import { eventually } from '../support/eventually.js';
import { forKinds, thorough } from '../support/kinds.js';
import { codes } from '../support/rollout.js';
import { behindGateway, NEW, OLD, PROPAGATION } from '../support/routed.js';
import { serviceOf } from '../support/traffic.js';
import { ONE_KIND_A_DRIVER, V2 } from '../support/workloads.js';
import { test, type World } from '../support/world.js';

const drain = PROPAGATION;
const draining = async (world: World) =>
  (await world.list('Pod')).filter(({ metadata }) => metadata.labels['rollward/draining']);

test('without drain a rollout loses requests and says why, and with it none, nor does a resize', async ({ world }) => {
  const { target, underLoad, losingNothing, expectRestored } = await behindGateway(world);
  const control = await underLoad(() => world.roll({ target, image: NEW }));
  expect(control.lost.length).toBeGreaterThan(0);
  expect(control.result.findings.find(({ code }) => code === 'NoPreStop')?.remedy).toContain('--drain');

  const service = await world.get('Service');
  await world.referee.reset();
  const result = await losingNothing(() => world.roll({ target, image: OLD, drain }));
  expect([result.outcome, codes(result)]).toEqual(['succeeded', []]);
  await world.expectBounds(3, 4);

  expect((await losingNothing(() => world.roll({ target, replicas: 1, drain }))).outcome).toBe('succeeded');
  await world.expectPods({ [OLD]: 1 });
  expect(await world.get('Service')).toEqual(service);
  await expectRestored();
});

forKinds(ONE_KIND_A_DRIVER, 'a drained %s', (kind, test) => {
  thorough(test)('loses nothing on its way to a canary step, or back from it', async ({ world }) => {
    const { target, losingNothing, expectRestored } = await behindGateway(world, { kind });
    const result = await losingNothing(async () => {
      const rollout = await world.start({ target, image: NEW, drain, steps: [{ replicas: 1 }, { approval: 'qa' }] });
      await rollout.until('the gate waits', ({ gate }) => gate);
      await rollout.handle.signal('abort');
      return rollout.result();
    });
    expect(result.outcome).toBe('aborted');
    await world.expectPods({ [OLD]: 3 });
    await expectRestored();
  });
});

test('a detached pod whose rollout is lost stops at its deadline, and the next run deletes it', async ({ world }) => {
  const target = await world.workload('Deployment', { replicas: 1, image: 'web:v1-ready-in-5s' });
  await world.create(serviceOf());
  const worker = await world.ownWorker();
  const rollout = await world.start({ target, image: V2, drain: '1h' });
  const [pod] = await eventually('a pod drains', async () =>
    (await draining(world)).length > 0 ? draining(world) : undefined,
  );
  // Until its next heartbeat, a live worker would delete the pod as soon as that had stopped.
  await worker.kill();
  await rollout.handle.terminate();
  expect(pod.metadata.labels.app).toBeUndefined();
  expect(pod.spec.activeDeadlineSeconds).toBeGreaterThan(3600);

  await world.patch('Pod', pod.metadata.name, { spec: { activeDeadlineSeconds: 1 } });
  await eventually(
    'it has stopped',
    async () => (await world.get('Pod', pod.metadata.name)).status.reason === 'DeadlineExceeded',
  );
  await world.ownWorker();
  expect((await world.roll({ target, image: V2 })).outcome).toBe('succeeded');
  await eventually('it has gone', async () => (await draining(world)).length === 0);
});

test('the plan counts the pods that drain, and refuses where that is unsafe', async ({ world }) => {
  const target = await world.workload('Deployment');
  await world.create(serviceOf());
  const plan = (input = {}) => world.roll({ target, image: V2, drain, dryRun: true, ...input });
  expect(await plan()).toMatchObject({ outcome: 'unchanged', drain: { milliseconds: 3000, extraPods: 3 } });
  expect((await plan({ maxSurge: 0, maxUnavailable: 1 })).findings[0]?.message).toContain('needs a surge');

  const spec = {
    podSelector: { matchLabels: { app: 'db' } },
    ingress: [{ from: [{ podSelector: { matchLabels: { app: 'web' } } }] }],
  };
  await world.create({ apiVersion: 'networking.k8s.io/v1', kind: 'NetworkPolicy', metadata: { name: 'db' }, spec });
  expect(await world.expectNoChange(() => plan({ dryRun: false }))).toMatchObject({
    outcome: 'refused',
    findings: [{ code: 'UnsafeDrain', message: expect.stringContaining('NetworkPolicy db') }],
  });
});
