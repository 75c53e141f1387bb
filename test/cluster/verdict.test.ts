import { describe, expect } from 'vitest';
import { forKinds, only, thorough } from '../support/kinds.js';
import { podsIn, readyIn, sizeIn } from '../support/referee.js';
import { codes } from '../support/rollout.js';
import {
  KINDS,
  manifestOf,
  NEVER_READY,
  ONE_BY_ONE,
  ONE_KIND_A_DRIVER,
  ONE_PER_NODE,
  rollingUpdate,
  SHORT_DEADLINE,
  V1,
  V2,
  V3,
} from '../support/workloads.js';
import { test } from '../support/world.js';

const BOUNDS = [
  { bounds: { maxSurge: 1, maxUnavailable: 1 }, floor: 1 },
  { bounds: { maxSurge: '25%', maxUnavailable: '25%' }, floor: 2 },
];

forKinds(KINDS, 'a %s is never left mixed', (kind, test) => {
  test.for(only([0], BOUNDS))('two replicas at $bounds end all new', async ({ bounds, floor }, { world }) => {
    const target = await world.workload(kind, { replicas: 2 });
    expect((await world.roll({ target, image: V2, ...bounds })).outcome).toBe('succeeded');
    await world.expectPods({ [V2]: 2 });
    await world.expectBounds(floor, 3);
    await world.expectNothingLeftBehind();
  });

  test.for(only([1], BOUNDS))(
    'two replicas at $bounds end all old if the new are never ready',
    async ({ bounds, floor }, { world }) => {
      const target = await world.workload(kind, { replicas: 2 });
      const before = await world.get(kind);
      const flags = [
        `--max-surge=${bounds.maxSurge}`,
        `--max-unavailable=${bounds.maxUnavailable}`,
        '--progress-deadline=6s',
      ];
      const { code, json } = await world.rollward('start', target, '--image', NEVER_READY, ...flags, '-o', 'json');

      expect([code, json.outcome, codes(json)]).toEqual([3, 'rolled-back', ['NotReady']]);
      await world.expectPods({ [V1]: 2 });
      expect((await world.get(kind)).spec).toEqual(before.spec);
      expect(await world.list(kind)).toHaveLength(1);
      await world.expectBounds(floor, 3);
      await world.expectNothingLeftBehind();
    },
  );
});

// No driver has code of its own for these.
forKinds(['Deployment', 'ReplicationController'], 'a %s is held or judged in time', (kind, test) => {
  test('onFailure hold stays open, and abort then goes back', async ({ world }) => {
    const target = await world.workload(kind, { replicas: 2 });
    const held = await world.rollward(
      'start',
      target,
      '--image',
      NEVER_READY,
      '--on-failure=hold',
      '--progress-deadline=6s',
      '-o',
      'json',
    );
    expect(held.code).toBe(4);
    expect(held.json).toMatchObject({ outcome: null, waitingFor: 'resume', findings: [{ code: 'NotReady' }] });
    await world.expectPods({ [V1]: 2, [`${NEVER_READY} (not ready)`]: 1 });

    const aborted = await world.rollward('abort', target, '-o', 'json');
    expect([aborted.code, aborted.json.outcome]).toEqual([3, 'aborted']);
    await world.expectPods({ [V1]: 2 });
    await world.expectNothingLeftBehind();
  });

  test('a held rollout can be resumed to its end', async ({ world }) => {
    const target = await world.workload(kind, { replicas: 1 });
    const image = 'web:v2-ready-in-10s';
    const rollout = await world.start({ target, image, onFailure: 'hold', progressDeadline: '4s' });
    await rollout.until('it is held', ({ held }) => held);
    await world.referee.until('the pod is ready after all', (moment) => readyIn(moment, image) === 1);
    await rollout.handle.signal('resume');

    expect(await rollout.result()).toMatchObject({
      outcome: 'succeeded',
      findings: [{ code: 'NotReady', severity: 'warning' }],
    });
    await world.expectPods({ [image]: 1 });
  });

  test('an app with no probe that exits after 3 s is rolled back, with default settings', async ({ world }) => {
    const target = await world.workload(kind, { probe: false, replicas: 2 });
    const result = await world.roll({ target, image: 'web:v2-crash-after-3s' });

    expect([result.outcome, codes(result)]).toEqual(['rolled-back', ['CrashLoop']]);
    expect(await world.referee.sizes(V1)).toEqual([2]);
    await world.expectPods({ [V1]: 2 });
  });

  test('settle and minReadySeconds delay the first step, and do not use up the deadline', async ({ world }) => {
    const target = await world.workload(kind, { probe: false, replicas: 1, spec: { minReadySeconds: 1 } });
    expect((await world.roll({ target, image: V2, settle: '7s', progressDeadline: '5s' })).outcome).toBe('succeeded');

    const moments = await world.referee.moments();
    const born = moments.find((moment) => podsIn(moment, V2) > 0)!.at;
    expect(moments.find((moment) => sizeIn(moment, V1) === 0)!.at - born).toBeGreaterThan(6000);
  });
});

forKinds(ONE_KIND_A_DRIVER, 'the verdict on a %s', (kind, test) => {
  test('is unchanged only if the template matches and every pod is ready', async ({ world }) => {
    const target = await world.workload(kind);
    expect((await world.expectNoChange(() => world.roll({ target, image: V1 }))).outcome).toBe('unchanged');

    await world.setReady(world.referee.latest().pods[0]!.name, false);
    await world.referee.until('a pod is unready', (moment) => readyIn(moment) === 2);
    const result = await world.roll({ target, image: V1, progressDeadline: '1s' });
    expect([result.outcome, codes(result)]).toEqual(['failed', ['MutableTag', 'NotReady']]);
    await world.expectNothingLeftBehind();
  });

  test('on a change of nothing but replicas comes when the pods are there', async ({ world }) => {
    const target = await world.workload(kind);
    for (const replicas of [5, 2, 0, 1]) {
      expect((await world.roll({ target, replicas })).outcome).toBe('succeeded');
      await world.expectPods(replicas > 0 ? { [V1]: replicas } : {});
    }
    expect((await world.referee.everSeen(V1)).controllers).toBe(1);
    await world.expectNothingLeftBehind();
  });

  test('on a growth that does not fit is a rollback to the earlier size', async ({ world }) => {
    const target = await world.workload(kind, { podSpec: { affinity: ONE_PER_NODE } });
    const result = await world.roll({ target, replicas: 4, force: true, ...SHORT_DEADLINE });
    expect([result.outcome, codes(result)]).toEqual([
      'rolled-back',
      ['Unschedulable', expect.stringMatching(/Unschedulable|AntiAffinity/)],
    ]);
    await world.expectPods({ [V1]: 3 });
  });

  test.for(only([0], [2, 6]))(
    'on a failed change of image and of size, from 4 to %i, restores both',
    async (replicas, { world }) => {
      const target = await world.workload(kind, { replicas: 4 });
      const result = await world.roll({ target, image: NEVER_READY, replicas, ...ONE_BY_ONE, ...SHORT_DEADLINE });
      expect(result.outcome).toBe('rolled-back');
      expect((await world.get(kind)).spec.replicas).toBe(4);
      await world.expectPods({ [V1]: 4 });
      await world.expectBounds(Math.min(4, replicas), Math.max(4, replicas) + 1);
    },
  );

  test('is rollback-failed if the earlier version cannot return', async ({ world }) => {
    const target = await world.workload(kind, { replicas: 2 });
    const rollout = await world.start({ target, image: NEVER_READY, ...ONE_BY_ONE, progressDeadline: '3s' });
    await world.setReady(world.referee.latest().pods.find(({ image }) => image === V1)!.name, false);

    expect((await rollout.result()).outcome).toBe('rollback-failed');
    expect(readyIn(await world.referee.now())).toBe(1);
    await world.expectNothingLeftBehind();
  });

  test('on a new workload needs ready pods too', async ({ world }) => {
    expect((await world.roll({ manifest: manifestOf(kind, { replicas: 2 }) })).outcome).toBe('succeeded');
    await world.expectPods({ [V1]: 2 });

    const manifest = manifestOf(kind, { name: 'broken', replicas: 1, image: NEVER_READY, labels: { app: 'broken' } });
    expect((await world.roll({ manifest, progressDeadline: '1s' })).outcome).toBe('failed');
    await world.expectNothingLeftBehind();
  });

  test('after restart is on new pods of the same image', async ({ world }) => {
    const target = await world.workload(kind, { replicas: 1 });
    expect((await world.roll({ target, restart: true })).outcome).toBe('succeeded');
    expect(await world.referee.everSeen(V1)).toEqual({ pods: 2, controllers: 2 });
    await world.expectPods({ [V1]: 1 });
  });
});

describe('a Deployment that is already stuck half way', () => {
  test.for(
    only(
      [0, 3],
      [
        { image: V3, outcome: 'succeeded', end: V3 },
        { image: V1, outcome: 'succeeded', end: V1 },
        { image: NEVER_READY, outcome: 'rolled-back', end: V1 },
        { image: 'web:worse-never-ready', outcome: 'rolled-back', end: V1 },
      ],
    ),
  )('rolled to $image has $outcome, with $end', async ({ image, outcome, end }, { world }) => {
    const target = await world.workload('Deployment', { replicas: 4, spec: rollingUpdate(1, 1) });
    await world.kubectl(['set', 'image', target, `app=${NEVER_READY}`]);
    await world.referee.until('it is stuck', (moment) => podsIn(moment, NEVER_READY) === 2 && podsIn(moment, V1) === 3);

    expect((await world.roll({ target, image, ...SHORT_DEADLINE })).outcome).toBe(outcome);
    await world.expectPods({ [end]: 4 });
    await world.expectBounds(3, 5);
    await world.expectNothingLeftBehind();
  });
});

test.for(
  only(
    [0],
    [
      { replicas: 5, minimumReplicas: 5, maxSurge: 1, floor: 5 },
      { replicas: 5, strategy: 'recreate', floor: 0 },
      { replicas: 12, strategy: 'recreate', floor: 0 },
    ],
  ),
)('a stuck Deployment of 10 can be rolled and resized at once: %o', async ({ floor, ...settings }, { world }) => {
  const target = await world.workload('Deployment', { replicas: 10 });
  await world.kubectl(['set', 'image', target, `app=${NEVER_READY}`]);
  await world.referee.until('it is stuck', (moment) => podsIn(moment, NEVER_READY) === 5 && podsIn(moment, V1) === 8);

  expect((await world.roll({ target, image: V2, ...settings, ...SHORT_DEADLINE })).outcome).toBe('succeeded');
  await world.referee.until('only the new pods are left', ({ pods }) => pods.length === settings.replicas);
  await world.expectPods({ [V2]: settings.replicas });
  await world.expectBounds(floor, 13);
});

forKinds(ONE_KIND_A_DRIVER, 'a %s', (kind, test) => {
  thorough(test)('whose earlier version crashes too still gets rid of the failed one', async ({ world }) => {
    const crashing = 'web:v1-ready-in-0s-crash-after-1s';
    await world.deploy(manifestOf(kind, { image: crashing, replicas: 2 }));
    const result = await world.roll({ target: `${kind}/web`, image: 'web:v2-crash' });

    expect(result.outcome).toBe('rollback-failed');
    expect(sizeIn(await world.referee.now(), 'web:v2-crash')).toBe(0);
    await world.expectNothingLeftBehind();
  });
});
