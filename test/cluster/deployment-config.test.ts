import { expect } from 'vitest';
import { stringify } from 'yaml';
import { forKinds, only, thorough } from '../support/kinds.js';
import { versionOf } from '../support/openshift.js';
import { podsIn, readyIn, sizeIn } from '../support/referee.js';
import { codes } from '../support/rollout.js';
import {
  manifestOf,
  NEVER_READY,
  ONE_PER_NODE,
  SHORT_DEADLINE,
  SLOW,
  V1,
  V2,
  V3,
  type WorkloadOptions,
} from '../support/workloads.js';
import { test, type World } from '../support/world.js';

const KIND = 'DeploymentConfig';
const target = 'dc/web';
const config = (options: WorkloadOptions = {}) => manifestOf(KIND, options);
const rolling = (rollingParams: object) => ({ strategy: { type: 'Rolling', rollingParams } });

async function versions(world: World) {
  const controllers = await world.list('ReplicationController');
  return controllers.map(
    ({ metadata, spec }) =>
      `${metadata.name} ${metadata.annotations['openshift.io/deployment.phase']} ${spec.replicas}`,
  );
}

/** What OpenShift's deployer leaves when it dies: version 1 complete with 2 pods, and version 2 running with 1. */
async function interrupted(world: World) {
  await world.workload(KIND);
  const second = config({ image: V2 });
  if (world.servesConfigs) await world.apply(second);
  await world.kubectl(
    ['create', '-f', '-'],
    JSON.stringify(versionOf((await world.get(KIND)) ?? second, 2, 'Running', 1)),
  );
  await world.patch('ReplicationController', 'web-1', { spec: { replicas: 2 } });
  await world.referee.until('it is half way', (moment) => readyIn(moment, V2) === 1 && podsIn(moment, V1) === 2);
  await world.referee.reset();
}

forKinds(['serves', 'does not serve'], 'where the cluster %s the kind', (serves, test) => {
  const enter = (world: World) => {
    if (serves !== 'serves') world.leaveOpenShift();
  };

  test('versions are the numbered controllers that OpenShift would make', async ({ world }) => {
    enter(world);
    expect((await world.roll({ manifest: config() })).outcome).toBe('succeeded');
    expect((await world.roll({ target, image: V2 })).outcome).toBe('succeeded');
    expect((await world.roll({ target, image: V2 })).outcome).toBe('unchanged');
    expect((await world.roll({ target, replicas: 2 })).outcome).toBe('succeeded');
    expect((await world.roll({ target, image: NEVER_READY, ...SHORT_DEADLINE })).outcome).toBe('rolled-back');
    expect(await versions(world)).toEqual(['web-1 Complete 0', 'web-2 Complete 2']);

    const live = await world.get(KIND);
    expect(live !== undefined).toBe(world.servesConfigs);
    const ours = await world.get('ReplicationController', 'web-2');
    const theirs = versionOf(live ?? config({ image: V2 }), 2, 'Complete', 2);
    const snapshotKey = 'openshift.io/encoded-deployment-config';
    theirs.metadata.annotations[snapshotKey] = expect.any(String);
    theirs.spec.template.spec = expect.anything();
    expect(ours).toMatchObject({
      metadata: { labels: theirs.metadata.labels, annotations: theirs.metadata.annotations },
      spec: { selector: theirs.spec.selector, template: theirs.spec.template },
    });
    expect(ours.metadata.ownerReferences).toEqual(theirs.metadata.ownerReferences);
    // OpenShift would start another version if the snapshot's template differed from the live one.
    expect(JSON.parse(ours.metadata.annotations[snapshotKey]).spec.template).toEqual(
      (live ?? config({ image: V2 })).spec.template,
    );
    await world.expectNothingLeftBehind();
  });

  thorough(test)(
    'a file with updatePercent -100 takes all old pods down first, and survives a kill',
    async ({ world }) => {
      enter(world);
      const worker = await world.ownWorker();
      const old = 'web:v1-ready-in-100ms-stops-in-3s';
      await world.workload(KIND, { image: old });
      const file = world.file(
        'dc.yaml',
        stringify({ ...config({ image: SLOW, spec: rolling({ updatePercent: -100 }) }), apiVersion: 'v1' }),
      );
      const command = world.rollward('start', '-f', file);
      await world.referee.until('the old pods are going', (moment) => sizeIn(moment, old) === 0);
      await worker.kill();
      await world.ownWorker();

      expect(await command).toMatchObject({
        code: 0,
        stderr: expect.stringContaining('Continuing with existing controller web-2'),
      });
      expect(
        (await world.referee.moments()).filter((moment) => podsIn(moment, old) > 0 && podsIn(moment, SLOW) > 0),
      ).toEqual([]);
      expect(await world.referee.everSeen(SLOW)).toEqual({ pods: 3, controllers: 1 });
      expect(await versions(world)).toEqual(['web-1 Complete 0', 'web-2 Complete 3']);
    },
  );

  test.for([
    { rule: 'a field', nodes: [3] },
    { rule: 'the annotation', nodes: [3] },
    { rule: 'absent', nodes: [1, 2] },
  ])('with anti-affinity as $rule, 3 pods end on $nodes nodes', async ({ rule, nodes }, { world }) => {
    enter(world);
    // These draw the pods together, so that only the rule can keep them apart.
    const magnet = {
      nodeAffinity: {
        preferredDuringSchedulingIgnoredDuringExecution: [
          {
            weight: 100,
            preference: { matchExpressions: [{ key: 'kubernetes.io/hostname', operator: 'In', values: ['node-1'] }] },
          },
        ],
      },
      podAffinity: {
        preferredDuringSchedulingIgnoredDuringExecution: [
          {
            weight: 100,
            podAffinityTerm: ONE_PER_NODE.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution[0],
          },
        ],
      },
    };
    const manifest = config({
      spec: rolling({ maxUnavailable: 1 }),
      podSpec: { affinity: { ...magnet, ...(rule === 'a field' && ONE_PER_NODE) } },
    });
    if (rule === 'the annotation')
      manifest.spec.template.metadata.annotations = {
        'scheduler.alpha.kubernetes.io/affinity': JSON.stringify(ONE_PER_NODE),
      };

    for (const input of [{ manifest }, { target, image: V2 }]) {
      expect((await world.roll(input)).outcome).toBe('succeeded');
      const { pods } = await world.referee.now();
      expect(pods).toHaveLength(3);
      expect(nodes).toContain(new Set(pods.map(({ node }) => node)).size);
    }
  });

  test.for([
    { image: V2, outcome: 'succeeded', end: ['web-1 Complete 0', 'web-2 Complete 3'] },
    { image: V3, outcome: 'succeeded', end: ['web-1 Complete 0', 'web-2 Failed 0', 'web-3 Complete 3'] },
    { image: NEVER_READY, outcome: 'rolled-back', end: ['web-1 Complete 3', 'web-2 Failed 0'] },
  ])("an interrupted deployer's work, rolled to $image, ends as $end", async ({ image, outcome, end }, { world }) => {
    enter(world);
    await interrupted(world);
    const result = await world.roll({ target, image, ...SHORT_DEADLINE });

    expect([result.outcome, codes(result).includes('Resumed')]).toEqual([outcome, image === V2]);
    expect(await versions(world)).toEqual(end);
    await world.expectBounds(3, 4);
    await world.expectNothingLeftBehind();
  });

  test('a blank image under a trigger is the live one, and with none live it has to be given', async ({ world }) => {
    enter(world);
    const triggers = [
      {
        type: 'ImageChange',
        imageChangeParams: { containerNames: ['app'], from: { kind: 'ImageStreamTag', name: 'web:latest' } },
      },
    ];
    const blank = (value: string) =>
      world.file(
        'dc.json',
        JSON.stringify(
          config({ replicas: 1, image: ' ', spec: { triggers }, container: { env: [{ name: 'A', value }] } }),
        ),
      );

    expect(await world.expectNoChange(() => world.rollward('start', '-f', blank('1')))).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('Pass --image'),
    });
    expect((await world.rollward('start', '-f', blank('1'), '--image', V2)).code).toBe(0);
    expect((await world.rollward('start', '-f', blank('2'))).code).toBe(0);
    await world.expectPods({ [V2]: 1 });
    expect(await versions(world)).toEqual(['web-1 Complete 0', 'web-2 Complete 1']);
  });

  test('what it cannot do, or a server would drop, is refused by name', async ({ world }) => {
    enter(world);
    await world.workload(KIND, { replicas: 1 });
    for (const [options, code, says] of [
      [{ spec: { strategy: { type: 'Custom', customParams: { image: 'deployer' } } } }, 'InvalidInput', 'Custom'],
      [
        { spec: rolling({ post: { failurePolicy: 'Abort', tagImages: [{ containerName: 'app' }] } }) },
        'InvalidInput',
        'post.tagImages',
      ],
      [{ spec: { test: true } }, 'InvalidInput', 'spec.test'],
      [{ spec: rolling({ maxSurg: 1 }) }, 'FieldDropped', 'spec.strategy.rollingParams.maxSurg'],
      [{ spec: { affinity: ONE_PER_NODE } }, 'FieldDropped', 'spec.affinity'],
      [{ podSpec: { afinity: ONE_PER_NODE } }, 'FieldDropped', 'spec.template.spec.afinity'],
    ] as const) {
      const result = await world.expectNoChange(() => world.roll({ manifest: config({ image: V2, ...options }) }));
      expect(result).toMatchObject({
        outcome: 'refused',
        findings: [{ code, message: expect.stringContaining(says) }],
      });
    }
  });

  test('recover ends a terminated rollout', async ({ world }) => {
    enter(world);
    await world.workload(KIND);
    const rollout = await world.start({ target, image: SLOW });
    await world.referee.until('it is under way', (moment) => sizeIn(moment, V1) < 3);
    await rollout.handle.terminate();

    expect((await world.rollward('recover', 'rc/web-2', '--finish')).code).toBe(0);
    expect(await versions(world)).toEqual(['web-1 Complete 0', 'web-2 Complete 3']);
    await world.expectBounds(3, 4);
    await world.expectNothingLeftBehind();
  });
});

test('while it rolls, OpenShift is told to keep its hands off', async ({ world }) => {
  await world.workload(KIND, { replicas: 1 });
  await world.start({ target, image: NEVER_READY });
  await world.referee.until('it is under way', (moment) => podsIn(moment, NEVER_READY) > 0);

  expect((await world.get(KIND)).spec.paused).toBe(true);
  const { annotations } = (await world.get('ReplicationController', 'web-2')).metadata;
  expect(annotations).toMatchObject({
    'openshift.io/deployment.phase': 'New',
    'deploy.openshift.io/deployer-pod.ignore': 'true',
  });
  expect(
    JSON.parse(annotations['openshift.io/encoded-deployment-config']).spec.strategy.rollingParams.timeoutSeconds,
  ).toBeGreaterThan(365 * 86_400);
  expect(codes(await world.roll({ target: 'rc/web-2', replicas: 1 }))).toEqual(['Busy']);
});

test("it is Busy while OpenShift's own deployer pod runs, and can wait for that", async ({ world }) => {
  await interrupted(world);
  const metadata = { name: 'web-2-deploy', labels: { 'openshift.io/deployer-pod-for.name': 'web-2' } };
  await world.apply({
    apiVersion: 'v1',
    kind: 'Pod',
    metadata,
    spec: { containers: [{ name: 'deployment', image: 'deployer' }] },
  });

  const refused = await world.expectNoChange(() =>
    world.rollward('start', target, '--image', V3, '--on-conflict=replace'),
  );
  expect(refused).toMatchObject({ code: 6, stderr: expect.stringContaining('web-2-deploy') });
  const waiting = await world.start({ target, image: V3, onConflict: 'wait' });
  await waiting.until('it waits', ({ message }) => message.includes('web-2-deploy'));
  await world.kubectl(['delete', 'pod', 'web-2-deploy']);
  expect((await waiting.result()).outcome).toBe('succeeded');
});

test.for(
  only(
    [2, 3],
    [
      { spec: rolling({ maxSurge: 2 }), leastReady: 4, mostTotal: 6 },
      { spec: rolling({ maxUnavailable: 2 }), leastReady: 2, mostTotal: 4 },
      { spec: {}, leastReady: 3, mostTotal: 5 },
      { spec: { strategy: { type: 'Recreate' } }, leastReady: 0, mostTotal: 4 },
    ],
  ),
)(
  "4 pods roll by OpenShift's defaults, between $leastReady and $mostTotal",
  async ({ spec, ...extremes }, { world }) => {
    await world.workload(KIND, { replicas: 4, spec });
    expect((await world.roll({ target, image: SLOW })).outcome).toBe('succeeded');
    expect(await world.referee.extremes()).toEqual(extremes);
  },
);

test('timeoutSeconds and updatePeriodSeconds are its deadline and its delay', async ({ world }) => {
  await world.workload(KIND, { spec: rolling({ timeoutSeconds: 6, updatePeriodSeconds: 3 }) });
  expect((await world.roll({ target, image: NEVER_READY })).findings[0]?.message).toContain('No progress for 6s');
  const rollout = await world.start({ target, image: V2 });
  await rollout.until('it is in a delay', ({ message }) => message.startsWith('Waiting 3s'));
});

test("it follows an autoscaler, and gives way to someone else's template", async ({ world }) => {
  await world.workload(KIND);
  const first = await world.start({ target, image: SLOW });
  await world.referee.until('it is under way', (moment) => podsIn(moment, SLOW) > 0);
  await world.patch(KIND, 'web', { spec: { replicas: 4 } });
  expect((await first.result()).outcome).toBe('succeeded');
  await world.expectPods({ [SLOW]: 4 });

  const second = await world.start({ target, image: NEVER_READY });
  await world.referee.until('it is under way', (moment) => podsIn(moment, NEVER_READY) > 0);
  await world.patch(KIND, 'web', { spec: { template: config({ image: V3 }).spec.template } });
  expect((await second.result()).outcome).toBe('superseded');
  expect((await world.get(KIND)).spec.template).toEqual(config({ image: V3 }).spec.template);
  await world.expectNothingLeftBehind();
});

test('with no OpenShift, revisionHistoryLimit still limits the old controllers', async ({ world }) => {
  world.leaveOpenShift();
  for (const image of [V1, V2, V3])
    await world.roll({ manifest: config({ image, replicas: 1, spec: { revisionHistoryLimit: 1 } }) });
  expect(await versions(world)).toEqual(['web-2 Complete 0', 'web-3 Complete 1']);
});
