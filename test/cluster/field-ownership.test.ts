import { expect } from 'vitest';
import { undoApply } from '../../src/activities/apply/undo.js';
import { applyObjects } from '../../src/activities/apply/write.js';
import { readApplyRequest } from '../../src/manifests/apply-request.js';
import { helmFor } from '../support/helm.js';
import { setManifest } from '../support/in-place.js';
import { forKinds } from '../support/kinds.js';
import { configMap } from '../support/pipelines.js';
import { readyIn } from '../support/referee.js';
import { IN_PLACE_KINDS, MISNAMED, manifestOf, V1, V2, V3 } from '../support/workloads.js';
import { test, type World } from '../support/world.js';

const env = (...names: string[]) => names.map((name) => ({ name, value: 'x' }));
const podOf = (workload) => workload.spec.template.spec;
const envOf = (workload) => podOf(workload).containers[0].env.map(({ name }) => name);
const service = (spec: object = {}) => ({
  apiVersion: 'v1',
  kind: 'Service',
  metadata: { name: 'web' },
  spec: { selector: { app: 'web' }, ports: [{ port: 80 }], ...spec },
});

/** Who manages what, apart from the status. */
const managersOf = ({ metadata }) =>
  Object.fromEntries(
    metadata.managedFields
      .filter(({ subresource }) => subresource !== 'status')
      .map(({ manager, operation, fieldsV1 }) => [`${manager} ${operation}`, fieldsV1]),
  );
const applyAs = (world: World, manager: string, manifest: object) =>
  world.kubectl(['apply', '--server-side', `--field-manager=${manager}`, '-f', '-'], JSON.stringify(manifest));
const patchAs = (world: World, manager: string, target: string, patch: object) =>
  world.kubectl(['patch', target, `--field-manager=${manager}`, '-p', JSON.stringify(patch)]);
const untilReady = (world: World, image: string) =>
  world.referee.until(`${image} is ready`, (moment) => readyIn(moment, image) === 1);

async function stage(world: World, manifests: object[]) {
  const { request } = readApplyRequest({ namespace: world.namespace, manifests });
  let slot = 0;
  for (const object of request.objects)
    slot += (
      await applyObjects({ api: world.api, wasGivenUp: () => Promise.resolve(false) }, { request, key: 'k', slot }, [
        object,
      ])
    ).slots;
  return () => undoApply(world.api, { request, key: 'k', allOrNothing: true });
}

test.for([3, 4] as const)(
  'a release of Helm %i loses what left the manifest, and can be upgraded',
  async (major, { world }) => {
    const helm = await helmFor(world, major);
    const web = (image: string, container: object, podSpec = {}) =>
      manifestOf('Deployment', { replicas: 1, image, container, podSpec });
    const account = { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'powerful' } };
    const first = { env: env('KEPT', 'SKIP_AUTH'), livenessProbe: { httpGet: { port: 80 } } };
    const settings = configMap('web', { mode: 'slow', dropped: 'yes' });
    await helm.upgrade(
      account,
      settings,
      service({ type: 'NodePort' }),
      web(V1, first, { serviceAccountName: 'powerful' }),
    );
    await untilReady(world, V1);
    await patchAs(world, 'injector', 'cm/web', { data: { theirs: 'x' } });
    await patchAs(world, 'injector', 'deploy/web', { metadata: { labels: { team: 'a' } } });

    const manifest = web(V2, { env: env('KEPT', 'ADDED') });
    await stage(world, [configMap('web', { mode: 'fast' }), service()]);
    expect((await world.roll({ manifest })).outcome).toBe('succeeded');
    const [live, config, exposed] = await Promise.all(
      ['Deployment', 'ConfigMap', 'Service'].map((kind) => world.get(kind)),
    );
    expect([envOf(live), config.data, exposed.spec.type]).toEqual([
      ['KEPT', 'ADDED'],
      { mode: 'fast', theirs: 'x' },
      'ClusterIP',
    ]);
    expect(JSON.stringify(podOf(live))).not.toMatch(/powerful|livenessProbe/);
    expect(live.metadata.labels).toEqual({ 'app.kubernetes.io/managed-by': 'Helm', team: 'a' });
    expect([live, config, exposed].flatMap((object) => Object.keys(managersOf(object))).join()).not.toContain(
      'rollward',
    );
    expect((await world.expectNoChange(() => world.roll({ manifest }))).outcome).toBe('unchanged');

    await helm.upgrade(
      account,
      configMap('web', { mode: 'next' }),
      service({ type: 'NodePort' }),
      web(V3, { env: env('KEPT') }),
    );
    const upgraded = await world.get('Deployment');
    // Helm 3 removes only what its own last revision had.
    expect([podOf(upgraded).containers[0].image, envOf(upgraded)]).toEqual([
      V3,
      major === 4 ? ['KEPT'] : ['KEPT', 'ADDED'],
    ]);
    expect((await world.get('ConfigMap')).data).toEqual({ mode: 'next', theirs: 'x' });
  },
);

forKinds(['Deployment', ...IN_PLACE_KINDS, 'ReplicaSet'], 'a %s that was applied on the server', (kind, test) => {
  test('has the same managers after a rollback, and can be applied again', async ({ world }) => {
    const web = (image: string, names: string[], spec = {}) => {
      const options = { replicas: 1, image, container: { env: env(...names) }, spec };
      return IN_PLACE_KINDS.includes(kind) ? setManifest(world, kind, options) : manifestOf(kind, options);
    };
    if (kind === 'DaemonSet') await world.addNodes({});
    await applyAs(world, 'ci', web(V1, ['OLD']));
    await patchAs(world, 'tuner', `${kind}/web`, { spec: { minReadySeconds: 1 } });
    await untilReady(world, V1);
    const before = await world.get(kind);

    const manifest = web(MISNAMED, ['NEW']);
    expect((await world.roll({ manifest, maxUnavailable: 1 })).outcome).toBe('rolled-back');
    const after = await world.get(kind);
    expect([after.spec, managersOf(after)]).toEqual([before.spec, managersOf(before)]);
    await applyAs(world, 'ci', web(V3, ['NEXT']));
    expect(envOf(await world.get(kind))).toEqual(['NEXT']);
  });
});

test('a Service that was pinned, and a superseded workload, have their managers back', async ({ world }) => {
  await applyAs(world, 'ci', manifestOf('Deployment', { replicas: 1 }));
  await applyAs(world, 'ci', service());
  await untilReady(world, V1);
  const before = managersOf(await world.get('Service'));
  const blueGreen = { activeService: 'web', propagation: '200ms' };
  const rollout = await world.start({ target: 'deploy/web', image: V2, blueGreen, steps: [{ approval: 'promote' }] });
  await rollout.until('it waits', ({ waitingFor }) => waitingFor === 'approval');
  await world.kubectl(['set', 'env', 'deploy/web', 'THEIRS=x']);
  expect((await rollout.result()).outcome).toBe('superseded');

  expect(managersOf(await world.get('Service'))).toEqual(before);
  expect(Object.keys(managersOf(await world.get('Deployment'))).sort()).toEqual(['ci Apply', 'kubectl-set Update']);
  await applyAs(world, 'ci', service({ selector: { app: 'next' } }));
  await applyAs(world, 'ci', manifestOf('Deployment', { replicas: 1, image: V3, spec: { minReadySeconds: 1 } }));
  expect(envOf(await world.get('Deployment'))).toEqual(['THEIRS']);
});

test("an apply stage's undo brings back what had left, with its manager", async ({ world }) => {
  await applyAs(world, 'ci', configMap('web', { mode: 'slow', dropped: 'yes' }));
  await applyAs(world, 'controller', configMap('web', { theirs: 'x' }));
  const before = await world.get('ConfigMap');
  const undo = await stage(world, [configMap('web', { mode: 'fast', added: 'yes' })]);
  expect((await world.get('ConfigMap')).data).toEqual({ mode: 'fast', added: 'yes', theirs: 'x' });
  expect((await undo()).findings).toEqual([]);
  const after = await world.get('ConfigMap');
  expect([after.data, managersOf(after)]).toEqual([before.data, managersOf(before)]);
});

test('a key leaves an object that is too large for the last-applied annotation', async ({ world }) => {
  const large = 'x'.repeat(210_000);
  for (const data of [{ large, dropped: 'yes' }, { large }])
    await (await world.start({ manifests: [configMap('web', data)] }, undefined, 'apply')).result();
  expect(Object.keys((await world.get('ConfigMap')).data)).toEqual(['large']);
});

test("where two fields exclude each other, the server takes the manifest's, whoever set the other", async ({
  world,
}) => {
  const theirs = {
    container: {
      env: [
        { name: 'A', value: 'x' },
        { name: 'B', valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } },
      ],
      readinessProbe: { httpGet: { port: 80 } },
      ports: [{ name: 'http', containerPort: 80 }],
      volumeMounts: [{ name: 'data', mountPath: '/data', subPath: 'a' }],
    },
    podSpec: { volumes: [{ name: 'data', hostPath: { path: '/data' } }] },
  };
  const ours = {
    container: {
      env: [
        { name: 'A', valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } },
        { name: 'B', value: 'x' },
      ],
      ports: [{ name: 'http', containerPort: 8080 }],
      volumeMounts: [{ name: 'data', mountPath: '/data', subPathExpr: '$(A)' }],
    },
    podSpec: { volumes: [{ name: 'data', emptyDir: {} }] },
  };
  // With no record of what was applied, every live field counts as another writer's.
  await world.create(setManifest(world, 'StatefulSet', { ...theirs, replicas: 0 }));
  await world.create(
    service({ type: 'LoadBalancer', externalTrafficPolicy: 'Local', loadBalancerSourceRanges: ['10.0.0.0/8'] }),
  );

  const manifest = setManifest(world, 'StatefulSet', {
    ...ours,
    replicas: 0,
    spec: { updateStrategy: { type: 'OnDelete' } },
  });
  expect((await world.roll({ manifest })).outcome).toBe('succeeded');
  expect((await world.get('StatefulSet')).spec).toMatchObject(manifest.spec);
  await stage(world, [service({ type: 'ClusterIP' })]);
  expect((await world.get('Service')).spec.ports).toEqual([{ port: 80, protocol: 'TCP', targetPort: 80 }]);
});
