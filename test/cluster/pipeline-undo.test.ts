import { expect } from 'vitest';
import { preflightApply } from '../../src/activities/apply/preflight.js';
import { undoApply } from '../../src/activities/apply/undo.js';
import { applyObjects } from '../../src/activities/apply/write.js';
import { readApplyRequest } from '../../src/manifests/apply-request.js';
import { eventually } from '../support/eventually.js';
import { deploySet, setManifest } from '../support/in-place.js';
import { thorough } from '../support/kinds.js';
import { chain, configMap, outcomes, startPipeline, untilPipeline } from '../support/pipelines.js';
import { MISNAMED, manifestOf, NEVER_READY, V1, V2 } from '../support/workloads.js';
import { test, type World } from '../support/world.js';

const reads = (key: string) => ({ env: [{ name: 'MODE', valueFrom: { configMapKeyRef: { name: 'settings', key } } }] });
const keysOf = async (world: World) => Object.keys((await world.get('ConfigMap', 'settings')).data);
const END = { name: 'end', approval: 'go', apply: { manifests: [configMap('end', {})] } };

thorough(test)(
  'under hold the configuration goes back with all that needs the new one, and a retry brings both again',
  async ({ world }) => {
    const deployment = (name: string, image: string, container: object) =>
      manifestOf('Deployment', { name, image, container, replicas: 1, labels: { name } });
    const tolerant = { envFrom: [{ configMapRef: { name: 'settings' } }] };
    await world.apply(configMap('settings', { old: '1' }));
    await world.deploy(deployment('a', V1, reads('old')));
    await world.deploy(deployment('b', V1, tolerant));
    await world.deploy(deployment('c', V1, reads('old')));
    await world.referee.until('all are ready', ({ pods }) => pods.filter(({ ready }) => ready).length === 3);
    const last = (image: string) => ({
      manifest: deployment('c', image, reads('new')),
      maxSurge: 0,
      maxUnavailable: 1,
    });
    const stages = chain(
      { name: 'config', apply: { manifests: [configMap('settings', { new: '1' })] } },
      { name: 'a', rollout: { manifest: deployment('a', V2, reads('new')) } },
      { name: 'b', rollout: { manifest: deployment('b', V2, tolerant) } },
      { name: 'c', rollout: last(MISNAMED) },
      END,
    );
    const run = await startPipeline(world, { stages });

    const held = await untilPipeline(run, 'it holds', ({ held }) => held);
    expect(outcomes(held)).toEqual(['config succeeded', 'a undone', 'b succeeded', 'c rolled-back', 'end null']);
    expect(await keysOf(world)).toEqual(['old']);
    await world.expectPods({ [V1]: 2, [V2]: 1 });

    await run.handle.signal('retry', { stage: 'c', with: last(V2) });
    await untilPipeline(run, 'the gate waits', ({ gate }) => gate);
    expect(await keysOf(world)).toEqual(['new']);
    await world.expectPods({ [V2]: 3 });

    await run.latest.signal('abort');
    expect((await run.result()).outcome).toBe('aborted');
    expect(await keysOf(world)).toEqual(['old']);
    await world.expectPods({ [V1]: 3 });
    expect(await world.list('Secret')).toEqual([]);
  },
);

test('an abort takes back a stage whose own rollback failed, and one that created a broken workload', async ({
  world,
}) => {
  await world.create(configMap('settings', { old: '1' }));
  await world.workload('Deployment', { replicas: 1, container: reads('old') });
  await world.patch('ConfigMap', 'settings', { data: { old: null, new: '1' } });
  const broken = { replicas: 1, image: MISNAMED, container: reads('new') };
  const pace = { maxSurge: 0, maxUnavailable: 1, progressDeadline: '4s' };
  const stages = [
    { name: 'web', rollout: { manifest: manifestOf('Deployment', broken), ...pace } },
    {
      name: 'new',
      rollout: { manifest: manifestOf('Deployment', { ...broken, name: 'new', labels: { app: 'new' } }) },
    },
  ];
  const run = await startPipeline(world, { stages });
  expect(outcomes(await untilPipeline(run, 'it holds', ({ held }) => held))).toEqual([
    'web rollback-failed',
    'new failed',
  ]);

  await world.patch('ConfigMap', 'settings', { data: { old: '1' } });
  await run.handle.signal('abort');
  const result = await run.result();
  expect([result.outcome, ...outcomes(result)]).toEqual(['aborted', 'web undone', 'new undone']);
  await world.referee.until('the created workload has gone', ({ pods }) => pods.length === 1);
  await world.expectPods({ [V1]: 1 });
});

test("recover takes a stage's configuration back before its pods, with no Temporal", async ({ world }) => {
  await world.apply(configMap('settings', { old: '1' }));
  const target = await world.workload('Deployment', { replicas: 1, container: reads('old') });
  const manifest = manifestOf('Deployment', { replicas: 1, image: NEVER_READY, container: reads('new') });
  const stages = chain(
    { name: 'config', apply: { manifests: [configMap('settings', { new: '1' })] } },
    { name: 'web', rollout: { manifest, strategy: 'recreate' } },
  );
  const run = await startPipeline(world, { stages });
  await world.referee.until('the new pod is there', ({ pods }) => pods.some(({ image }) => image === NEVER_READY));
  await world.client.workflow.getHandle((await run.status()).stages![1]!.id!).terminate();
  await run.handle.terminate();

  expect((await world.rollward('recover', target, '--revert', '-o', 'json')).json.outcome).toBe('rolled-back');
  expect(await keysOf(world)).toEqual(['old']);
  await world.expectPods({ [V1]: 1 });
});

const claimSpec = (world: World) => ({
  accessModes: ['ReadWriteOnce'],
  storageClassName: world.namespace,
  resources: { requests: { storage: '1Gi' } },
});
const claimsOf = async (world: World) =>
  (await world.list('PersistentVolumeClaim')).flatMap(({ metadata }) =>
    metadata.deletionTimestamp ? [] : metadata.name,
  );

async function addVolumes(world: World, ...claims: string[]) {
  const { resources, ...shared } = claimSpec(world);
  for (const claim of claims) {
    const name = `${world.namespace}-${claim}`;
    const spec = { ...shared, capacity: resources.requests, csi: { driver: 'example.com', volumeHandle: name } };
    await world.api.create({ apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name }, spec } as any);
  }
}

test("no rollback and no undo lets a StatefulSet's retention policy delete a claim", async ({ world }) => {
  await addVolumes(world, 'a', 'b', 'c');
  const policy = { whenScaled: 'Delete', whenDeleted: 'Delete' };
  const spec = {
    podManagementPolicy: 'Parallel',
    volumeClaimTemplates: [{ metadata: { name: 'data' }, spec: claimSpec(world) }],
    persistentVolumeClaimRetentionPolicy: policy,
  };
  const target = await deploySet(world, 'StatefulSet', { replicas: 1, spec });

  const failed = await world.roll({ target, image: MISNAMED, replicas: 2 });
  expect([failed.outcome, failed.findings.at(-1)!.message]).toEqual([
    'rolled-back',
    expect.stringContaining('data-web-1'),
  ]);
  expect((await world.get('StatefulSet')).spec).toMatchObject({
    replicas: 1,
    persistentVolumeClaimRetentionPolicy: policy,
  });

  const created = setManifest(world, 'StatefulSet', { name: 'db', replicas: 1, labels: { app: 'db' }, spec });
  const stages = [
    { name: 'grow', rollout: { target, image: V2, replicas: 2 } },
    { name: 'db', rollout: { manifest: created } },
    { ...END, needs: ['grow', 'db'] },
  ];
  const run = await startPipeline(world, { stages });
  await untilPipeline(run, 'the gate waits', ({ gate }) => gate);
  await run.handle.signal('abort');
  const { outcome, findings } = await run.result();
  expect(outcome).toBe('aborted');
  expect(findings.flatMap(({ code, message }) => (code === 'NotUndone' ? message : [])).sort()).toEqual([
    expect.stringMatching(/statefulset\/db was deleted, and its claims are left: data-db-0/),
    expect.stringMatching(/statefulset\/web keeps its size: .* data-web-1/),
  ]);
  await world.referee.until("the garbage collector has taken db's pod", ({ pods }) => pods.length === 2);
  await world.expectPods({ [V1]: 2 });
  expect(await claimsOf(world)).toEqual(['data-db-0', 'data-web-0', 'data-web-1']);
});

test('an undo leaves an object that owns a claim through another, and deletes one that does not', async ({ world }) => {
  const { api, namespace } = world;
  const request = readApplyRequest({
    namespace,
    manifests: [configMap('database', {}), configMap('idle', {})],
  }).request;
  let slot = 0;
  for (const object of request.objects)
    slot += (
      await applyObjects({ api, wasGivenUp: () => Promise.resolve(false) }, { request, key: 'k', slot }, [object])
    ).slots;
  const ownedBy = ({ apiVersion, kind, metadata: { name, uid } }) => ({
    ownerReferences: [{ apiVersion, kind, name, uid }],
  });
  const database = await world.get('ConfigMap', 'database');
  const member = await world.create({ ...configMap('', {}), metadata: { name: 'member', ...ownedBy(database) } });
  const metadata = { name: 'data', ...ownedBy(member) };
  await world.create({ apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata, spec: claimSpec(world) });

  const { findings } = await undoApply(api, { request, key: 'k', allOrNothing: true });
  expect(findings).toMatchObject([
    { code: 'NotUndone', message: expect.stringMatching(/^configmap\/database .* persistentvolumeclaim\/data/) },
  ]);
  expect((await world.list('ConfigMap')).map(({ metadata }) => metadata.name)).toEqual(['database', 'member']);
});

test("rendered manifests may add to a Secret of Helm's, and need force to change a value", async ({ world }) => {
  const secret = (stringData: object) => ({
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name: 'db', annotations: { 'meta.helm.sh/release-name': 'shop' } },
    stringData,
  });
  await world.create(secret({ password: 'first-value' }));
  const findingsOf = async (values: object, more = {}) => {
    const input = { namespace: world.namespace, manifests: [secret(values)], keepHelmSecrets: true, ...more };
    return (await preflightApply(world.api, readApplyRequest(input, true).request, [])).findings;
  };
  const refusal = await findingsOf({ password: 'second-value' });
  expect(refusal).toMatchObject([{ severity: 'error', message: expect.stringContaining('its value of password') }]);
  expect(JSON.stringify(refusal)).not.toContain('-value');
  expect(await findingsOf({ password: 'second-value' }, { force: true })).toMatchObject([{ severity: 'warning' }]);
  expect(await findingsOf({ password: 'first-value', user: 'shop' })).toEqual([]);
});

test('a stage that only verifies makes room for the next, and is still waited for by those that need it', async ({
  world,
}) => {
  const target = await world.workload('Deployment', { replicas: 1 });
  const marker = (name: string, needs: string[]) => ({ name, needs, apply: { manifests: [configMap(name, {})] } });
  const stages = [
    { name: 'web', rollout: { target, image: V2, verifyFor: '5m' } },
    marker('beside', []),
    marker('after', ['web']),
  ];
  const run = await startPipeline(world, { concurrency: 1, stages });
  await eventually('the second stage has run', () => world.get('ConfigMap', 'beside'));
  const status = await untilPipeline(run, 'it has ended', ({ stages }) => stages![1]!.outcome);
  expect(outcomes(status)).toEqual(['web null', 'beside succeeded', 'after null']);
  await run.handle.signal('abort');
  expect((await run.result()).outcome).toBe('aborted');
});
