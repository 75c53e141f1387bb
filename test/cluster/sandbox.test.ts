import { expect } from 'vitest';
import { eventually } from '../support/eventually.js';
import { test } from '../support/world.js';

test('the sandbox has service accounts, readiness gates and the protection of claims', async ({ world }) => {
  const name = world.namespace;
  const storage = { accessModes: ['ReadWriteOnce'], storageClassName: name };
  const volume = { ...storage, capacity: { storage: '1Gi' }, hostPath: { path: '/nonexistent' } };
  await world.apply({ apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name }, spec: volume });
  const claim = { ...storage, resources: { requests: { storage: '1Gi' } } };
  await world.create({ apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { name: 'data' }, spec: claim });
  const spec = {
    containers: [{ name: 'app', image: 'web:v1' }],
    readinessGates: [{ conditionType: 'example.test/open' }],
    volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }],
  };
  const pod = { apiVersion: 'v1', kind: 'Pod', metadata: { name: 'web' }, spec };
  await expect(world.create({ ...pod, spec: { ...spec, serviceAccountName: 'nobody' } })).rejects.toThrow(
    'serviceaccount "nobody" not found',
  );
  expect((await world.create(pod)).spec.serviceAccountName).toBe('default');

  const readiness = async () => (await world.get('Pod')).status.conditions?.find(({ type }) => type === 'Ready');
  await eventually('the gate holds', async () => (await readiness())?.reason === 'ReadinessGatesNotReady');
  await world.kubectl(['delete', 'pvc', 'data', '--wait=false']);
  const open = { status: { conditions: [{ type: 'example.test/open', status: 'True' }] } };
  await world.kubectl(['patch', 'pod', 'web', '--subresource=status', '-p', JSON.stringify(open)]);
  await eventually('the pod is ready', async () => (await readiness())?.status === 'True');
  expect(await world.kubectl(['logs', 'web'])).toBe('starting web:v1\n');

  expect(await world.list('PersistentVolumeClaim')).toHaveLength(1);
  await world.kubectl(['delete', 'pod', 'web']);
  await eventually('the claim has gone', async () => (await world.list('PersistentVolumeClaim')).length === 0);
});
