import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect } from 'vitest';
import { eventually } from '../support/eventually.js';
import { thorough } from '../support/kinds.js';
import { chain, configMap, outcomes, startPipeline } from '../support/pipelines.js';
import { isWorkloadWrite } from '../support/proxy.js';
import { annotated, app, job, object, service } from '../support/objects.js';
import { deploy, exits, fileOf, historiesOf, imageOf, messages, names, podUids, watch } from '../support/releases.js';
import { codes } from '../support/rollout.js';
import { MISNAMED, V1, V2, V3 } from '../support/workloads.js';
import { servers, test } from '../support/world.js';

const PASSWORD = 'correct-horse-battery';
const FROM_ENV = { envFrom: [{ configMapRef: { name: 'settings' } }, { secretRef: { name: 'login' } }] };
const login = (password = PASSWORD) => object('Secret', 'login', { stringData: { password } });
const web = (image = V1) =>
  app('web', { image, container: { ...FROM_ENV, env: [{ name: 'TOKEN', value: PASSWORD }] } });
const claim = object('PersistentVolumeClaim', 'data', {
  spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
});
const modeOf = async (world) => (await world.get('ConfigMap', 'settings')).data.mode;

describe('a release of files, under the role of deploy/', () => {
  test('is installed, left alone, restarted for its configuration, rolled back whole, and undone', async ({
    world,
  }) => {
    const first = [
      configMap('settings', { mode: 'one' }),
      login(),
      web(),
      app('api'),
      service('web', { app: 'web' }),
      configMap('old', {}),
    ];
    const installed = await exits(0, deploy(world, first));
    expect(installed).toMatchObject({
      type: 'release',
      target: 'release/shop',
      release: { revision: 1, previous: null },
    });
    expect(await historiesOf(world, installed)).not.toMatch(new RegExp(`${PASSWORD}|${btoa(PASSWORD).slice(0, 20)}`));

    const again = await world.expectNoChange(() => exits(0, deploy(world, first)));
    expect(again).toMatchObject({ outcome: 'unchanged', stages: [], release: { revision: 1 } });

    const [webPods, apiPods] = [await podUids(world, 'web'), await podUids(world, 'api')];
    const second = first.with(0, configMap('settings', { mode: 'two' })).slice(0, -1);
    const restarted = await exits(0, deploy(world, second));
    expect(outcomes(restarted)).toEqual(['objects succeeded', 'deployment-web succeeded']);
    expect(restarted.release).toMatchObject({ revision: 2, pruned: ['configmap/old'] });
    expect(await podUids(world, 'web')).not.toEqual(webPods);
    expect(await podUids(world, 'api')).toEqual(apiPods);

    const broken = [
      configMap('settings', { mode: 'three' }),
      login('another'),
      web(V2),
      app('api', { image: MISNAMED }),
      app('extra'),
    ];
    const failed = await exits(3, deploy(world, broken));
    expect(codes(failed)).toContain('ImagePull');
    expect([await modeOf(world), await imageOf(world, 'web'), await imageOf(world, 'api')]).toEqual(['two', V1, V1]);
    expect(atob((await world.get('Secret', 'login')).data.password)).toBe(PASSWORD);
    expect([await names(world, 'Deployment'), await names(world, 'Service')]).toEqual([['api', 'web'], ['web']]);

    for (const { id: workflowId, runId } of [installed, again, restarted, failed])
      await world.client.workflowService.deleteWorkflowExecution({
        namespace: 'default',
        workflowExecution: { workflowId, runId },
      });
    const undone = await exits(0, world.rollward('undo', 'release/shop', '-o', 'json'));
    expect(undone.release).toMatchObject({ revision: 4, previous: 2, restores: 1 });
    expect(await modeOf(world)).toBe('one');
    expect(await names(world, 'ConfigMap')).toEqual(['old', 'settings']);
    const refused = await exits(2, world.rollward('undo', 'release/shop', '--to-revision', '3', '-o', 'json'));
    expect(messages(refused, 'NoEarlierVersion')).toEqual(['Revision 3 of release shop did not succeed.']);
    expect(await world.list('Lease')).toEqual([]);
    expect((await names(world, 'Secret')).filter((name) => name.includes('-undo-'))).toEqual([]);
  });

  test('a first install that fails leaves nothing of itself', async ({ world }) => {
    await exits(3, deploy(world, [configMap('settings', {}), app('api'), app('web', { image: MISNAMED })]));
    expect([await names(world, 'Deployment'), await names(world, 'ConfigMap')]).toEqual([[], []]);
  });

  test('bad input gets exit 2 with its cause, and changes nothing', async ({ world }) => {
    const good = [
      app('web'),
      configMap('settings', { mode: 'one' }),
      { ...configMap('frozen', { a: '1' }), immutable: true },
    ];
    await exits(0, deploy(world, good));
    await world.create(
      annotated(configMap('theirs', {}), {
        'meta.helm.sh/release-name': 'blog',
        'meta.helm.sh/release-namespace': 'x',
      }),
    );
    const secrets = await names(world, 'Secret');
    const changed = good.with(1, configMap('settings', { mode: 'two' }));
    const spec = (content: object) => ['--spec', world.file('spec.json', JSON.stringify(content))];
    const hook = annotated(job('migrate', 'true', { serviceAccountName: 'app' }), { 'helm.sh/hook': 'pre-upgrade' });
    const cases: [object[], RegExp, (() => string[])?][] = [
      [[...changed, app('web')], /deployment.web is also given at/],
      [changed.with(0, app('web', { labels: { app: 'other' } })), /selector differs/],
      [changed.with(2, { ...configMap('frozen', { a: '2' }), immutable: true }), /configmap.frozen.*immutable/],
      [[...changed, configMap('theirs', {})], /configmap.theirs belongs to release blog of namespace x/],
      [[...changed, object('Widget', 'w', {}, 'example.test/v1')], /does not serve/],
      [
        [...changed, hook, object('ServiceAccount', 'app')],
        /job.migrate needs ServiceAccount app, which is written only after/,
      ],
      [
        changed.with(
          0,
          app('web', {
            container: { env: [{ name: 'A', valueFrom: { configMapKeyRef: { name: 'settings', key: 'a' } } }] },
          }),
        ),
        /will have no key a/,
      ],
      [[hook], /no object but hooks/],
      [changed, /no workload deployment.wbe/, () => spec({ workloads: { 'deployment/wbe': {} } })],
      [changed, /spec.json:1: Unknown field "defaults.image"/, () => spec({ defaults: { image: 'web:v2' } })],
    ];
    for (const [objects, cause, flags = () => []] of cases) {
      const { findings } = await world.expectNoChange(() => exits(2, deploy(world, objects, ...flags())));
      expect(findings[0].message).toMatch(cause);
    }
    expect(await modeOf(world)).toBe('one');
    expect(await names(world, 'Secret')).toEqual(secrets);
  });

  test('diff shows each change, what is pruned and restarted, and no value of a Secret', async ({ world }) => {
    await world.apply(login('from-kubectl'));
    await exits(
      0,
      deploy(world, [configMap('settings', { mode: 'one' }), login(), web(), app('api'), configMap('old', {})]),
    );
    const next = fileOf(world, [
      configMap('settings', { mode: 'two' }),
      login('second-secret'),
      web(),
      app('api', { image: V2 }),
    ]);
    const args = ['diff', 'shop', '-f', next, '--address', '127.0.0.1:1'];
    const { stdout, code } = await world.expectNoChange(() => world.rollward(...args));

    expect(code).toBe(0);
    for (const line of [
      '-  mode: one',
      '+  mode: two',
      '+  password: (masked, after)',
      'restart deployment/web',
      'prune configmap/old',
    ])
      expect(stdout).toContain(`${line}\n`);
    expect(stdout).toContain(`container app: ${V1} -> ${V2}`);
    const json = await world.rollward(...args, '-o', 'json');
    expect(json.json).toMatchObject({
      revision: 2,
      workloads: [{ target: 'deployment/web' }, { target: 'deployment/api' }],
    });
    for (const value of [PASSWORD, 'second-secret', 'from-kubectl'])
      expect(stdout + json.stdout).not.toMatch(new RegExp(`${value}|${btoa(value).slice(0, 12)}`));
    expect(await modeOf(world)).toBe('one');
  });

  test('one run at a time: the same request attaches, another is busy, and an approver sees the change', async ({
    world,
  }) => {
    await exits(0, deploy(world, [app('api'), app('web', { replicas: 2 }), configMap('settings', { mode: 'one' })]));
    const next = [
      app('api', { image: V2 }),
      app('web', { replicas: 2, image: V2 }),
      configMap('settings', { mode: 'two' }),
    ];
    const spec = {
      workloads: { 'deploy/web': { needs: ['deployment/api'], steps: [{ percent: 50 }, { approval: 'qa' }] } },
    };
    const flags = ['--spec', world.file('spec.json', JSON.stringify(spec))];
    const events = watch(world, 'Pod');
    const running = deploy(world, next, ...flags);
    await eventually('the gate waits', () => running.stderr().includes('--step qa'));

    const attached = await exits(0, deploy(world, next, ...flags, '--detach'));
    const inline = await (
      await world.start({ name: 'shop', manifests: [app('api', { image: V3 })] }, undefined, 'release')
    ).result();
    expect([inline.outcome, codes(inline)]).toEqual(['refused', ['Busy']]);
    await exits(2, world.rollward('approve', 'release/shop', '--step', 'other', '-o', 'json'));
    const approved = await world.rollward('approve', 'release/shop');
    expect(approved.code, approved.stderr).toBe(0);
    expect(approved.stderr).toContain(`container app of deployment/web: ${V1} -> ${V2}`);
    expect(approved.stderr).toContain('update configmap/settings: data.mode');

    expect((await exits(0, running)).runId).toBe(attached.runId);
    const created = events().filter(({ sign, object }) => sign === '+' && object.spec.containers[0].image === V2);
    expect(created.map(({ object }) => object.metadata.labels.app)).toEqual(['api', 'web', 'web']);
    expect((await names(world, 'Secret')).filter((name) => name.includes('-content-'))).toHaveLength(2);
  });

  thorough(test)('a held release is superseded by its fix, whose failure takes back both', async ({ world }) => {
    const at = (mode: string, api: string, own: string) => [
      configMap('settings', { mode }),
      app('api', { image: api }),
      app('web', { image: own }),
    ];
    await exits(0, deploy(world, at('one', V1, V1)));
    const held = await exits(4, deploy(world, at('two', V2, MISNAMED), '--on-failure', 'hold'));
    expect([held.held, await modeOf(world), await imageOf(world, 'api')]).toEqual([true, 'two', V2]);

    const failed = await exits(3, deploy(world, at('two', V2, 'Web:worse')));
    expect(codes(failed)).toContain('TakenOver');
    expect([await modeOf(world), await imageOf(world, 'api'), await imageOf(world, 'web')]).toEqual(['one', V1, V1]);
  });

  test('a worker on another cluster says so', async ({ world }) => {
    const stored = { id: '0123456789ab', parts: 1, digest: 'none' };
    const result = await (await world.start({ name: 'shop', stored }, undefined, 'release')).result();
    expect([result.outcome, codes(result)]).toEqual(['refused', ['WrongCluster']]);
  });

  test('comes from Kustomize, adopts what kubectl applied, and keeps ten revisions', async ({ world }) => {
    await world.workload('Deployment', { replicas: 1 });
    const pods = await podUids(world, 'web');
    world.programs.push(dirname(servers.kubectl));
    const folder = join(servers.folder, `${world.namespace}-overlay`);
    mkdirSync(folder);
    writeFileSync(join(folder, 'web.json'), JSON.stringify(app('web')));
    writeFileSync(
      join(folder, 'kustomization.yaml'),
      'resources: [web.json]\nconfigMapGenerator: [{name: flags, literals: [a=1]}]\n',
    );
    await exits(0, world.rollward('deploy', 'shop', '-k', folder, '-o', 'json'));
    expect(await names(world, 'ConfigMap')).toEqual([expect.stringMatching(/^flags-\w+$/)]);
    expect(await podUids(world, 'web')).toEqual(pods);

    const notes = (number: number) => ({ name: 'notes', manifests: [configMap('notes', { number: `${number}` })] });
    for (let number = 1; number <= 11; number++)
      await (await world.start(notes(number), undefined, 'release')).result();
    const kept = (await world.list('Secret')).filter(
      ({ type, metadata }) => type.includes('content') && metadata.labels['rollward/release'] === 'notes',
    );
    expect(kept).toHaveLength(10);
  });

  test("as a pipeline's stage, is undone to its earlier revision, or removed if it had none", async ({ world }) => {
    await exits(0, deploy(world, [configMap('settings', { mode: 'one' })]));
    const stages = chain(
      { name: 'shop', release: { name: 'shop', manifests: [configMap('settings', { mode: 'two' })] } },
      { name: 'blog', release: { name: 'blog', manifests: [app('blog')] } },
      { name: 'last', apply: { manifests: [job('check', 'exit 1')] } },
    );
    const result = await (await startPipeline(world, { onFailure: 'rollback', stages })).result();
    expect([result.outcome, ...outcomes(result)]).toEqual([
      'rolled-back',
      'shop undone',
      'blog undone',
      'last rolled-back',
    ]);
    expect([await modeOf(world), await names(world, 'Deployment')]).toEqual(['one', []]);
  });
});

describe('pruning', () => {
  test('comes after the old pods, outlasts a killed worker, and names all that it leaves', async ({ world }) => {
    const proxy = await world.startProxy();
    const worker = await world.ownWorker(proxy);
    const slow = 'web:v1-ready-in-100ms-stops-in-2s';
    const reading = (name: string, config: string, image: string) =>
      app(name, { image, container: { envFrom: [{ configMapRef: { name: config } }] } });
    const others = [
      claim,
      annotated(configMap('kept', {}), { 'helm.sh/resource-policy': 'keep' }),
      configMap('taken', {}),
      configMap('shared', {}),
    ];
    await exits(
      0,
      deploy(world, [
        configMap('v1', {}),
        reading('web', 'v1', slow),
        configMap('tasks', {}),
        reading('tasks', 'tasks', slow),
        ...others,
      ]),
    );
    await world.patch('ConfigMap', 'taken', { metadata: { annotations: { 'rollward/release': 'x/blog' } } });
    await world.create(reading('stranger', 'shared', V1));
    const next = [configMap('v2', {}), reading('web', 'v2', V2)];

    const events = watch(world, 'Pod', 'ConfigMap');
    const caught = proxy.hold(
      (seen) => isWorkloadWrite(seen) && seen.method === 'DELETE' && seen.url.includes('/deployments/'),
    );
    const running = deploy(world, next);
    await caught;
    await worker.kill();
    await world.ownWorker();
    const result = await exits(0, running);

    expect(await names(world, 'ConfigMap')).toEqual(['kept', 'shared', 'taken', 'v2']);
    expect([await names(world, 'Deployment'), await names(world, 'PersistentVolumeClaim')]).toEqual([
      ['stranger', 'web'],
      ['data'],
    ]);
    expect(
      messages(result, 'NotPruned')
        .map((message) => message.replace(/ is no longer.*left/, ''))
        .sort(),
    ).toEqual([
      'configmap/kept: it is marked to be kept.',
      expect.stringMatching(/^configmap.shared: pod.stranger-\S+ still needs it/),
      'configmap/taken: it belongs to release x/blog.',
      'persistentvolumeclaim/data: deleting it would delete what it holds.',
    ]);
    const deleted = events().filter(({ sign }) => sign === '-');
    expect(deleted.map(({ object }) => object.kind)).toEqual(['Pod', 'Pod', 'ConfigMap', 'ConfigMap']);
  });

  test('--no-prune leaves an object for the next deploy', async ({ world }) => {
    await exits(0, deploy(world, [configMap('a', {}), configMap('b', {})]));
    await exits(0, deploy(world, [configMap('a', {})], '--no-prune'));
    expect(await names(world, 'ConfigMap')).toEqual(['a', 'b']);
    expect((await exits(0, deploy(world, [configMap('a', {})]))).release.pruned).toEqual(['configmap/b']);
  });
});
