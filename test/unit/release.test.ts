import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { readHelmFlags } from '../../src/cli/files/helm-flags.js';
import { withDiff } from '../../src/cli/views/diff.js';
import { hooksFor, spentHooks } from '../../src/manifests/helm-hooks.js';
import { readReleaseRequest } from '../../src/manifests/release-request.js';
import { StageOrder } from '../../src/pipeline/order-objects.js';
import { bridgingSelector } from '../../src/planning/bridge.js';
import { configReadAtStart, secretsMadeFrom } from '../../src/planning/dependencies.js';
import { statusOf } from '../../src/planning/object-status.js';
import { afterClosing } from '../../src/release/closing.js';
import { fingerprintOfRecord, renderedObjects, saltedDigest } from '../../src/release/content.js';
import { isHalfWay, judgePending, lastGood, type Ledger, nextNumber } from '../../src/release/history.js';
import { reasonNotToPrune, withMarks } from '../../src/release/marks.js';
import { settingsFor } from '../../src/release/settings.js';
import { manifestOf } from '../support/workloads.js';
import { nextToStart } from '../../src/pipeline/ordering.js';
import { mayBeWaitingForOthers } from '../../src/planning/diagnosis/neighbours.js';
import { judgeOwner } from '../../src/activities/release/review-object.js';

const SHOP = { name: 'shop', namespace: 'ns' };
const object = (kind: string, name: string, rest: any = {}, apiVersion = 'v1'): any => ({
  apiVersion,
  kind,
  ...rest,
  metadata: { name, namespace: 'ns', ...rest.metadata },
});
const noted = (manifest, annotations) => ({ ...manifest, metadata: { ...manifest.metadata, annotations } });
const app = (name: string, options = {}) => ({
  ...manifestOf('Deployment', { labels: { app: name }, ...options }),
  metadata: { name, namespace: 'ns' },
});
const custom = (kind: string, rest = {}) => object(kind, 'one', rest, 'example.test/v1');
const job = (name: string) => object('Job', name, {}, 'batch/v1');
const inWave = (manifest, wave: unknown) => noted(manifest, { 'argocd.argoproj.io/sync-wave': wave });

describe('the order of objects', () => {
  const orderOf = (objects: any[], inTurn = false) => {
    const order = new StageOrder();
    order.addApplication(objects, undefined, inTurn);
    return order.stages;
  };
  const lines = (objects: any[], inTurn?: boolean) =>
    orderOf(objects, inTurn).map(({ name, needs, needsIfExists = [] }) =>
      [name, ...needs, ...needsIfExists.map((need) => `?${need}`)].join(' '),
    );
  const readsLogin = { container: { envFrom: [{ secretRef: { name: 'one' } }] } };
  const service = object('Service', 'web', { spec: { selector: { app: 'web' } } });

  test.for<[string, any[], string[]]>([
    ['Jobs', [app('web'), job('a'), job('b')], ['job-a', 'job-b', 'deployment-web ?job-a ?job-b']],
    ['a Service', [app('web'), service], ['objects', 'deployment-web objects', 'settle deployment-web']],
    ['a claim', [object('PersistentVolumeClaim', 'data')], ['objects']],
    [
      'a sealed secret',
      [app('web', readsLogin), app('api'), custom('SealedSecret')],
      [
        'objects',
        'secret-one objects',
        'deployment-web objects secret-one',
        'deployment-api objects',
        'settle deployment-web deployment-api',
      ],
    ],
    [
      'waves',
      [inWave(app('web'), '2'), service, inWave(job('a'), -1)],
      ['job-a', 'objects-wave0 job-a', 'deployment-web objects-wave0', 'settle-wave2 deployment-web'],
    ],
  ])('with %s', ([, objects, expected]) => {
    expect(lines(objects)).toEqual(expected);
  });

  test('runs the Jobs of a pipeline in turn, and refuses a wave that is no number', () => {
    expect(lines([job('a'), job('b')], true)).toEqual(['job-a', 'job-b job-a']);
    expect(() => orderOf([inWave(job('a'), 'first')])).toThrow('job/a: its annotation');
  });

  test('writes every object, and none before all of the earlier waves have ended', () => {
    const makers = [
      app,
      job,
      (name) => object('ConfigMap', name),
      (name) => object('Widget', name, {}, 'example.test/v1'),
    ];
    const drawn = fc.array(fc.tuple(fc.constantFrom(...makers), fc.integer({ min: -1, max: 2 })), { maxLength: 12 });
    const property = fc.property(drawn, (draws) => {
      const waves = new Map(draws.map(([make, wave], index) => [inWave(make(`n${index}`), `${wave}`), wave]));
      const before = new Map<string, any[]>();
      const stages = orderOf([...waves.keys()]);
      for (const { name, needs, objects } of stages) {
        const done = needs.flatMap((need) => before.get(need)!);
        for (const each of objects)
          for (const [other, wave] of waves) if (wave < waves.get(each)!) expect(done).toContain(other);
        before.set(name, [...done, ...objects]);
      }
      expect(new Set(stages.flatMap(({ objects }) => objects))).toEqual(new Set(waves.keys()));
    });
    fc.assert(property, { seed: 17 });
  });
});

test.for<[string, object, object, object[], object]>([
  ['a new version label', { v: '1' }, { v: '2' }, [{ app: 'web', v: '1' }], { app: 'web' }],
  ['labels that the old pods have', { v: '1' }, { app: 'web' }, [{ app: 'web', v: '1' }], { app: 'web' }],
  ['no old pod', { v: '1' }, { v: '2' }, [], { v: '2' }],
  ['a renamed workload', { app: 'old' }, { app: 'web' }, [{ app: 'old' }], { app: 'old' }],
  ['a stranger', { v: '1' }, { v: '2' }, [{ app: 'web', v: '1' }, { app: 'web' }], { v: '1' }],
  [
    'a label that keeps a stranger out',
    { t: 'a', v: '1' },
    { t: 'a', v: '2' },
    [{ app: 'web', t: 'a', v: '1' }, { app: 'web' }],
    { app: 'web', t: 'a' },
  ],
])('the bridging selector for %s', ([, live, wanted, pods, expected]) => {
  const metadata: any[] = pods.map((labels) => ({ name: 'pod', labels }));
  expect(bridgingSelector(live as any, wanted as any, { app: 'web' }, metadata)).toEqual(expected);
});

test.for<[object, string]>([
  [{}, 'current'],
  [{ observedGeneration: 1 }, 'in-progress'],
  [{ observedGeneration: 2, conditions: [{ type: 'Ready', status: 'True' }] }, 'current'],
  [{ conditions: [{ type: 'Ready', status: 'True', observedGeneration: 1 }] }, 'in-progress'],
  [{ conditions: [{ type: 'Ready', status: 'Unknown' }] }, 'in-progress'],
  [{ conditions: [{ type: 'Stalled', status: 'True' }] }, 'failed'],
  [{ observedGeneration: 1, conditions: [{ type: 'Stalled', status: 'True' }] }, 'in-progress'],
  [
    {
      conditions: [
        { type: 'Reconciling', status: 'True' },
        { type: 'Ready', status: 'True' },
      ],
    },
    'in-progress',
  ],
  [{ conditions: 'fine' }, 'current'],
])('a custom resource of generation 2 with the status %j is %s', ([status, state]) => {
  expect(statusOf(custom('Widget', { status, metadata: { generation: 2 } })).state).toBe(state);
});

test.for<[any, string[]]>([
  [custom('SealedSecret'), ['one']],
  [custom('ExternalSecret', { spec: { target: { name: 'login' } } }), ['login']],
  [custom('Certificate', { spec: { secretName: 'tls' } }), ['tls']],
  [noted(custom('Cluster'), { 'rollward/makes-secrets': 'a, b' }), ['a', 'b']],
  [custom('ServiceMonitor'), []],
  [object('Secret', 'one'), []],
])('the Secrets that are made from %j', ([maker, names]) => {
  expect(secretsMadeFrom(maker)).toEqual(names);
});

test('a pod reads at its start what an init container mounts, and takes null for an empty list', () => {
  const mount = (name: string) => ({ name, image: 'x', env: null, volumeMounts: [{ name, mountPath: '/x' }] });
  const volumes = ['init', 'sidecar', 'main'].map((name) => ({ name, configMap: { name } }));
  const podSpec = {
    volumes,
    initContainers: [mount('init'), { ...mount('sidecar'), restartPolicy: 'Always' }],
    containers: [mount('main')],
  };
  expect(configReadAtStart(app('web', { podSpec })).map(({ name }) => name)).toEqual(['init']);
});

test('hooks go by weight, name and kind, and are deleted in reverse', () => {
  const hook = (manifest, weight: string, policy = '') =>
    noted(manifest, {
      'helm.sh/hook': 'post-install, pre-upgrade',
      'helm.sh/hook-weight': weight,
      'helm.sh/hook-delete-policy': policy,
    });
  const ordered = [
    hook(job('z'), '-5', 'hook-succeeded'),
    hook(object('ServiceAccount', 'a'), '', 'hook-succeeded,hook-failed'),
    hook(job('a'), '0', 'hook-failed'),
    hook(job('b'), '10'),
  ];
  expect(hooksFor('pre-upgrade', ordered.toReversed())).toEqual(ordered);
  expect(hooksFor('pre-install', ordered)).toEqual([]);
  expect(spentHooks(ordered)).toEqual([ordered[1], ordered[0]]);
  expect(spentHooks(ordered.slice(0, 3), ordered[2])).toEqual(ordered.slice(0, 3).reverse());
});

test.for<[any, string | undefined]>([
  [object('ConfigMap', 'a'), undefined],
  [object('Namespace', 'a'), 'what it holds'],
  [object('CustomResourceDefinition', 'a', {}, 'apiextensions.k8s.io/v1'), 'what it holds'],
  [object('PersistentVolume', 'a'), 'what it holds'],
  [noted(object('ConfigMap', 'a'), { 'argocd.argoproj.io/sync-options': 'Replace=true,Prune=false' }), 'kept'],
  [object('ConfigMap', 'a', { metadata: { labels: { 'kustomize.toolkit.fluxcd.io/prune': 'disabled' } } }), 'kept'],
  [
    noted(object('ConfigMap', 'a'), { 'meta.helm.sh/release-name': 'shop', 'meta.helm.sh/release-namespace': 'x' }),
    'x/shop',
  ],
  [
    object('Secret', 'a', { metadata: { ownerReferences: [{ kind: 'Certificate', name: 'c', controller: true }] } }),
    'controls',
  ],
])('why %j is not pruned', ([live, reason]) => {
  expect(reasonNotToPrune(withMarks(live, SHOP, false), SHOP)).toEqual(reason && expect.stringContaining(reason));
});

describe("a release's history", () => {
  const content = (id: number) => ({ id: `${id}`, parts: 1, digest: '' });
  const after = (...statuses: string[]) =>
    statuses.reduce<Ledger>(
      (ledger, status: any, index) => {
        const history = { ...SHOP, ledger, helm: [], ownPending: [] };
        const source = { ...SHOP, content: content(index) };
        const open: any = {
          number: nextNumber(history, false),
          source,
          after: 0,
          objects: [],
          wasStale: [],
          beganHalfWay: isHalfWay(history),
          at: '',
        };
        return afterClosing(ledger, open, { status })!;
      },
      { version: 1, salt: '', inventory: [], revisions: [] },
    );

  test.for<[string[], number | undefined, boolean]>([
    [['succeeded', 'rolled-back'], 1, false],
    [['succeeded', 'failed'], 1, true],
    [['succeeded', 'failed', 'rolled-back'], 1, true],
    [['succeeded', 'superseded'], 1, true],
    [['failed', 'succeeded'], 2, false],
    [['rolled-back'], undefined, false],
    [['succeeded', ...Array<string>(15).fill('rolled-back')], 1, false],
  ])('after %j', ([statuses, good, halfWay]) => {
    const history = { ...SHOP, ledger: after(...statuses), helm: [], ownPending: [] };
    expect([lastGood(history)?.number, isHalfWay(history)]).toEqual([good, halfWay]);
    expect(history.ledger.revisions.length).toBeLessThanOrEqual(11);
  });

  test("Helm's revision 2 is later than a revision 3 of files that followed Helm's first", () => {
    const helm = [1, 2].map((number) => ({ number, status: 'deployed', at: '', labels: {} }));
    const ledger = after('succeeded');
    ledger.revisions[0] = { ...ledger.revisions[0], number: 3, after: 1 };
    const history = { ...SHOP, ledger, helm, ownPending: [] };
    expect([lastGood(history)?.source.helmRevision, nextNumber(history, false)]).toEqual([2, 4]);
  });

  test.for([
    ['pending-upgrade', 14.9, false, ['Busy']],
    ['pending-install', 15, false, ['TakenOver']],
    ['uninstalling', 1, true, ['TakenOver']],
    ['failed', 1, false, []],
  ] as const)("with Helm's record %s for %d minutes, and force %s", ([status, minutes, force, codes]) => {
    expect(
      judgePending({ number: 1, status, at: '', labels: {} }, 0, minutes * 60_000, force).map(({ code }) => code),
    ).toEqual(codes);
  });
});

describe('the settings of workloads', () => {
  const objects = [app('web'), app('api'), app('db'), job('migrate')];
  const settingsOf = (workloads, defaults = {}) => settingsFor({ defaults, workloads }, objects).get(objects[0]);

  test('are merged over the defaults, and need what their needs do', () => {
    const workloads = {
      'deploy/web': { maxSurge: 2, needs: ['ns/deployment/api'] },
      'deployment/api': { needs: ['job/migrate'] },
    };
    expect(settingsOf(workloads, { maxSurge: 1, maxUnavailable: 0 })).toEqual({
      input: { target: 'deployment/web', namespace: 'ns', maxSurge: 2, maxUnavailable: 0 },
      needs: [objects[1], objects[3]],
      isNamed: true,
    });
  });

  test.for<[object, string]>([
    [{ 'deployment/web': { needs: ['deployment/api'] }, 'deployment/api': { needs: ['deploy/web'] } }, 'cycle'],
    [{ 'deployment/web': {}, 'deploy/web': {} }, 'are the same'],
    [{ 'other/deployment/web': {} }, 'no workload'],
    [{ 'deployment/web': { strategy: 'recreate', maxSurge: 1 } }, 'no meaning'],
  ])('%j is refused', ([workloads, cause]) => {
    expect(() => settingsOf(workloads)).toThrow(cause);
  });
});

test.for<[object, string]>([
  [{ name: 'Shop', manifests: [] }, 'name'],
  [{ name: 'shop' }, 'no objects'],
  [{ name: 'shop', manifests: [] }, 'no object'],
  [{ name: 'shop', manifests: [object('Secret', 'a', { stringData: { a: 'b' } })] }, 'not encrypted'],
  [{ name: 'shop', manifests: Array.from({ length: 5001 }, () => object('ConfigMap', 'a')) }, '5000 objects'],
  [{ name: 'shop', manifests: Array.from({ length: 501 }, () => job('a')) }, '500 workloads'],
])('a bad input of a release is refused: %#', ([input, cause]) => {
  expect(() => readReleaseRequest(input)).toThrow(cause);
});

test("the digest that Temporal gets changes with a Secret's value, and with the salt", () => {
  const digestOf = (salt: string, password: string) =>
    saltedDigest({ version: 1, salt, objects: [object('Secret', 'a', { data: { password } })] });
  expect(new Set([digestOf('a', 'x'), digestOf('a', 'x'), digestOf('a', 'y'), digestOf('b', 'x')]).size).toBe(3);
});

test('a fault in what a chart renders is placed in its template', () => {
  const rendered =
    '---\n# Source: shop/templates/a.yaml\nkind: A\napiVersion: v1\n---\n# Source: shop/templates/b.yaml\na: 1\nkind: 2\n';
  expect(() => renderedObjects(rendered)).toThrow('shop/templates/b.yaml (rendered):2');
});

test("a diff shows no value of a Secret, not even in another tool's copy of it", () => {
  const secret = (password: string) =>
    noted(object('Secret', 'a', { data: { password: btoa(password), pin: btoa('12') } }), {
      copy: `{"pin": "${btoa('12')}"}`,
      hint: `it is ${password}`,
    });
  const { diff } = withDiff({
    object: 'secret/a',
    action: 'update',
    live: secret('old-one'),
    wanted: secret('new-one'),
  });
  expect(diff).toContain('-  password: (masked, before)\n+  password: (masked, after)\n   pin: (masked)');
  const whole = diff + withDiff({ object: 'secret/a', action: 'prune', live: secret('old-one') }).diff;
  expect(whole).not.toMatch(new RegExp(`-one|${btoa('old-one')}|${btoa('12')}`));
});

test("Helm's flags are obeyed, passed on, or named", () => {
  const flags = readHelmFlags([
    '--timeout',
    '5m',
    '--set-string',
    'a=1',
    '--reuse-values',
    '--no-hooks',
    '--skip-crds=false',
  ]);
  expect(flags).toMatchObject({
    rendering: ['--set-string', 'a=1'],
    upgrading: ['--reuse-values'],
    switches: new Set(['--no-hooks']),
  });
  expect(flags.findings.map(({ message }) => message)).toEqual(["Helm's --timeout has no effect here."]);
  for (const flag of ['--dry-run=none', '-nother', '--kubeconfig'])
    expect(() => readHelmFlags([flag])).toThrow('cannot be passed on');
});

test('concurrency holds back no stage that creates what others may be waiting for', () => {
  const stage = (name: string, state: string, takesNoRoom?: true): any => ({
    spec: { name, needs: [], takesNoRoom },
    slots: [{ name, wave: 1, state }],
  });
  const stages = [
    stage('a', 'running', true),
    stage('b', 'pending'),
    stage('c', 'pending'),
    stage('d', 'pending', true),
  ];
  expect(nextToStart(stages, 1, () => true).map(({ name }: any) => name)).toEqual(['b', 'd']);
});

test.for([
  [{ 'rollward/created-for': 'shop' }, []],
  [{}, ['OtherWriter']],
])('a chart adopts its namespace only if that was created for it: %j', ([annotations, codes]) => {
  const ownership = { source: SHOP, adopts: false, takes: false };
  expect(judgeOwner(noted(object('Namespace', 'ns'), annotations), ownership).findings.map(({ code }) => code)).toEqual(
    codes,
  );
});

test('a post-renderer is given only to the upgrade', () => {
  const { upgrading, rendering } = readHelmFlags(['--post-renderer', 'x', '--post-renderer-args=y', '--set', 'a=b']);
  expect([upgrading, rendering]).toEqual([
    ['--post-renderer', 'x', '--post-renderer-args=y'],
    ['--set', 'a=b'],
  ]);
});

describe("a first version's crash loop, last tried at second 20,", () => {
  const at = (second: number) => new Date(second * 1000).toISOString();
  const pod = (status: object, created = 10, restartPolicy = 'Always'): any => ({
    metadata: { uid: JSON.stringify(status), creationTimestamp: at(created) },
    spec: { restartPolicy },
    status,
  });
  const crashing = (second: number) =>
    pod({ containerStatuses: [{ state: { terminated: { exitCode: 1, startedAt: at(second) } } }] });
  const ready = (second: number) => ({
    conditions: [{ type: 'Ready', status: 'True', lastTransitionTime: at(second) }],
  });

  test.for<[string, any[], boolean]>([
    ['alone', [], false],
    ['beside a pod that is starting', [pod({})], true],
    ['beside an old pod that is not ready', [pod({}, 1)], false],
    ['beside a pod that became ready since', [pod(ready(25))], true],
    ['beside a pod that was ready before', [pod(ready(15))], false],
    ['beside a Job that is running', [pod(ready(15), 10, 'Never')], true],
    ['beside another crash loop', [crashing(18)], false],
    ['beside another that has not been tried since a third pod became ready', [crashing(12), pod(ready(15))], true],
  ])('%s', ([, others, mayEnd]) => {
    expect(mayBeWaitingForOthers([crashing(20)], [crashing(20), ...others], 5000)).toBe(mayEnd);
  });
});

test("a revision differs by its hooks' templates, and not by their random names", () => {
  const of = (manifest: string, data: string) =>
    fingerprintOfRecord({
      hooks: [{ path: 'shop/templates/test.yaml', manifest }],
      chart: { templates: [{ name: 'templates/test.yaml', data }] },
    } as any);
  expect(of('name: test-abc', 'one')).toBe(of('name: test-xyz', 'one'));
  expect(of('name: test-abc', 'one')).not.toBe(of('name: test-abc', 'two'));
});
