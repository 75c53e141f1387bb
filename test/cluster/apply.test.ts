import { readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { parse, stringify } from 'yaml';
import { runJob } from '../../src/activities/apply/job.js';
import { preflightApply } from '../../src/activities/apply/preflight.js';
import { restoreConfig } from '../../src/activities/apply/undo-early.js';
import { undoApply } from '../../src/activities/apply/undo.js';
import { applyObjects } from '../../src/activities/apply/write.js';
import { KubeApi } from '../../src/kubernetes/api.js';
import { readApplyRequest } from '../../src/manifests/apply-request.js';
import { eventually } from '../support/eventually.js';
import { answer, isWrite } from '../support/proxy.js';
import { codes } from '../support/rollout.js';
import { V1 } from '../support/workloads.js';
import { test, type World } from '../support/world.js';

type Site = Pick<World, 'namespace' | 'api'>;

const config = (data: object, name = 'web') => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name }, data });
const service = (...ports: number[]) => ({
  apiVersion: 'v1',
  kind: 'Service',
  metadata: { name: 'web' },
  spec: { type: 'NodePort', ports: ports.map((port) => ({ name: `p${port}`, port })) },
});
const job = (script: string, { image = V1, ...spec }: any = {}) => ({
  apiVersion: 'batch/v1',
  kind: 'Job',
  metadata: { name: 'migrate' },
  spec: {
    backoffLimit: 0,
    ...spec,
    template: { spec: { restartPolicy: 'Never', containers: [{ name: 'app', image, command: ['sh', '-c', script] }] } },
  },
});

const start = (world: World, manifests: object[], more = {}) => world.start({ manifests, ...more }, undefined, 'apply');
const apply = async (world: World, manifests: object[], more = {}) => (await start(world, manifests, more)).result();
const requestOf = ({ namespace }: Site, manifests: object[]) => readApplyRequest({ namespace, manifests }).request;
const dataOf = async (world: World, name = 'web') => (await world.get('ConfigMap', name))?.data;
const jobs = async ({ api, namespace }: World) =>
  (await api.call<any>({ method: 'GET', path: `/apis/batch/v1/namespaces/${namespace}/jobs` })).items;

/** A stage as a pipeline leaves it: applied, with its memory kept. */
async function staged(world: Site, key: string, manifests: object[], api = world.api) {
  const request = requestOf(world, manifests);
  let slot = 0;
  for (const object of request.objects)
    slot += (await applyObjects({ api, wasGivenUp: () => Promise.resolve(false) }, { request, key, slot }, [object]))
      .slots;
  return () => undoApply(api, { request, key, allOrNothing: true });
}

test('it merges as kubectl does, shows no live value, and then has nothing to change', async ({ world }) => {
  await world.apply(config({ mode: 'slow', dropped: 'yes' }));
  await world.patch('ConfigMap', 'web', { data: { theirs: 'hunter2' } });
  const manifests = [config({ mode: 'fast' }), service(80)];
  const run = await start(world, manifests);
  expect(await run.result()).toMatchObject({ outcome: 'succeeded', type: 'apply', namespace: world.namespace });
  expect(await dataOf(world)).toEqual({ mode: 'fast', theirs: 'hunter2' });
  expect(await run.payloads()).not.toContain('hunter2');
  expect(await world.list('Secret')).toEqual([]);
  const { json } = await world.rollward('history', '-o', 'json');
  expect(json).toMatchObject([{ type: 'apply', change: { fields: ['configmap/web', 'service/web'] } }]);
  expect((await apply(world, manifests)).outcome).toBe('unchanged');
});

test('a fault in any object refuses them all', async ({ world }) => {
  const result = await apply(world, [
    config({ a: 'b' }),
    { ...service(80), spek: { a: 1 } },
    { ...config({}), kind: 'Widget' },
  ]);
  expect([result.outcome, codes(result)]).toEqual(['refused', ['FieldDropped', 'InvalidInput']]);
  expect(await dataOf(world)).toBeUndefined();
});

test('a namespace, a definition and its resource are created in one stage, and the first two outlast an undo', async ({
  world,
}) => {
  const namespace = `${world.namespace}-new`;
  const group = `${world.namespace}.example.com`;
  const schema = { openAPIV3Schema: { type: 'object', properties: { size: { type: 'integer' } } } };
  const definition = {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `widgets.${group}` },
    spec: {
      group,
      scope: 'Namespaced',
      names: { kind: 'Widget', plural: 'widgets' },
      versions: [{ name: 'v1', served: true, storage: true, schema }],
    },
  };
  const widget = { apiVersion: `${group}/v1`, kind: 'Widget', metadata: { name: 'one' }, size: 3 };
  const first = [definition, { apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } }];
  const there = { namespace, api: world.api };
  const severities = async (earlier: any[]) =>
    (await preflightApply(world.api, requestOf(there, [widget, config({})]), earlier)).findings.map(
      ({ severity }) => severity,
    );
  expect([await severities([]), await severities(first)]).toEqual([['error'], ['info', 'info']]);

  const undo = await staged(there, 'k', [widget, ...first]);
  const widgets = async () => (await world.api.call<any>({ method: 'GET', path: `/apis/${group}/v1/widgets` })).items;
  expect(await widgets()).toMatchObject([{ size: 3, metadata: { namespace } }]);
  expect((await undo()).findings).toMatchObject([{ code: 'NotUndone' }, { code: 'NotUndone' }]);
  expect(await widgets()).toEqual([]);
  await world.api.call({
    method: 'DELETE',
    path: `/apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.${group}`,
  });
});

test('a Job that fails takes the stage back, and the next run replaces it', async ({ world }) => {
  await world.create(config({ mode: 'slow' }));
  const failed = await apply(world, [job('exit 3'), config({ mode: 'fast' }), config({ a: 'b' }, 'new')]);
  expect([failed.outcome, codes(failed)]).toEqual(['rolled-back', ['JobFailed', 'NotUndone']]);
  expect(failed.findings[0]).toMatchObject({
    message: expect.stringContaining('code 3'),
    remedy: expect.stringContaining('kubectl logs'),
  });
  expect([await dataOf(world), await dataOf(world, 'new')]).toEqual([{ mode: 'slow' }, undefined]);
  expect((await apply(world, [job('exit 0', { ttlSecondsAfterFinished: 600 })])).outcome).toBe('succeeded');
  expect(await jobs(world)).toMatchObject([{ spec: { ttlSecondsAfterFinished: 600 }, status: { succeeded: 1 } }]);
});

test('a running Job makes another stage Busy, and an abort stops it', async ({ world }) => {
  const run = await start(world, [config({ a: 'b' }), job('sleep 600')]);
  await eventually('the Job runs', async () => (await world.list('Pod'))[0]?.status.phase === 'Running');
  expect(codes(await apply(world, [job('exit 0')]))).toEqual(['Busy']);
  await run.handle.signal('abort');
  expect((await run.result()).outcome).toBe('aborted');
  expect([await jobs(world), await dataOf(world)]).toEqual([[], undefined]);
  expect((await world.list('Pod')).filter(({ status }) => status.phase === 'Running')).toEqual([]);
});

test('a pause holds the next object, and a pod that cannot start is named by the deadline', async ({ world }) => {
  const stuck = { ...job('exit 0', { image: 'web:pull-hangs' }), metadata: { name: 'stuck' } };
  const run = await start(world, [job('sleep 2'), stuck], { progressDeadline: '5s' });
  await run.pause();
  expect((await jobs(world)).map(({ metadata }) => metadata.name)).not.toContain('stuck');
  await run.handle.signal('resume');
  const { outcome, findings } = await run.result();
  expect([outcome, findings[0]]).toMatchObject([
    'rolled-back',
    { code: 'ImagePull', message: expect.stringMatching(/Job stuck .*Pod stuck-/) },
  ]);
});

test('a Job runs once for a key, even if it is deleted between attempts', async ({ world }) => {
  const request = requestOf(world, [job('exit 0')]);
  const attempt = () =>
    runJob({ api: world.api, report: () => undefined }, { request, key: 'k', slot: 0, object: request.objects[0]! });
  await Promise.all([attempt(), attempt()]);
  await attempt();
  expect(await world.list('Pod')).toHaveLength(1);
  await world.kubectl(['delete', 'job', 'migrate']);
  await expect(attempt()).rejects.toThrow('deleted before its outcome was known');
  expect(await jobs(world)).toEqual([]);
});

test.for([0, 1, 2, 3, 4])(
  'a stage that is cut off after %i writes can be repeated, and then undone',
  async (writes, { world }) => {
    await world.create(config({ mode: 'slow' }));
    const proxy = await world.startProxy();
    let left = writes;
    proxy.rule((seen, response) => isWrite(seen) && left-- <= 0 && answer(response, 408, {}));
    const manifests = [config({ mode: 'fast' }), service(80)];
    await staged(world, 'k', manifests, KubeApi.connect(proxy)).catch(() => undefined);
    const undo = await staged(world, 'k', manifests);
    expect([await dataOf(world), (await world.list('Secret')).length]).toEqual([{ mode: 'fast' }, 2]);
    for (const { findings } of [await undo(), await undo()]) expect(findings).toEqual([]);
    expect([await dataOf(world), await world.get('Service')]).toEqual([{ mode: 'slow' }, undefined]);
  },
);

test("an undo restores a Service exactly, and never goes over someone else's change", async ({ world }) => {
  await staged(world, 'old', [config({ mode: 'slow' }), service(80, 81)]);
  const { spec } = await world.get('Service');
  const undo = await staged(world, 'k', [config({ mode: 'fast' }), service(80, 443)]);
  await world.patch('ConfigMap', 'web', { data: { hotfix: 'on' } });
  expect(await undo()).toMatchObject({
    declined: true,
    findings: [{ code: 'OtherWriter', message: expect.stringContaining('configmap/web') }],
  });
  expect((await world.get('Service')).spec.ports).toMatchObject([{ port: 80 }, { port: 443 }]);
  await world.patch('ConfigMap', 'web', { data: { hotfix: null } });
  expect((await undo()).findings).toEqual([]);
  expect([(await world.get('Service')).spec, await dataOf(world)]).toEqual([spec, { mode: 'slow' }]);
});

test('configuration goes back early through two stages, whose undos then find that done', async ({ world }) => {
  const { namespace } = world;
  for (const name of ['web', 'unread', 'edited']) await world.create(config({ v: '0' }, name));
  const undoFirst = await staged(world, 'a', [
    config({ v: '1' }),
    config({ v: '1' }, 'unread'),
    config({ v: '1' }, 'new'),
  ]);
  const undoSecond = await staged(world, 'b', [config({ v: '2' })]);
  await staged(world, 'c', [config({ v: '3' }, 'edited')]);
  await world.patch('ConfigMap', 'edited', { data: { v: 'theirs' } });
  const versions = () =>
    Promise.all(['web', 'unread', 'new', 'edited'].map(async (name) => (await dataOf(world, name))?.v));
  const restore = () =>
    restoreConfig(
      world.api,
      ['c', 'b', 'a'].map((key) => ({ namespace, key })),
      { namespace, names: ['ConfigMap/web', 'ConfigMap/new', 'ConfigMap/edited'] },
    );
  for (const findings of [await restore(), await restore()])
    expect(findings).toMatchObject([{ code: 'OtherWriter', severity: 'warning' }, { code: 'Restored' }]);
  expect(await versions()).toEqual(['0', '1', '1', 'theirs']);
  expect([(await undoSecond()).findings, (await undoFirst()).findings]).toEqual([[], []]);
  expect(await versions()).toEqual(['0', '0', undefined, 'theirs']);
});

test("the documented role is enough for ConfigMaps, Services and Jobs, and what it or the worker's namespaces lack is named", async ({
  world,
}) => {
  const kubeconfig = parse(readFileSync(world.kubeconfig, 'utf8'));
  kubeconfig.users[0].user.as = 'limited';
  const limited = KubeApi.connect({ kubeconfig: world.file('limited', stringify(kubeconfig)) });
  const said = async (manifests: object[], api = limited, namespaces?: string[]) =>
    (await preflightApply(api, requestOf(world, manifests), [], namespaces)).findings
      .map(({ message }) => message)
      .join();
  expect(await said([config({})])).toContain('create secrets');
  await world.kubectl(['create', 'rolebinding', 'rollward', '--clusterrole=rollward', '--user=limited']);
  await eventually('the role is enough', async () => (await said([config({}), service(80), job('exit 0')])) === '');
  const claim = { apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { name: 'web' } };
  expect(await said([claim])).toContain('may not create persistentvolumeclaims');
  const elsewhere = { ...config({}), metadata: { name: 'web', namespace: 'default' } };
  expect(await said([elsewhere], world.api, [world.namespace])).toContain('and not in default');
});
