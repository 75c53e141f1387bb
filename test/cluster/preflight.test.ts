import { describe, expect } from 'vitest';
import { eventually } from '../support/eventually.js';
import { forKinds, only, thorough } from '../support/kinds.js';
import { inPool } from '../support/pool.js';
import { answer } from '../support/proxy.js';
import { podsIn, readyIn } from '../support/referee.js';
import {
  manifestOf,
  NEVER_READY,
  ONE_BY_ONE,
  ONE_PER_NODE,
  SLOW,
  V1,
  V2,
  type WorkloadOptions,
} from '../support/workloads.js';
import { api, test, type World } from '../support/world.js';

const target = 'deployment/web';
const cpu = (amount: string, which = 'requests') => ({ resources: { [which]: { cpu: amount } } });
const object = (kind: string, name: string, rest: object, apiVersion = 'v1') => ({
  apiVersion,
  kind,
  metadata: { name },
  ...rest,
});
const change = (options: WorkloadOptions) => ({ manifest: manifestOf('Deployment', { image: V2, ...options }) });

/** The findings of a dry run, as `severity code`. */
async function runPreflight(world: World, input: object) {
  return (await world.roll({ ...input, dryRun: true })).findings.map(({ severity, code }) => `${severity} ${code}`);
}

async function refusal(world: World, input: object, code: string) {
  const result = await world.expectNoChange(() => world.roll(input));
  expect([result.outcome, result.findings[0]?.code]).toEqual(['refused', code]);
  return result.findings[0]!;
}

/** Rolls with the flags that a remedy gives. */
async function follow(world: World, { remedy }: { remedy: string }, input: object) {
  const flags = [...remedy.matchAll(/--([a-z-]+)=(\w+)/g)].map(([, flag, value]) => [
    flag!.replace(/-(\w)/g, (_, letter) => letter.toUpperCase()),
    value,
  ]);
  expect(flags).not.toEqual([]);
  expect((await world.roll({ ...input, ...Object.fromEntries(flags) })).outcome).toBe('succeeded');
}

async function quota(world: World, hard: object, more = {}) {
  await world.apply(object('ResourceQuota', 'budget', { spec: { hard, ...more } }));
  await eventually(
    'the quota is in force',
    async () => JSON.stringify((await world.get('ResourceQuota', 'budget')).status?.hard) === JSON.stringify(hard),
  );
}

describe('a deadlock with its own old pods', () => {
  test.for([
    { code: 'AntiAffinityDeadlock', podSpec: { affinity: ONE_PER_NODE }, container: {} },
    { code: 'HostPortDeadlock', podSpec: {}, container: { ports: [{ containerPort: 80, hostPort: 8080 }] } },
    { code: 'Unschedulable', podSpec: {}, container: cpu('3') },
  ])('is $code, which its remedy or one more node cures', async ({ code, podSpec, container }, { world }) => {
    await world.addNodes({}, {}, {});
    await world.workload('Deployment', { podSpec: { ...inPool(world.namespace), ...podSpec }, container });
    const finding = await refusal(world, { target, image: V2 }, code);
    expect(finding.message).toContain('25% of 3 is 0 unavailable, and all 3 eligible nodes hold an old pod.');
    expect(finding.remedy).toBe('Pass --max-surge=0 --max-unavailable=1, or add a node.');
    await follow(world, finding, { target, image: V2 });

    await world.addNodes({});
    expect(await world.roll({ target, image: V1 })).toMatchObject({ outcome: 'succeeded', findings: [] });
  });

  test('is only a warning where nodes autoscale, or where a pod can be preempted', async ({ world }) => {
    await world.addNodes({});
    const podSpec = inPool(world.namespace);
    await world.apply({ ...object('PriorityClass', world.namespace, { value: 10 }, 'scheduling.k8s.io/v1') });
    await world.apply(
      object('Pod', 'batch', { spec: { ...podSpec, containers: [{ name: 'job', image: 'job', ...cpu('2') }] } }),
    );
    const options = { replicas: 1, container: cpu('2') };
    await world.workload('Deployment', { ...options, podSpec });
    await eventually('the other pod is placed', async () => (await world.get('Pod', 'batch')).spec.nodeName);
    expect(await runPreflight(world, { target, image: V2 })).toEqual(['error Unschedulable']);

    const proxy = await world.startProxy();
    proxy.rule(
      ({ url }, response) => url.endsWith('/cluster-autoscaler-status') && answer(response, 200, { kind: 'ConfigMap' }),
    );
    const planned = await world.rollward('plan', target, '--image', V2, '--kubeconfig', proxy.kubeconfig);
    expect(planned).toMatchObject({
      code: 0,
      stderr: expect.stringMatching(/warning Unschedulable.*A node may be added/),
    });

    const result = await world.roll({
      ...change({ ...options, podSpec: { ...podSpec, priorityClassName: world.namespace } }),
      progressDeadline: '60s',
    });
    expect(result).toMatchObject({ outcome: 'succeeded', findings: [{ code: 'Unschedulable', severity: 'warning' }] });
  });
});

test('no node that fits is named with the reasons, and force goes ahead all the same', async ({ world }) => {
  await world.addNodes(
    { labels: { disk: 'ssd' }, cpu: '1' },
    { labels: { disk: 'ssd' }, taints: [{ key: 'gpu', effect: 'NoSchedule' }] },
    {},
  );
  const pool = inPool(world.namespace);
  await world.workload('Deployment', { replicas: 1, podSpec: pool });
  const wanting = (amount: string) =>
    change({
      replicas: 1,
      container: cpu(amount),
      podSpec: { ...pool, nodeSelector: { ...pool.nodeSelector, disk: 'ssd' } },
    });

  const { evidence } = await refusal(world, wanting('2'), 'Unschedulable');
  expect(evidence).toEqual(expect.arrayContaining(['1 short of cpu', '1 tainted gpu']));
  const forced = await world.roll({ ...wanting('2'), force: true, progressDeadline: '5s' });
  expect([forced.outcome, forced.findings[0]?.message]).toEqual([
    'rolled-back',
    expect.stringContaining('overruled by force'),
  ]);
  expect((await world.roll(wanting('900m'))).outcome).toBe('succeeded');
});

describe('quota', () => {
  test("is summed with a LimitRange's defaults, and the remedy works", async ({ world }) => {
    await world.apply(
      object('LimitRange', 'defaults', {
        spec: { limits: [{ type: 'Container', default: { cpu: '3' }, defaultRequest: { cpu: '10m' } }] },
      }),
    );
    await world.workload('Deployment');
    await quota(world, { 'limits.cpu': '11500m' });
    const finding = await refusal(world, { target, image: V2 }, 'QuotaExceeded');
    expect(finding.message).toContain('short by 0.5 limits.cpu: the namespace would need 12 of 11.5');
    await follow(world, finding, { target, image: V2 });

    await quota(world, { 'limits.cpu': '12' });
    expect(await runPreflight(world, { target, image: V1 })).toEqual([]);
  });

  test('counts only within its scope', async ({ world }) => {
    await world.workload('Deployment', { replicas: 1 });
    await quota(world, { pods: '0' }, { scopes: ['NotBestEffort'] });
    await refusal(world, change({ replicas: 1, container: cpu('10m') }), 'QuotaExceeded');
    expect((await world.roll({ target, image: V2 })).outcome).toBe('succeeded');
  });

  test("counts a hook's pod, and a terminating pod only as a delay", async ({ world }) => {
    await world.workload('Deployment', { image: 'web:v1-ready-in-100ms-stops-in-25s' });
    await quota(world, { pods: '3' });
    const input = { target, image: V2, maxSurge: 0, maxUnavailable: 1 };
    expect(await runPreflight(world, input)).toEqual([]);
    expect(
      (await refusal(world, { ...input, hooks: { pre: { command: ['true'] } } }, 'QuotaExceeded')).message,
    ).toContain("pre hook's pod");

    await quota(world, { pods: '4' });
    await world.kubectl(['delete', 'pod', world.referee.latest().pods[0]!.name, '--wait=false']);
    await world.referee.until('it is replaced', (moment) => readyIn(moment) === 3 && moment.pods.length === 4);
    expect(await runPreflight(world, { target, image: V2 })).toEqual(['warning QuotaExceeded']);
  });
});

test('a pod that admission would refuse is named, although its Deployment would be let in', async ({ world }) => {
  await world.workload('Deployment', { replicas: 1 });
  await world.kubectl(['label', 'namespace', world.namespace, 'pod-security.kubernetes.io/enforce=baseline']);
  const { evidence } = await refusal(world, change({ podSpec: { hostPID: true } }), 'AdmissionDenied');
  expect(evidence[0]).toContain('violates PodSecurity');
  expect((await world.roll({ target, image: V2 })).outcome).toBe('succeeded');
});

test('a missing ConfigMap, Secret or key is named, unless it is optional', async ({ world }) => {
  await world.workload('Deployment', { replicas: 1 });
  const needing = (optional: boolean) =>
    change({
      replicas: 1,
      container: {
        env: [{ name: 'A', valueFrom: { secretKeyRef: { name: 'db', key: 'password', optional } } }],
        volumeMounts: [{ name: 'conf', mountPath: '/conf' }],
      },
      podSpec: {
        volumes: [
          { name: 'conf', configMap: { name: 'settings', optional } },
          { name: 'unused', secret: { secretName: 'nowhere' } },
        ],
      },
    });
  await world.apply(object('Secret', 'db', { stringData: { user: 'hunter2' } }));
  const rollout = await world.start(needing(false));
  expect((await rollout.result()).findings.map(({ message }) => message)).toEqual([
    'Secret db has no key password, which env A of container app needs.',
    'ConfigMap settings does not exist, and volume conf needs it.',
  ]);
  expect(await rollout.payloads()).not.toMatch(/hunter2|aHVudGVyMg/);
  expect(await runPreflight(world, needing(true))).toEqual([]);

  await world.apply(object('Secret', 'db', { stringData: { password: 'x' } }));
  await world.apply(object('ConfigMap', 'settings', {}));
  expect((await world.roll(needing(false))).outcome).toBe('succeeded');
});

test.for(
  only(
    [0, 2],
    [
      { mode: 'ReadWriteOncePod', apart: false, says: ['error VolumeDeadlock'] },
      { mode: 'ReadWriteOnce', apart: true, says: ['warning VolumeDeadlock'] },
      { mode: 'ReadWriteOnce', apart: false, says: ['warning VolumeDeadlock'] },
      { mode: 'ReadWriteMany', apart: true, says: [] },
    ],
  ),
)('a $mode claim, with anti-affinity $apart, gives $says', async ({ mode, apart, says }, { world }) => {
  const { namespace } = world;
  const storage = { accessModes: [mode], storageClassName: '' };
  await world.apply(
    object('PersistentVolume', namespace, {
      spec: {
        ...storage,
        capacity: { storage: '1Gi' },
        claimRef: { namespace, name: 'data' },
        csi: { driver: 'disk.example', volumeHandle: namespace },
      },
    }),
  );
  await world.apply(
    object('PersistentVolumeClaim', 'data', {
      spec: { ...storage, volumeName: namespace, resources: { requests: { storage: '1Gi' } } },
    }),
  );
  await world.workload('Deployment', {
    replicas: 1,
    container: { volumeMounts: [{ name: 'data', mountPath: '/data' }] },
    podSpec: {
      volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }],
      ...(apart && { affinity: ONE_PER_NODE }),
    },
  });

  expect(await runPreflight(world, { target, image: V2 })).toEqual(says);
  if (says[0]?.startsWith('error'))
    await follow(world, await refusal(world, { target, image: V2 }, 'VolumeDeadlock'), { target, image: V2 });
});

test('a dead node refuses a recreate, and only warns a rolling update', async ({ world }) => {
  const [node] = await world.addNodes({});
  await world.workload('Deployment', { replicas: 1, podSpec: inPool(world.namespace) });
  await world.addNodes({});
  await api.call({
    method: 'PATCH',
    path: `/api/v1/nodes/${node}/status`,
    body: { status: { conditions: [{ type: 'Ready', status: 'Unknown' }] } },
  });
  await world.kubectl(['cordon', node!]);
  expect(await runPreflight(world, { target, image: V2 })).toEqual(['warning NodeDown']);

  const input = { target, image: V2, strategy: 'recreate' };
  const { remedy } = await refusal(world, input, 'NodeDown');
  await world.kubectl(/kubectl (.*)/.exec(remedy)![1]!.split(' '));
  expect((await world.roll(input)).outcome).toBe('succeeded');
});

test('a paused workload is refused, and force resumes it', async ({ world }) => {
  await world.workload('Deployment', { replicas: 1 });
  await world.kubectl(['rollout', 'pause', target]);
  await refusal(world, { target, image: V2 }, 'Paused');
  expect((await world.roll({ target, image: V2, force: true })).outcome).toBe('succeeded');
  await world.expectNothingLeftBehind();
});

test('force goes past a dropped field, but not past a minimum or a changed selector', async ({ world }) => {
  await world.workload('Deployment', { replicas: 1 });
  await refusal(world, { target, image: V2, minimumReplicas: 4, force: true }, 'MinimumUnreachable');
  expect(
    (await refusal(world, { ...change({ replicas: 1, labels: { tier: 'front' } }), force: true }, 'SelectorConflict'))
      .evidence,
  ).toHaveLength(2);
  const result = await world.roll({ ...change({ replicas: 1, podSpec: { afinity: ONE_PER_NODE } }), force: true });
  expect(result).toMatchObject({ outcome: 'succeeded', findings: [{ code: 'FieldDropped', severity: 'warning' }] });
});

describe('a PodDisruptionBudget', () => {
  const budget = (spec: object, matchLabels: object = { app: 'web' }) =>
    object('PodDisruptionBudget', 'keep', { spec: { selector: { matchLabels }, ...spec } }, 'policy/v1');

  test('raises the floor and says so, unless it covers other pods', async ({ world }) => {
    await world.workload('Deployment', { replicas: 4 });
    const input = { target, image: SLOW, maxSurge: 0, maxUnavailable: 3 };
    await world.apply(budget({ minAvailable: '70%' }, { app: 'other' }));
    expect(await runPreflight(world, input)).toEqual([]);

    await world.apply(budget({ minAvailable: '70%' }));
    expect(await world.roll(input)).toMatchObject({
      outcome: 'succeeded',
      findings: [{ code: 'DisruptionBudget', message: expect.stringContaining('from 1 to 3') }],
    });
    expect(await world.referee.extremes()).toEqual({ leastReady: 3, mostTotal: 4 });
  });

  test.for(only([2], [{ strategy: 'recreate' }, { updatePercent: -50 }, { maxSurge: 0, maxUnavailable: 1 }]))(
    'that rules out %o is an error, with a remedy',
    async (pace, { world }) => {
      await world.workload('Deployment');
      await world.apply(budget({ maxUnavailable: 0 }));
      await follow(world, await refusal(world, { target, image: V2, ...pace }, 'DisruptionBudget'), {
        target,
        image: V2,
      });
      await world.expectBounds(3, 4);
    },
  );

  thorough(test)('holds across two rollouts that share it', async ({ world }) => {
    for (const name of ['one', 'two'])
      await world.apply(manifestOf('Deployment', { name, replicas: 1, labels: { name } }));
    await world.referee.until('both are ready', (moment) => readyIn(moment) === 2);
    await world.apply(budget({ minAvailable: 1 }));
    await world.referee.reset();

    const results = await Promise.all(
      ['one', 'two'].map((name) => world.roll({ target: `deploy/${name}`, image: SLOW, strategy: 'recreate' })),
    );
    expect(results.map(({ outcome }) => outcome)).toEqual(['succeeded', 'succeeded']);
    expect((await world.referee.extremes()).leastReady).toBe(1);
    await world.expectNothingLeftBehind();
  });
});

describe('other writers', () => {
  forKinds(['Deployment', 'DeploymentConfig'], "an autoscaler's size of a %s", (kind, test) => {
    test('is never written, not by a rollback either', async ({ world }) => {
      const workload = await world.workload(kind, { replicas: 2 });
      const scaleTargetRef = { apiVersion: 'apps/v1beta1', kind, name: 'web' };
      await world.apply(
        object(
          'HorizontalPodAutoscaler',
          'web',
          { spec: { scaleTargetRef, minReplicas: 2, maxReplicas: 9 } },
          'autoscaling/v1',
        ),
      );
      await refusal(world, { target: workload, replicas: 1 }, 'OtherWriter');

      for (const [image, outcome] of [
        [NEVER_READY, 'rolled-back'],
        [V2, 'succeeded'],
      ]) {
        const result = await world.roll({
          manifest: manifestOf(kind, { image, replicas: 1 }),
          ...ONE_BY_ONE,
          progressDeadline: '6s',
        });
        expect([result.outcome, result.findings[0]?.message]).toEqual([
          outcome,
          expect.stringContaining('replicas 1 is not applied'),
        ]);
      }
      await world.expectPods({ [V2]: 2 });
      await world.expectBounds(2, 3);
    });
  });

  test('whoever changes the template is named by field manager', async ({ world }) => {
    await world.workload('Deployment', { replicas: 1 });
    const rollout = await world.start({ target, image: NEVER_READY });
    await world.referee.until('it is under way', (moment) => podsIn(moment, NEVER_READY) > 0);
    await world.kubectl(['set', 'image', target, `app=${V2}`, '--field-manager=nightly-job']);
    expect(await rollout.result()).toMatchObject({
      outcome: 'superseded',
      findings: [{ message: expect.stringContaining('Field manager nightly-job') }],
    });
  });

  test('Argo CD, Flux, Helm and an overlapping selector get a warning', async ({ world }) => {
    await world.workload('Deployment', { replicas: 1 });
    for (const [key, tool] of [
      ['argocd.argoproj.io/tracking-id', 'Argo CD'],
      ['kustomize.toolkit.fluxcd.io/name', 'Flux'],
      ['meta.helm.sh/release-name', 'Helm'],
    ]) {
      await world.patch('Deployment', 'web', { metadata: { annotations: { [key!]: 'web' } } });
      expect((await world.roll({ target, image: V2, dryRun: true })).findings).toMatchObject([
        { severity: 'warning', message: expect.stringContaining(`${tool} manages`) },
      ]);
      await world.patch('Deployment', 'web', { metadata: { annotations: { [key!]: null } } });
    }
    await world.apply(manifestOf('Deployment', { name: 'twin', replicas: 0 }));
    expect(await runPreflight(world, { target, image: V2 })).toEqual(['warning SelectorConflict']);
  });
});

test('pods behind a Service get a warning for no probe and no preStop', async ({ world }) => {
  await world.workload('Deployment', { replicas: 1, probe: false });
  expect(await runPreflight(world, { target, image: V2 })).toEqual([]);
  await world.apply(object('Service', 'web', { spec: { selector: { app: 'web' }, ports: [{ port: 80 }] } }));
  expect(await runPreflight(world, { target, image: V2 })).toEqual(['warning NoReadinessProbe', 'warning NoPreStop']);
  expect(
    await runPreflight(
      world,
      change({ replicas: 1, container: { lifecycle: { preStop: { sleep: { seconds: 5 } } } } }),
    ),
  ).toEqual([]);
});

test('the image that is there already is MutableTag, unless it is a digest, and restart replaces the pods', async ({
  world,
}) => {
  await world.workload('Deployment', { replicas: 1 });
  expect(await world.roll({ target, image: V1 })).toMatchObject({
    outcome: 'unchanged',
    findings: [{ code: 'MutableTag', remedy: expect.stringContaining('--restart') }],
  });
  expect(await world.roll({ target, restart: true })).toMatchObject({ outcome: 'succeeded', findings: [] });
  const image = `web@sha256:${'a'.repeat(64)}`;
  await world.roll({ target, image });
  expect(await world.roll({ target, image })).toMatchObject({ outcome: 'unchanged', findings: [] });
});
