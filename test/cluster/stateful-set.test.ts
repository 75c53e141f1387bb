import { expect } from 'vitest';
import { eventually } from '../support/eventually.js';
import { arrivals, deletePod, deploySet, expectSetToEnd, setManifest } from '../support/in-place.js';
import { podsIn, readyIn } from '../support/referee.js';
import { codes } from '../support/rollout.js';
import { MISNAMED, NEVER_READY, SHORT_DEADLINE, SLOW, V1, V2, V3 } from '../support/workloads.js';
import { test } from '../support/world.js';

const KIND = 'StatefulSet';

test('a canary counts from ordinals.start, outlasts an eviction, and does not grow with an autoscaler', async ({
  world,
}) => {
  const target = await deploySet(world, KIND, { replicas: 4, spec: { ordinals: { start: 5 } } });
  const rollout = await world.start({ target, image: V2, steps: [{ replicas: 1 }, { approval: 'qa' }] });
  await rollout.until('it is at the gate', ({ waitingFor }) => waitingFor === 'approval');
  const { uid } = (await world.get('Pod', 'web-7')).metadata;
  await deletePod(world, 'web-7');
  await eventually('it is back', async () => ((await world.get('Pod', 'web-7'))?.metadata.uid ?? uid) !== uid);
  await world.referee.until('it is ready', (moment) => readyIn(moment) === 4);
  await world.expectPods({ [V1]: 3, [V2]: 1 });

  await world.patch(KIND, 'web', { spec: { replicas: 5 } });
  await world.referee.until('it has grown', (moment) => readyIn(moment) === 5);
  await world.expectPods({ [V1]: 4, [V2]: 1 });
  await world.referee.reset();
  await rollout.handle.signal('approve');
  expect((await rollout.result()).outcome).toBe('succeeded');
  expect((await arrivals(world, V2)).slice(1)).toEqual(['web-9', 'web-7', 'web-6', 'web-5']);
  await expectSetToEnd(world, KIND, { [V2]: 5 }, 4);
});

test('under Parallel, an unready pod lower down stops the next step', async ({ world }) => {
  const target = await deploySet(world, KIND, { spec: { podManagementPolicy: 'Parallel' } });
  const rollout = await world.start({ target, image: V2, steps: [{ replicas: 1 }, { approval: 'qa' }] });
  await rollout.until('it is at the gate', ({ waitingFor }) => waitingFor === 'approval');
  await world.setReady('web-0', false);
  await world.referee.until('it is unready', (moment) => readyIn(moment) === 2);
  await rollout.handle.signal('approve');
  await eventually('status names the pod', async () =>
    (await world.rollward('status', target)).stdout.includes('Pod web-0, of the earlier version, is not ready'),
  );

  await world.setReady('web-0', true);
  expect((await rollout.result()).outcome).toBe('succeeded');
  await expectSetToEnd(world, KIND, { [V2]: 3 }, 2);
});

test('one whose first pod never became ready is repaired', async ({ world }) => {
  await world.deploy(setManifest(world, KIND, { image: NEVER_READY }));
  await world.referee.until('it is stuck', (moment) => podsIn(moment, NEVER_READY) === 1);
  expect((await world.roll({ target: 'sts/web', image: V2 })).outcome).toBe('succeeded');
  await world.expectPods({ [V2]: 3 });
});

test('its own OnDelete is kept, through rollouts and a rollback', async ({ world }) => {
  const updateStrategy = { type: 'OnDelete' };
  const target = await deploySet(world, KIND, { replicas: 2, spec: { updateStrategy } });
  for (const image of [V2, V3]) expect((await world.roll({ target, image })).outcome).toBe('succeeded');
  expect((await world.roll({ target, image: MISNAMED })).outcome).toBe('rolled-back');
  await world.expectPods({ [V3]: 2 });
  expect((await world.referee.extremes()).leastReady).toBe(1);
  expect((await world.get(KIND)).spec.updateStrategy).toEqual(updateStrategy);
});

test('its own partition is named, and with force is put back', async ({ world }) => {
  const target = await deploySet(world, KIND, { spec: { updateStrategy: { rollingUpdate: { partition: 2 } } } });
  expect(await world.expectNoChange(() => world.roll({ target, image: V2 }))).toMatchObject({
    outcome: 'refused',
    findings: [{ code: 'Paused', message: expect.stringContaining('partition is 2') }],
  });
  expect((await world.roll({ target, image: V2, force: true })).outcome).toBe('succeeded');
  await world.expectPods({ [V2]: 3 });
  expect((await world.get(KIND)).spec.updateStrategy.rollingUpdate.partition).toBe(2);
});

test('it is resized, alone and with an image, and a failure restores both', async ({ world }) => {
  const target = await deploySet(world, KIND, { replicas: 2 });
  expect((await world.roll({ target, replicas: 4 })).outcome).toBe('succeeded');
  await world.expectPods({ [V1]: 4 });
  await world.referee.reset();
  expect((await world.roll({ target, image: V2, replicas: 3 })).outcome).toBe('succeeded');
  await world.expectPods({ [V2]: 3 });
  expect((await world.roll({ target, image: MISNAMED, replicas: 4 })).outcome).toBe('rolled-back');
  await expectSetToEnd(world, KIND, { [V2]: 3 }, 2);
});

test('its volumes are never touched, and an immutable field is refused by name', async ({ world }) => {
  const claim = (storage: string) => ({
    accessModes: ['ReadWriteOncePod'],
    storageClassName: world.namespace,
    resources: { requests: { storage } },
  });
  for (const index of [0, 1]) {
    const { resources, ...shared } = claim('1Gi');
    const name = `${world.namespace}-${index}`;
    const spec = { ...shared, capacity: resources.requests, csi: { driver: 'example.com', volumeHandle: name } };
    const body = { apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name }, spec };
    await world.api.call({ method: 'POST', path: '/api/v1/persistentvolumes', body });
  }
  const options = (storage: string, more = {}) => ({
    replicas: 2,
    container: { volumeMounts: [{ name: 'data', mountPath: '/data' }] },
    spec: {
      volumeClaimTemplates: [{ metadata: { name: 'data' }, spec: claim(storage) }],
      persistentVolumeClaimRetentionPolicy: { whenScaled: 'Delete' },
      ...more,
    },
  });
  const target = await deploySet(world, KIND, options('1Gi'));
  const claims = async () =>
    (await world.list('PersistentVolumeClaim')).map(({ metadata, spec }) => [
      metadata.uid,
      metadata.deletionTimestamp,
      spec,
    ]);
  const before = await claims();

  const manifest = (image: string, storage: string, more = {}) =>
    setManifest(world, KIND, { ...options(storage, more), image });
  expect(await world.roll({ manifest: manifest(V2, '1Gi') })).toMatchObject({ outcome: 'succeeded', findings: [] });
  expect((await world.roll({ target, image: MISNAMED })).outcome).toBe('rolled-back');
  expect(codes(await world.roll({ target, replicas: 1 }))).toEqual(['VolumeLoss']);
  const { findings } = await world.expectNoChange(() =>
    world.roll({ manifest: manifest(V3, '77Gi', { serviceName: 'secret' }) }),
  );
  expect(findings).toMatchObject([
    { message: 'manifest: spec.serviceName and spec.volumeClaimTemplates of statefulset/web cannot be changed.' },
  ]);
  expect(JSON.stringify(findings)).not.toMatch(/77Gi|secret/);
  expect([before.length, await claims()]).toEqual([2, before]);
});

test('R16: two of one pod under one disruption budget are never down together', async ({ world }) => {
  const old = 'web:v1-ready-in-100ms-stops-in-2s';
  const names = ['a', 'b'];
  for (const name of names)
    await world.deploy(setManifest(world, KIND, { name, replicas: 1, image: old, labels: { set: name } }));
  const spec = { maxUnavailable: 1, selector: { matchLabels: { app: 'web' } } };
  await world.create({ apiVersion: 'policy/v1', kind: 'PodDisruptionBudget', metadata: { name: 'web' }, spec });
  await world.referee.until('both are ready', (moment) => readyIn(moment) === 2);
  await world.referee.reset();

  const first = await world.start({ target: 'sts/a', image: SLOW });
  await world.referee.until('the first has no pod that counts', (moment) => readyIn(moment) === 1);
  const second = await world.roll({ target: 'sts/b', image: SLOW });
  expect([(await first.result()).outcome, second.outcome]).toEqual(['succeeded', 'succeeded']);
  expect((await world.referee.extremes()).leastReady).toBe(1);
});

test('a quota that refuses a new pod is named', async ({ world }) => {
  const cpu = (amount: string) => ({ replicas: 2, container: { resources: { requests: { cpu: amount } } } });
  await deploySet(world, KIND, cpu('100m'));
  const spec = { hard: { 'requests.cpu': '250m' } };
  await world.create({ apiVersion: 'v1', kind: 'ResourceQuota', metadata: { name: 'small' }, spec });
  const manifest = setManifest(world, KIND, { ...cpu('200m'), image: V2 });
  expect(codes(await world.roll({ manifest }))).toEqual(['QuotaExceeded']);

  const { outcome, findings } = await world.roll({ manifest, force: true, ...SHORT_DEADLINE });
  expect([outcome, findings.at(-1)]).toMatchObject(['rolled-back', { code: 'QuotaExceeded', severity: 'error' }]);
  await expectSetToEnd(world, KIND, { [V1]: 2 }, 1);
});
