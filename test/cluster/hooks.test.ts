import { describe, expect } from 'vitest';
import { eventually } from '../support/eventually.js';
import { forKinds, thorough } from '../support/kinds.js';
import { podsIn, readyIn } from '../support/referee.js';
import { codes } from '../support/rollout.js';
import { manifestOf, V1, V2 } from '../support/workloads.js';
import { test, type World } from '../support/world.js';

const sh = (script: string, more = {}) => ({ command: ['sh', '-c', script], ...more });
const hookPods = async (world: World) =>
  (await world.list('Pod')).filter(({ metadata }) => metadata.name.includes('-hook-'));
const untilHookRuns = (world: World) =>
  eventually('the hook runs', async () => (await hookPods(world)).some(({ status }) => status.phase === 'Running'));

// One kind for each driver.
forKinds(['Deployment', 'DeploymentConfig', 'ReplicationController'], 'the hooks of a %s', (kind, test) => {
  test('run before any new pod and after the last, once each, although the worker is killed', async ({ world }) => {
    const target = await world.workload(kind, { replicas: 2 });
    const worker = await world.ownWorker();
    const rollout = await world.start({ target, image: V2, hooks: { pre: sh('sleep 4'), post: sh('sleep 0.5') } });
    await untilHookRuns(world);
    await worker.kill();
    await world.ownWorker();

    expect((await rollout.result()).outcome).toBe('succeeded');
    const [pre, post, ...others] = await world.referee.hookRuns();
    expect(others).toEqual([]);
    expect([pre!.pod.metadata.name, post!.pod.metadata.name]).toEqual(
      ['pre', 'post'].map((phase) => `${kind === 'DeploymentConfig' ? 'web-2' : 'web'}-hook-${phase}`),
    );
    expect(pre!.pod.spec.containers[0].image).toBe(V2);
    expect(podsIn(pre!.ended!, V2)).toBe(0);
    expect([readyIn(post!.created, V2), podsIn(post!.created, V1)]).toEqual([2, 0]);
    await world.expectNothingLeftBehind();
  });

  test.for(['pre', 'post'])(
    'fail it, in %s, with the exit code and the command for the log',
    async (phase, { world }) => {
      const target = await world.workload(kind, { replicas: 1 });
      const result = await world.roll({ target, image: V2, hooks: { [phase]: sh('exit 7') } });

      const [{ metadata }] = await hookPods(world);
      expect(result).toMatchObject({
        outcome: 'rolled-back',
        findings: [
          {
            code: 'HookFailed',
            message: expect.stringContaining('code 7'),
            remedy: expect.stringContaining(`kubectl logs ${metadata.name} -n ${world.namespace}`),
          },
        ],
      });
      expect((await world.referee.everSeen(V2)).pods).toBe(phase === 'pre' ? 0 : 1);
      await world.expectPods({ [V1]: 1 });
      await world.expectBounds(1, 2);
      await world.expectNothingLeftBehind();

      expect((await world.roll({ target, image: V2, hooks: { [phase]: sh('exit 0') } })).outcome).toBe('succeeded');
      expect(await world.referee.hookRuns()).toHaveLength(2);
    },
  );

  test('are stopped by an abort', async ({ world }) => {
    const target = await world.workload(kind, { replicas: 1 });
    const rollout = await world.start({ target, image: 'web:v2-stops-in-1s', hooks: { pre: sh('sleep 600') } });
    await untilHookRuns(world);
    expect((await rollout.status()).waitingFor).toBe('hook');
    await rollout.handle.signal('abort');

    expect((await rollout.result()).outcome).toBe('aborted');
    expect(await hookPods(world)).toEqual([]);
  });

  test('include mid, when no pod of either version exists, unless the kind refuses it', async ({ world }) => {
    const target = await world.workload(kind, { image: 'web:v1-ready-in-100ms-stops-in-1s' });
    const hooks = { mid: sh('sleep 1') };
    expect((await world.expectNoChange(() => world.roll({ target, image: V2, hooks }))).outcome).toBe('refused');
    const result = await world.roll({ target, image: V2, hooks, strategy: 'recreate' });

    expect(result.outcome).toBe(kind === 'Deployment' ? 'refused' : 'succeeded');
    const runs = await world.referee.hookRuns();
    expect(runs.map(({ created, ended }) => [created.pods, ended!.pods])).toEqual(
      kind === 'Deployment' ? [] : [[[], []]],
    );
  });
});

test.for([
  { onFailure: 'ignore', outcome: 'succeeded', runs: 1, severity: 'warning' },
  { onFailure: 'retry', outcome: 'rolled-back', runs: 3, severity: 'error' },
])('a failing hook with $onFailure runs $runs times', async ({ onFailure, outcome, runs, severity }, { world }) => {
  const target = await world.workload('Deployment', { replicas: 1 });
  const result = await world.roll({ target, image: V2, hooks: { pre: { command: ['false'], onFailure } } });
  expect(result).toMatchObject({ outcome, findings: [{ code: 'HookFailed', severity }] });
  expect(await world.referee.hookRuns()).toHaveLength(runs);
});

test.for([
  { image: V2, hook: sh('sleep 600', { timeout: '2s' }), says: 'still running after 2s' },
  { image: 'web:missing', hook: sh('true'), says: 'did not start' },
])('a hook that $says fails, and is stopped', async ({ image, hook, says }, { world }) => {
  const target = await world.workload('Deployment', { replicas: 1 });
  const result = await world.roll({ target, image, hooks: { pre: hook }, progressDeadline: '5s' });
  expect(result).toMatchObject({
    outcome: 'rolled-back',
    findings: [{ code: 'HookFailed', message: expect.stringContaining(says) }],
  });
  expect(await hookPods(world)).toEqual([]);
});

thorough(test)(
  'a hook whose pod is deleted while no worker looks is not run again by itself, but is by a resume',
  async ({ world }) => {
    const target = await world.workload('Deployment', { replicas: 1 });
    const worker = await world.ownWorker();
    const rollout = await world.start({ target, image: V2, hooks: { pre: sh('sleep 5') }, onFailure: 'hold' });
    await eventually('it waits for the hook', async () =>
      (await world.list('Lease'))[0]?.metadata.annotations['rollward/lock'].match(/"hookRun":[^}]*"uid"/),
    );
    await worker.kill();
    await world.kubectl(['delete', 'pod', 'web-hook-pre']);
    await world.ownWorker();

    expect(codes(await rollout.until('it is held', ({ held }) => held))).toContain('HookFailed');
    expect(await world.referee.hookRuns()).toHaveLength(1);
    await rollout.handle.signal('resume');
    expect((await rollout.result()).outcome).toBe('succeeded');
    expect(await world.referee.hookRuns()).toHaveLength(2);
  },
);

test.for([
  { change: {}, runs: 1 },
  { change: { image: 'web:v3' }, runs: 2 },
])(
  'after a terminate, a rollout with $change has had $runs runs of the hook, one at a time',
  async ({ change, runs }, { world }) => {
    const target = await world.workload('Deployment', { replicas: 1 });
    const input = { target, image: V2, hooks: { pre: sh('sleep 5') } };
    const first = await world.start(input);
    await untilHookRuns(world);
    await first.handle.terminate();

    expect((await world.roll({ ...input, ...change })).outcome).toBe('succeeded');
    expect(await world.referee.hookRuns()).toHaveLength(runs);
  },
);

describe("a hook's pod", () => {
  const template = {
    container: {
      env: [
        { name: 'KEPT', value: 'app' },
        { name: 'BEATEN', value: 'app' },
      ],
      envFrom: [{ configMapRef: { name: 'settings', optional: true } }],
      args: ['serve'],
      volumeMounts: [
        { name: 'scratch', mountPath: '/scratch' },
        { name: 'host', mountPath: '/host' },
      ],
    },
    podSpec: {
      serviceAccountName: 'app',
      automountServiceAccountToken: false,
      initContainers: [{ name: 'proxy', image: 'proxy:v1', restartPolicy: 'Always' }],
      volumes: [
        { name: 'scratch', emptyDir: {} },
        { name: 'host', hostPath: { path: '/srv' } },
      ],
    },
  };
  const env = [{ name: 'BEATEN', value: 'hook-secret' }];
  const account = { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'app' } };
  const names = (items) => items.map(({ name }) => name);

  test("from a DeploymentConfig follows OpenShift's rules, and its env stays out of the history", async ({ world }) => {
    const pre = { failurePolicy: 'Abort', execNewPod: { command: ['./migrate'], env, volumes: ['host'] } };
    await world.create(account);
    const target = await world.workload('DeploymentConfig', {
      ...template,
      replicas: 2,
      spec: { strategy: { labels: { role: 'hook' }, rollingParams: { pre } } },
    });
    const rollout = await world.start({ target, image: V2 });
    expect((await rollout.result()).outcome).toBe('succeeded');

    const [{ metadata, spec }] = await hookPods(world);
    expect([metadata.labels.app, metadata.labels.role, spec.serviceAccountName, names(spec.volumes)]).toEqual([
      undefined,
      'hook',
      'default',
      ['host', expect.stringMatching(/^kube-api-access-/)],
    ]);
    const { command, args, envFrom, env: merged } = spec.containers[0];
    expect([command, args, envFrom, merged.slice(0, 3)]).toEqual([
      ['./migrate'],
      undefined,
      undefined,
      [{ name: 'KEPT', value: 'app' }, ...env, { name: 'OPENSHIFT_DEPLOYMENT_NAME', value: 'web-2' }],
    ]);
    expect(await rollout.payloads()).not.toContain('hook-secret');

    expect((await world.roll({ target, replicas: 1 })).outcome).toBe('succeeded');
    expect(await world.referee.hookRuns()).toHaveLength(1);
  });

  test("of another kind has the app's account and configuration, and none of its labels", async ({ world }) => {
    await world.create(account);
    await world.roll({
      manifest: manifestOf('Deployment', { ...template, replicas: 1 }),
      hooks: { pre: { command: ['./migrate'], env, labels: { role: 'hook' } } },
    });
    const [{ metadata, spec }] = await hookPods(world);
    expect([metadata.labels.app, spec.serviceAccountName, names(spec.volumes)]).toEqual([
      undefined,
      'app',
      ['scratch'],
    ]);
    expect([metadata.labels.role, names(spec.initContainers)]).toEqual(['hook', ['proxy']]);
    expect(spec.containers[0]).toMatchObject({
      envFrom: template.container.envFrom,
      volumeMounts: [{ name: 'scratch' }],
    });
  });

  test('that could not be made is refused beforehand', async ({ world }) => {
    const target = await world.workload('Deployment', { replicas: 1, labels: { tier: 'front' } });
    const spec = { selector: { tier: 'front' }, ports: [{ port: 80 }] };
    await world.create({ apiVersion: 'v1', kind: 'Service', metadata: { name: 'front' }, spec });
    for (const [hook, says] of [
      [{ labels: { tier: 'front' } }, 'Service front'],
      [{ labels: { app: 'web', tier: 'front' } }, 'would adopt it'],
      [{ container: 'ap' }, 'container "ap"'],
      [{ volumes: ['data'] }, 'volume "data"'],
      [{ env: [{ name: 'A', valu: 'x' }] }, 'env[0].valu'],
      [{ comand: [] }, 'hooks.post.comand'],
    ] as const) {
      const result = await world.expectNoChange(() =>
        world.roll({ target, image: V2, hooks: { post: sh('true', hook) } }),
      );
      expect([result.outcome, result.findings[0]?.message]).toEqual(['refused', expect.stringContaining(says)]);
    }
  });
});
