// The order that comes from the objects, which a release and a pipeline of plain manifests share.
import { expect } from 'vitest';
import { eventually } from '../support/eventually.js';
import { configMap } from '../support/pipelines.js';
import { viewOf } from '../support/referee.js';
import { annotated, app, definitionOf, job, object, service } from '../support/objects.js';
import { deploy, exits, fileOf, imageOf, messages, podUids, watch } from '../support/releases.js';
import { MISNAMED, V1, V2 } from '../support/workloads.js';
import type { World } from '../support/world.js';
import { forKinds } from '../support/kinds.js';

const WAYS = {
  deploy,
  'pipeline start': (world: World, objects: object[], ...flags: string[]) =>
    world.rollward(
      'pipeline',
      'start',
      '-f',
      fileOf(world, objects),
      '--name',
      world.namespace,
      '--on-failure',
      'rollback',
      '-o',
      'json',
      ...flags,
    ),
};

forKinds(Object.keys(WAYS), '%s', (way, test) => {
  const ship = WAYS[way];

  test('restarts what reads changed configuration as it starts, and nothing else', async ({ world }) => {
    const mounting = (name: string, mount: object) =>
      app(name, {
        container: { volumeMounts: [{ name: 'config', mountPath: '/etc/app', ...mount }] },
        podSpec: { volumes: [{ name: 'config', configMap: { name: 'settings' } }] },
      });
    const byKey = app('other-key', {
      container: { env: [{ name: 'A', valueFrom: { configMapKeyRef: { name: 'settings', key: 'same' } } }] },
    });
    const workloads = [mounting('sub-path', { subPath: 'mode' }), mounting('volume', {}), byKey];
    const pods = () => Promise.all(workloads.map(({ metadata }) => podUids(world, metadata.name)));
    await exits(0, ship(world, [configMap('settings', { mode: 'one', same: '1' }), ...workloads]));
    const before = await pods();
    await exits(0, ship(world, [configMap('settings', { mode: 'two', same: '1' }), ...workloads]));
    expect((await pods()).map((uids, index) => uids.join() !== before[index]!.join())).toEqual([true, false, false]);
  });

  test('keeps a ready pod behind a Service whose selector changes, forwards and back', async ({ world }) => {
    const at = (version: string, image: string, ...more: object[]) => {
      const web = app('web', { image, replicas: 2 });
      web.spec.template.metadata.labels.version = version;
      return [service('web', { version }), web, ...more];
    };
    await exits(0, ship(world, at('v1', V1)));
    const events = watch(world, 'Pod', 'Service');
    await exits(0, ship(world, at('v2', V2)));
    const lastWave = annotated(app('last', { image: MISNAMED }), { 'argocd.argoproj.io/sync-wave': '1' });
    await ship(world, at('v3', V1, lastWave));

    const live = new Map<string, any>();
    const served = events().map(({ object, sign }) => {
      if (sign === '-') live.delete(object.metadata.uid);
      else live.set(object.metadata.uid, object);
      const all = [...live.values()];
      const selector = Object.entries(all.find(({ kind }) => kind === 'Service')?.spec.selector ?? {});
      return all.some(
        (pod) =>
          pod.kind === 'Pod' &&
          viewOf(pod).ready &&
          selector.every(([key, value]) => pod.metadata.labels[key] === value),
      );
    });
    expect(served.slice(2)).not.toContain(false);
    expect(events().some(({ object }) => object.spec.selector?.version === 'v3')).toBe(true);
    // A pipeline leaves a first version that has failed, and with it all that came before.
    const version = ship === deploy ? 'v2' : 'v3';
    expect((await world.get('Service')).spec.selector).toEqual({ version });
  });

  test('runs a Job beside a new workload, and before one that exists', async ({ world }) => {
    await exits(0, ship(world, [app('web')]));
    const running = ship(world, [job('init', 'sleep 600'), app('web', { image: V2 }), app('db')]);
    await eventually(
      'the new workload is ready',
      async () => (await world.get('Deployment', 'db'))?.status.readyReplicas === 1,
    );
    expect(await imageOf(world, 'web')).toBe(V1);
    await world.kubectl(['patch', 'job', 'init', '-p', '{"spec": {"activeDeadlineSeconds": 1}}']);
    await exits(3, running);
    expect(await imageOf(world, 'web')).toBe(V1);
  });

  test('waits for a Secret that a controller makes, for conditions, and for each sync wave', async ({ world }) => {
    await world.ownWorker();
    const group = `${world.namespace}.example.test`;
    const path = (name: string) => `/apis/${group}/v1/namespaces/${world.namespace}/sealedsecrets/${name}`;
    const exists = (name: string) =>
      eventually(
        name,
        () => world.api.call({ method: 'GET', path: path(name) }).catch(() => undefined),
        undefined,
        100,
      );
    const report = (name: string, type: string, status: string) =>
      world.api.call({
        method: 'PATCH',
        path: path(name),
        body: { status: { conditions: [{ type, status, reason: 'NoKey' }] } },
      });
    const sealed = (name: string) => object('SealedSecret', name, { spec: {} }, `${group}/v1`);
    const later = annotated(configMap('later', {}), { 'argocd.argoproj.io/sync-wave': '1' });
    const objects = [
      later,
      app('web', { container: { envFrom: [{ secretRef: { name: 'login' } }] } }),
      sealed('login'),
      sealed('slow'),
      definitionOf('SealedSecret', group),
    ];

    const running = ship(world, objects);
    await exists('slow');
    await report('slow', 'Ready', 'False');
    await eventually('it waits for the Secret', () => running.stderr().includes('Waiting for secret/login'));
    expect(await imageOf(world, 'web')).toBeUndefined();
    await world.create(object('Secret', 'login'));
    await eventually('it waits for the condition', () =>
      running.stderr().includes('its condition Ready is False (NoKey)'),
    );
    expect(await world.get('ConfigMap', 'later')).toBeUndefined();
    await report('slow', 'Ready', 'True');
    await exits(0, running);

    const failing = ship(world, [...objects, sealed('bad')]);
    await exists('bad');
    await report('bad', 'Stalled', 'True');
    expect(messages((await failing).json, 'NotReady')).toEqual([
      expect.stringContaining('sealedsecret/bad has failed: its condition Stalled is True (NoKey)'),
    ]);
  });
});
