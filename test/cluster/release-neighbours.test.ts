// A release among operators, applications that write their own objects, and workers that come late.
import { describe, expect } from 'vitest';
import { eventually } from '../support/eventually.js';
import { thorough } from '../support/kinds.js';
import { annotated, app, definitionOf, job, object, taskSpec } from '../support/objects.js';
import { configMap } from '../support/pipelines.js';
import { deploy, exits, fileOf, imageOf, messages, names, podUids } from '../support/releases.js';
import { MISNAMED, manifestOf, NEVER_READY, V1, V2 } from '../support/workloads.js';
import { test, type World } from '../support/world.js';

const inWave = (wave: number, manifest: object) => annotated(manifest, { 'argocd.argoproj.io/sync-wave': `${wave}` });
const reading = (secret: string, image = V1, name = 'web') =>
  app(name, { image, container: { envFrom: [{ secretRef: { name: secret } }] } });

function customKind(world: World, kind: string) {
  const group = `${world.namespace}.example.test`;
  const path = (name: string) => `/apis/${group}/v1/namespaces/${world.namespace}/${kind.toLowerCase()}s/${name}`;
  return {
    definition: definitionOf(kind, group),
    make: (name: string, rest: object) => object(kind, name, rest, `${group}/v1`),
    get: (name: string): Promise<any> => world.api.call({ method: 'GET', path: path(name) }).catch(() => undefined),
    patch: (name: string, body: object) => world.api.call({ method: 'PATCH', path: path(name), body }),
  };
}

describe('a release', () => {
  test('leaves the pods of an OnDelete workload to their owner, unless it is named', async ({ world }) => {
    const vault = (image: string) =>
      manifestOf('StatefulSet', {
        image,
        replicas: 1,
        spec: { serviceName: 'web', updateStrategy: { type: 'OnDelete' } },
      });
    await exits(0, deploy(world, [vault(V1)]));
    const pods = await podUids(world, 'web');
    expect(messages(await exits(0, deploy(world, [vault(V2)])), 'Paused')).toEqual([
      expect.stringContaining('its pods stay'),
    ]);
    expect((await world.get('StatefulSet')).spec.template.spec.containers[0].image).toBe(V2);
    expect(await podUids(world, 'web')).toEqual(pods);

    const spec = world.file('spec.yaml', 'workloads: {statefulset/web: {}}');
    await exits(0, deploy(world, [vault(V2)], '--spec', spec));
    await world.expectPods({ [V2]: 1 });
  });

  thorough(test)(
    "waits for an operator's Secret, and puts its source back before the earlier pods",
    async ({ world }) => {
      await world.ownWorker();
      const database = customKind(world, 'Database');
      const at = (size: number, image: string) => [
        database.definition,
        database.make('db', { spec: { size } }),
        database.make('login', { spec: { size, secretName: 'login' } }),
        reading('db-app', image),
        reading('login', image, 'api'),
      ];
      await world.create(object('Secret', 'login'));
      const running = deploy(world, at(1, V1));
      await eventually('it waits', () => running.stderr().includes('Waiting for secret/db-app'));
      await world.create(object('Secret', 'db-app'));
      await exits(0, running);

      await database.patch('db', { status: { conditions: [{ type: 'Ready', status: 'False' }] } });
      const failed = await exits(3, deploy(world, at(2, MISNAMED).with(1, at(1, V1)[1]).with(3, at(1, V1)[3])));
      expect(messages(failed, 'Restored')).toEqual([expect.stringContaining('database/login is put back first')]);
      expect(messages(failed, 'NotReady')).toEqual([expect.stringContaining('database/db is not ready already')]);
      expect((await database.get('login')).spec.size).toBe(1);
    },
  );

  test('that fails at its install lets its operator finalize, and leaves what the application has filled in', async ({
    world,
  }) => {
    await world.ownWorker();
    const queue = customKind(world, 'Queue');
    const first = [queue.definition, queue.make('jobs', { metadata: { finalizers: ['example.test/drain'] } })];
    const objects = [...first, configMap('state', {}), configMap('plain', {}), app('operator')];
    const running = deploy(world, [...objects, inWave(1, app('web', { image: NEVER_READY }))]);
    await eventually('the last wave has begun', () => imageOf(world, 'web'));
    await world.patch('ConfigMap', 'state', { data: { key: 'generated' } });
    await world.rollward('abort', 'release/shop', '--detach');
    await eventually('the resource is being deleted', async () => (await queue.get('jobs')).metadata.deletionTimestamp);
    expect(await imageOf(world, 'operator')).toBe(V1);
    await queue.patch('jobs', { metadata: { finalizers: null } });

    expect((await running).json.outcome).toBe('aborted');
    expect([await names(world, 'Deployment'), await names(world, 'ConfigMap')]).toEqual([[], ['state']]);
  });

  test('replaces a Job that cannot run, shows its hooks, and restarts nothing for a hook that is the same', async ({
    world,
  }) => {
    await world.ownWorker();
    const hook = (manifest: object, weight = 0) =>
      annotated(manifest, { 'helm.sh/hook': 'pre-install,pre-upgrade', 'helm.sh/hook-weight': `${weight}` });
    const at = (script: string, login: object) => [
      hook(object('Secret', 'early', { stringData: { a: 'b' } })),
      hook(object('ServiceAccount', 'checker')),
      hook(object('Pod', 'check', { spec: taskSpec(script, { serviceAccountName: 'checker' }) }), 1),
      job('migrate', 'true', { restartPolicy: 'OnFailure' }),
      object('Secret', 'login', login),
      reading('early'),
    ];
    await world.apply(job('migrate', 'true', { nodeSelector: { pool: 'none' } }));
    await exits(0, deploy(world, at('true', { stringData: { password: 'one' } })));
    const pods = await podUids(world, 'web');

    const next = at('sleep 0.2', {});
    expect((await world.rollward('diff', 'shop', '-f', fileOf(world, next))).stdout).toMatch(/^\+ +- sleep 0.2$/m);
    await exits(0, deploy(world, next));
    expect(await podUids(world, 'web')).toEqual(pods);
    expect((await world.get('Secret', 'login')).data).toBeUndefined();
  });

  test('writes a field that the server drops only with --force', async ({ world }) => {
    const objects = [{ ...configMap('settings', { mode: 'one' }), colour: 'red' }];
    await exits(2, deploy(world, objects));
    expect(messages(await exits(0, deploy(world, objects, '--force')), 'FieldDropped')).toHaveLength(1);
    expect((await world.get('ConfigMap', 'settings')).data).toEqual({ mode: 'one' });
  });

  test('that is refused creates no namespace, also from inline manifests', async ({ world }) => {
    await world.ownWorker();
    const namespace = `${world.namespace}-new`;
    const input = {
      name: 'shop',
      namespace,
      createNamespace: true,
      manifests: [object('Widget', 'w', {}, 'example.test/v1')],
    };
    expect((await (await world.start(input, undefined, 'release')).result()).outcome).toBe('refused');
    expect(await world.api.get('Namespace', undefined, namespace)).toBeUndefined();
  });

  test("is not changed by a frozen worker's writes that arrive after its rollback", async ({ world }) => {
    const proxies = [await world.startProxy(), await world.startProxy()];
    const workers = await Promise.all(proxies.map(({ kubeconfig }) => world.startWorker('--kubeconfig', kubeconfig)));
    await exits(0, deploy(world, [configMap('settings', { mode: 'one' })]));
    // Only the worker that writes first is held back.
    let first: number | undefined;
    const held = ['PUT', 'POST'].map((wanted) =>
      Promise.race(
        proxies.map((proxy, index) =>
          proxy.hold(
            ({ method, url }) =>
              method === wanted && /\/configmaps(?!.*dryRun)/.test(url) && (first ??= index) === index,
          ),
        ),
      ),
    );
    const running = deploy(world, [configMap('settings', { mode: 'two' }), configMap('extra', {})]);
    const late = await Promise.all(held);
    await world.rollward('abort', 'release/shop', '--detach');
    await eventually('the abort is passed on', () => running.stderr().includes('Undoing'));
    workers[first!].process.kill('SIGSTOP');
    expect((await running).json.outcome).toBe('aborted');

    expect(await Promise.all(late.map((forward) => forward()))).toEqual([409, 201]);
    workers[first!].process.kill('SIGCONT');
    await eventually('the late creation is taken back', async () => !(await world.get('ConfigMap', 'extra')));
    expect((await world.get('ConfigMap', 'settings')).data.mode).toBe('one');
  });
});
