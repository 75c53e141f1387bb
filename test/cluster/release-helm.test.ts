import { randomBytes } from 'node:crypto';
import { gunzipSync, gzipSync } from 'node:zlib';
import { describe, expect } from 'vitest';
import { eventually } from '../support/eventually.js';
import { helmFor } from '../support/helm.js';
import { only } from '../support/kinds.js';
import { configMap } from '../support/pipelines.js';
import { run } from '../support/programs.js';
import { annotated, app, job, object, taskSpec } from '../support/objects.js';
import { exits, historiesOf, imageOf, messages, names, podUids, watch } from '../support/releases.js';
import { codes } from '../support/rollout.js';
import { MISNAMED, V1, V2, V3 } from '../support/workloads.js';
import { ROLLWARD } from '../../src/sandbox/command.js';
import { test, World, withWorld } from '../support/world.js';

const deployChart = (world: World, chart: string, ...flags: string[]) =>
  world.rollward('deploy', 'shop', '--chart', chart, '-o', 'json', ...flags);
const hook = (manifest: object, events: string, more: Record<string, string> = {}) =>
  annotated(manifest, {
    'helm.sh/hook': events,
    ...Object.fromEntries(Object.entries(more).map(([key, value]) => [`helm.sh/hook-${key}`, value])),
  });

const CHART = {
  'values.yaml': `image: ${V1}\n`,
  'templates/web.yaml': [app('web', { image: '{{ .Values.image }}' })],
  'templates/login.yaml': `{{ $found := lookup "v1" "Secret" .Release.Namespace "login" }}
apiVersion: v1
kind: Secret
metadata: {name: login}
data: {password: {{ if $found }}{{ $found.data.password }}{{ else }}{{ randAlphaNum 20 | b64enc }}{{ end }}}
`,
  'templates/extra.yaml': `{{ if .Values.extra }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: extra
  labels: {twice: a, twice: b}
data: {note: "{{ .Values.extra }} {{ .Release.Revision }} {{ .Release.IsUpgrade }}"}
{{ end }}
`,
};

describe.for(only([1], [3, 4] as (3 | 4)[]))('with Helm %i', (major) => {
  test('a release goes back and forth between Helm and Rollward', async ({ world }) => {
    const helm = await helmFor(world, major);
    helm.write(CHART);
    await helm.command('install', 'shop', helm.chart, '--wait');
    const [pods, { data: password }] = [await podUids(world, 'web'), await world.get('Secret', 'login')];
    expect(await exits(0, deployChart(world, helm.chart))).toMatchObject({ outcome: 'unchanged', stages: [] });
    expect(await podUids(world, 'web')).toEqual(pods);

    const upgraded = await exits(
      0,
      deployChart(world, helm.chart, '--set', `image=${V2}`, '--', '--set', 'extra=one', '--atomic'),
    );
    expect((await world.get('ConfigMap', 'extra')).data.note).toBe('one 2 true');
    expect((await world.get('Secret', 'login')).data).toEqual(password);
    expect(await historiesOf(world, upgraded)).not.toContain(password.password);
    expect(codes(upgraded)).not.toContain('OtherWriter');

    await exits(3, deployChart(world, helm.chart, '--set', `image=${MISNAMED},extra=two`));
    expect(await helm.history()).toEqual(['1 superseded', '2 superseded', '3 failed', '4 deployed']);
    expect(JSON.parse(await helm.command('get', 'values', 'shop', '-o', 'json'))).toEqual({ image: V2, extra: 'one' });
    expect(JSON.parse(await helm.command('list', '-o', 'json'))).toMatchObject([{ revision: '4', status: 'deployed' }]);

    await helm.command('upgrade', 'shop', helm.chart, '--set', `image=${V3},extra=three`);
    await helm.command('rollback', 'shop', '2');
    expect([await imageOf(world, 'web'), (await world.get('ConfigMap', 'extra')).data.note]).toEqual([
      V2,
      'one 2 true',
    ]);
    const undone = await exits(0, world.rollward('undo', 'release/shop', '-o', 'json'));
    expect([undone.release.revision, undone.release.restores, await imageOf(world, 'web')]).toEqual([7, 5, V3]);

    const pruning = await exits(0, deployChart(world, helm.chart, '--set', `image=${V3}`));
    expect(pruning.release).toMatchObject({ revision: 8, pruned: ['configmap/extra'] });
    await helm.command('uninstall', 'shop');
    expect([await names(world, 'Deployment'), await world.get('Secret', 'login')]).toEqual([[], undefined]);
  });

  test("the chart of helm create, under the role of deploy/, ends as Helm's own does, and Helm can go on", async ({
    world,
  }) => {
    const helm = await helmFor(world, major);
    const chart = `${helm.home}/demo`;
    helm.write({});
    await helm.command('create', chart);
    const values = ['--set', 'image.tag=v1-ready-in-100ms,ingress.enabled=true,autoscaling.enabled=true'];
    await exits(0, deployChart(world, chart, ...values));
    const live = async (where: World) => {
      const { items } = JSON.parse(
        await where.kubectl([
          'get',
          'deploy,svc,sa,ingress,hpa',
          '-l',
          'app.kubernetes.io/instance=shop',
          '-o',
          'json',
        ]),
      );
      const own = /last-applied|change-cause|^(uid|resourceVersion|generation|creationTimestamp|status|clusterIPs?)$/;
      return JSON.parse(JSON.stringify(items).replaceAll(where.namespace, ''), (key, value) =>
        own.test(key) ? undefined : value,
      );
    };
    await withWorld(new World(), async (other) => {
      await (await helmFor(other, major)).command('install', 'shop', chart, ...values);
      await eventually('it has a revision', async () => (await other.get('Deployment', 'shop-demo')).status.replicas);
      expect(await live(world)).toEqual(await live(other));
    });
    expect(await live(world)).toHaveLength(5);

    await helm.command('upgrade', 'shop', chart, '--set', 'image.tag=v2,service.port=81');
    expect(await imageOf(world, 'shop-demo')).toBe('nginx:v2');
    await helm.command('rollback', 'shop');
  });
});

describe("Helm's hooks", () => {
  test('run by event, weight and name, and are deleted by their policies', async ({ world }) => {
    const helm = await helmFor(world, 4);
    const both = 'pre-install,pre-upgrade';
    const chartWith = (image: string, script = 'sleep 0.1') =>
      helm.write({
        'templates/all.yaml': [
          app('web', { image }),
          hook(job('b-migrate', script, { serviceAccountName: 'migrate' }), both, {
            'delete-policy': 'hook-succeeded',
          }),
          hook(object('ServiceAccount', 'migrate'), both, { weight: '-1', 'delete-policy': 'hook-succeeded' }),
          hook(configMap('a-note', {}), both),
          hook(object('Pod', 'seed', { spec: taskSpec('sleep 0.1') }), 'post-install'),
          hook(configMap('before-back', {}), 'pre-rollback'),
          hook(job('after-back'), 'post-rollback'),
          hook(object('Pod', 'check', { spec: taskSpec('true') }), 'test'),
        ],
      });
    const events = watch(world, 'Pod', 'ConfigMap', 'ServiceAccount');
    let seen = 0;
    const news = async (last: string) => {
      const all = () =>
        events()
          .filter(({ sign, text }) => sign !== '~' && !/default|^-Pod/.test(text))
          .map(({ text }) => text.replace(/(web|migrate|back)-.*/, '$1'));
      await eventually(last, () => all().slice(seen).includes(last));
      return all().slice(seen, (seen = all().length));
    };
    const migration = [
      '+ServiceAccount/migrate',
      '-ConfigMap/a-note',
      '+ConfigMap/a-note',
      '+Pod/b-migrate',
      '-ServiceAccount/migrate',
    ];

    chartWith(V1);
    await exits(0, deployChart(world, helm.chart));
    expect(await news('+Pod/seed')).toEqual([...migration.toSpliced(1, 1), '+Pod/web', '+Pod/seed']);
    expect(await world.kubectl(['get', 'jobs', '-o', 'name'])).toBe('');

    chartWith(V2, 'exit 3');
    const failed = await exits(3, deployChart(world, helm.chart));
    expect(messages(failed, 'JobFailed')).toEqual([expect.stringMatching(/b-migrate failed.*code 3/)]);
    expect(await news('+Pod/after-back')).toEqual([...migration, '+ConfigMap/before-back', '+Pod/after-back']);
    expect(await world.kubectl(['get', 'jobs', '-o', 'name'])).toContain('b-migrate');
    expect([await imageOf(world, 'web'), await helm.history()]).toEqual([
      V1,
      ['1 superseded', '2 failed', '3 deployed'],
    ]);
  });
});

describe("Helm's record", () => {
  test('that is pending is busy while young, and is marked failed when old', async ({ world }) => {
    const helm = await helmFor(world, 3);
    await helm.upgrade(configMap('settings', { mode: 'one' }));
    await helm.upgrade(configMap('settings', { mode: 'two' }), configMap('half', {}));
    const pendingFor = async (minutes: number) => {
      const { data } = await world.get('Secret', 'sh.helm.release.v1.shop.v2');
      const record = JSON.parse(gunzipSync(Buffer.from(atob(data.release), 'base64')).toString());
      record.info = {
        ...record.info,
        status: 'pending-upgrade',
        last_deployed: new Date(Date.now() - minutes * 60_000).toISOString(),
      };
      const release = btoa(gzipSync(JSON.stringify(record)).toString('base64'));
      await world.patch('Secret', 'sh.helm.release.v1.shop.v2', {
        metadata: { labels: { status: 'pending-upgrade' } },
        data: { release },
      });
    };
    helm.write({ 'templates/all.yaml': [configMap('settings', { mode: 'three' })] });

    await pendingFor(14);
    expect(messages(await exits(6, deployChart(world, helm.chart)), 'Busy')).toEqual([
      expect.stringContaining('pending-upgrade for 14m'),
    ]);
    await pendingFor(16);
    const diff = await exits(0, world.rollward('diff', 'shop', '--chart', helm.chart, '-o', 'json'));
    expect(messages(diff, 'TakenOver')).toEqual([expect.stringContaining('revision 2 has been pending-upgrade')]);
    expect((await helm.history()).at(-1)).toBe('2 pending-upgrade');
    await exits(0, deployChart(world, helm.chart));
    expect([await helm.history(), await names(world, 'ConfigMap')]).toEqual([
      ['1 superseded', '2 failed', '3 deployed'],
      ['settings'],
    ]);
  });

  test('keeps Helm out during a run, and a deploy that has waited is rendered again', async ({ world }) => {
    const helm = await helmFor(world, 4);
    helm.write(CHART);
    await exits(0, deployChart(world, helm.chart));
    const spec = world.file('spec.yaml', 'defaults: {steps: [{approval: qa}]}');
    const gated = deployChart(world, helm.chart, '--set', `image=${V2}`, '--spec', spec);
    await eventually('the gate waits', () => gated.stderr().includes('--step qa'));
    await expect(helm.command('upgrade', 'shop', helm.chart)).rejects.toThrow('another operation');

    const waiting = deployChart(world, helm.chart, '--set', `image=${V2},extra=late`, '--on-conflict', 'wait');
    await eventually('it waits', () => waiting.stderr().includes('Waiting for the lock'));
    await world.temporal('signal', '--workflow-id', `release/default/${world.namespace}/shop`, '--name', 'approve');
    await Promise.all([exits(0, gated), exits(0, waiting)]);
    expect((await world.get('ConfigMap', 'extra')).data.note).toBe('late 3 true');
  });

  test('is not written for a chart that is bad, too large, in the way, or fails at its install', async ({ world }) => {
    const helm = await helmFor(world, 4);
    await world.create(configMap('settings', {}));
    const cases: [Record<string, string | object[]>, RegExp, string[]?][] = [
      [{ 'templates/a.yaml': '{{ required "give a host" .Values.host }}' }, /does not render: .*give a host/],
      [{ ...CHART, 'big.txt': randomBytes(900_000).toString('base64') }, /a Secret holds 1024 KiB/],
      [{ 'templates/a.yaml': [configMap('settings', {})] }, /has no marks of Helm's/],
      [CHART, /--kube-context cannot be passed on/, ['--', '--kube-context=other']],
    ];
    for (const [files, cause, flags = []] of cases) {
      helm.write(files);
      expect((await exits(2, deployChart(world, helm.chart, ...flags))).findings[0].message).toMatch(cause);
    }
    const noHelm = run(process.execPath, [ROLLWARD, 'deploy', 'shop', '--chart', helm.chart, '-o', 'json'], {
      ...world.env,
      PATH: '',
    });
    expect((await exits(2, noHelm)).findings[0].message).toContain('needs helm on PATH');
    expect(await names(world, 'Secret')).toEqual([]);

    await exits(3, deployChart(world, helm.chart, '--set', `image=${MISNAMED}`));
    await expect(helm.history()).rejects.toThrow('not found');
  });

  test('crds/ is created at the install, also of a subchart, and belongs to no release', async ({ world }) => {
    await world.ownWorker();
    const helm = await helmFor(world, 3);
    const group = `${world.namespace}.example.test`;
    const versions = [{ name: 'v1', served: true, storage: true, schema: { openAPIV3Schema: { type: 'object' } } }];
    const definition = (kind: string, plural: string) => [
      object(
        'CustomResourceDefinition',
        `${plural}.${group}`,
        { spec: { group, scope: 'Namespaced', names: { kind, plural }, versions } },
        'apiextensions.k8s.io/v1',
      ),
    ];
    const part = (name: string) => ({
      [`charts/${name}/Chart.yaml`]: `apiVersion: v2\nname: ${name}\nversion: 1.0.0\n`,
    });
    helm.write({
      'Chart.yaml':
        'apiVersion: v2\nname: shop\nversion: 1.0.0\ndependencies: [{name: used, version: 1.0.0}, {name: idle, version: 1.0.0, condition: idle.enabled}]\n',
      'values.yaml': 'idle: {enabled: false}',
      ...part('used'),
      ...part('idle'),
      'charts/used/crds/a.yaml': definition('Widget', 'widgets'),
      'charts/idle/crds/a.yaml': definition('Gadget', 'gadgets'),
      'templates/a.yaml': [object('Widget', 'one', {}, `${group}/v1`)],
    });
    await exits(0, deployChart(world, helm.chart));
    const { items } = await world.api.call<any>({
      method: 'GET',
      path: '/apis/apiextensions.k8s.io/v1/customresourcedefinitions',
    });
    const ours = items.filter(({ spec }) => spec.group === group);
    expect(ours.map(({ spec, metadata }) => [spec.names.kind, metadata.labels])).toEqual([['Widget', undefined]]);
    expect(await world.kubectl(['get', `widgets.${group}`, '-o', 'name'])).toContain('one');
  });
});
