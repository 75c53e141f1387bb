import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect } from 'vitest';
import { eventually } from '../support/eventually.js';
import { podsIn, readyIn, sizeIn } from '../support/referee.js';
import { codes } from '../support/rollout.js';
import {
  NEVER_READY,
  ONE_BY_ONE,
  ONE_PER_NODE,
  rollingUpdate,
  SHORT_DEADLINE,
  SLOW,
  V1,
  V2,
} from '../support/workloads.js';
import { test, type World } from '../support/world.js';
import { only, thorough } from '../support/kinds.js';

const OWN = { minReadySeconds: 1, progressDeadlineSeconds: 300, ...rollingUpdate(2, '10%') };

/** A held rollout of 6 pods with no worker left: what happens next is the controller's doing alone. */
async function abandoned(world: World) {
  const target = await world.workload('Deployment', { replicas: 6, spec: OWN });
  const worker = await world.ownWorker();
  const rollout = await world.start({ target, image: SLOW, ...ONE_BY_ONE });
  await world.referee.until('it is under way', (moment) => sizeIn(moment, V1) <= 5);
  await worker.kill();
  await world.referee.until('the controller has filled the surge', (moment) => readyIn(moment) === 7);
  return { target, rollout };
}

async function expectToStay(world: World) {
  const { controllers } = await world.referee.now();
  await sleep(2500);
  expect((await world.referee.now()).controllers).toEqual(controllers);
}

async function expectOwnSettings(world: World, own: object = OWN) {
  expect((await world.get('Deployment')).spec).toMatchObject(own);
  await world.expectNothingLeftBehind();
}

const availability = async (world: World) =>
  (await world.get('Deployment')).status.conditions.find(({ type }) => type === 'Available').status;

describe('a held Deployment', () => {
  test('stays where Rollward left it, and the command in its Event releases it', async ({ world }) => {
    await abandoned(world);
    await expectToStay(world);
    expect(await availability(world)).toBe('False');

    const { message } = (await world.list('Event')).find(({ reason }) => reason === 'RolloutHeld');
    const [, command, patch] = /kubectl (patch .*) -p '(.*)'$/.exec(message)!;
    await world.kubectl([...command!.split(' '), '-p', patch!]);
    await world.kubectl(['rollout', 'status', 'deployment/web']);
    expect((await world.get('Deployment')).spec).toMatchObject(OWN);
    await world.expectBounds(6, 8);
  });

  test.for(
    only(
      [1],
      [
        { replicas: 13, leastOld: 13 },
        { replicas: 11, leastOld: 11 },
        { replicas: 24, leastOld: 21 },
      ],
    ),
  )(
    'with 12 ready and 3 unready pods keeps $leastOld old when it is scaled to $replicas',
    async ({ replicas, leastOld }, { world }) => {
      const target = await world.workload('Deployment', { replicas: 12, spec: rollingUpdate(1, 0) });
      const rollout = await world.start({ target, image: NEVER_READY, maxSurge: 3, maxUnavailable: 0 });
      await rollout.until('the surge is filled', ({ journal }) =>
        journal.some(({ message }) => message.includes('from 0 to 3')),
      );

      await world.patch('Deployment', 'web', { spec: { replicas } });
      await rollout.until('it follows', (status) => codes(status).includes('OtherWriter'));
      await world.referee.until('the controller has scaled', (moment) => sizeIn(moment) === replicas + 3);
      expect(sizeIn(await world.referee.now(), V1)).toBeGreaterThanOrEqual(leastOld);

      await rollout.handle.signal('abort');
      expect((await rollout.result()).outcome).toBe('aborted');
      await world.expectPods({ [V1]: replicas });
      await world.expectBounds(Math.min(12, replicas), Math.max(12, replicas) + 3);
    },
  );

  test('follows an autoscaler to the end', async ({ world }) => {
    const target = await world.workload('Deployment', { replicas: 4 });
    const rollout = await world.start({ target, image: SLOW, ...ONE_BY_ONE });
    await world.referee.until('it is under way', (moment) => sizeIn(moment, V1) < 4);
    await world.patch('Deployment', 'web', { spec: { replicas: 6 } });

    expect((await rollout.result()).outcome).toBe('succeeded');
    await world.expectPods({ [SLOW]: 6 });
    await world.expectBounds(4, 7);
  });

  thorough(test)(
    'finishes within the borrowed strategy if someone drops the hold, and keeps their value',
    async ({ world }) => {
      const { rollout } = await abandoned(world);
      await world.patch('Deployment', 'web', { spec: { minReadySeconds: 2 } });
      await world.ownWorker();

      expect((await rollout.result()).outcome).toBe('succeeded');
      await world.expectBounds(6, 7);
      await expectOwnSettings(world, { ...OWN, minReadySeconds: 2 });
    },
  );

  thorough(test)('keeps its pods and is handed back if someone sets another, broken template', async ({ world }) => {
    const { target, rollout } = await abandoned(world);
    await world.kubectl(['set', 'image', target, `app=${NEVER_READY}`]);
    await world.ownWorker();

    const result = await rollout.result();
    expect([result.outcome, codes(result)]).toEqual(['superseded', expect.arrayContaining(['OtherWriter'])]);
    expect((await world.get('Deployment')).spec.template.spec.containers[0].image).toBe(NEVER_READY);
    await expectOwnSettings(world);
    await world.expectBounds(6, 8);
  });

  test('goes back within the bounds after kubectl rollout undo', async ({ world }) => {
    const { target, rollout } = await abandoned(world);
    await world.kubectl(['rollout', 'undo', target]);
    await world.ownWorker();

    expect((await rollout.result()).outcome).toBe('superseded');
    await world.expectPods({ [V1]: 6 });
    await world.expectBounds(6, 7);
    await expectOwnSettings(world);
  });

  test('ends the rollout as superseded if it is deleted', async ({ world }) => {
    const target = await world.workload('Deployment', { replicas: 1 });
    const rollout = await world.start({ target, image: NEVER_READY });
    await world.referee.until('it is under way', (moment) => podsIn(moment, NEVER_READY) > 0);
    await world.kubectl(['delete', target]);

    expect((await rollout.result()).outcome).toBe('superseded');
    expect(await world.list('Lease')).toEqual([]);
  });

  test('whose lock was deleted is refused, with a way out', async ({ world }) => {
    const { target, rollout } = await abandoned(world);
    await world.kubectl(['delete', 'leases', '--all']);
    await world.ownWorker();

    expect((await rollout.result()).outcome).toBe('superseded');
    expect((await world.roll({ target, image: V2 })).findings).toMatchObject([
      { code: 'OtherWriter', remedy: expect.stringContaining('kubectl patch') },
    ]);
  });
});

describe('the rollback of a Deployment', () => {
  test('keeps 10 pods ready although its own strategy is Recreate', async ({ world }) => {
    const own = { strategy: { type: 'Recreate' } };
    const target = await world.workload('Deployment', { replicas: 10, spec: own });
    const rollout = await world.start({ target, image: SLOW, strategy: 'rolling', maxSurge: 3, maxUnavailable: 0 });
    await world.referee.until('it is half way', (moment) => sizeIn(moment, V1) <= 7);
    await rollout.handle.cancel();

    expect((await rollout.result()).outcome).toBe('aborted');
    await world.expectPods({ [V1]: 10 });
    await world.expectBounds(10, 13);
    await expectOwnSettings(world, own);
  });

  test("of 3 anti-affine pods on 3 nodes finishes under the request's bounds", async ({ world }) => {
    const target = await world.workload('Deployment', { podSpec: { affinity: ONE_PER_NODE } });
    const rollout = await world.start({ target, image: SLOW, maxSurge: 0, maxUnavailable: 1, rollDelay: '10s' });
    await rollout.until('a new pod has taken a node', ({ waitingFor }) => waitingFor === 'delay');
    await rollout.handle.signal('abort');

    expect((await rollout.result()).outcome).toBe('aborted');
    await world.expectPods({ [V1]: 3 });
    await world.expectBounds(2, 3);
  });

  test('that fails does not let its own Recreate stop the pods that serve', async ({ world }) => {
    const target = await world.workload('Deployment', { replicas: 4, spec: { strategy: { type: 'Recreate' } } });
    const rollout = await world.start({
      target,
      image: V2,
      minimumReplicas: 3,
      rollDelay: '1h',
      progressDeadline: '5s',
    });
    await rollout.until('it is in the delay', ({ waitingFor }) => waitingFor === 'delay');
    await world.setReady(world.referee.latest().pods.find(({ image }) => image === V1)!.name, false);
    await world.referee.until('an old pod is unready', (moment) => readyIn(moment, V1) === 2);
    await world.kubectl(['create', 'quota', 'none', '--hard=pods=0']);
    await rollout.handle.signal('abort');

    const result = await rollout.result();
    expect(result.outcome).toBe('rollback-failed');
    expect(result.findings.at(-1)?.remedy).toContain('"type":"Recreate"');
    await expectToStay(world);
    expect(readyIn(await world.referee.now(), V2)).toBe(1);
  });

  thorough(test)('after a recreate never runs both versions, even with no revision history', async ({ world }) => {
    const target = await world.workload('Deployment', {
      spec: { strategy: { type: 'Recreate' }, revisionHistoryLimit: 0 },
      probe: false,
    });
    const image = 'web:v2-crash-after-3s';
    expect((await world.roll({ target, image })).outcome).toBe('rolled-back');
    expect(
      (await world.referee.moments()).filter((moment) => podsIn(moment, V1) > 0 && podsIn(moment, image) > 0),
    ).toEqual([]);
    await world.expectPods({ [V1]: 3 });
  });
});

describe('a Deployment in a long wait', () => {
  test.for([
    { maxSurge: 1, maxUnavailable: 0, floor: 6, ceiling: 7 },
    { maxSurge: 0, maxUnavailable: 1, floor: 5, ceiling: 6 },
  ])(
    'between $floor and $ceiling pods keeps its counts, is truthful, and slips no step on leaving',
    async ({ floor, ceiling, ...bounds }, { world }) => {
      const target = await world.workload('Deployment', { replicas: 6, spec: OWN });
      const rollout = await world.start({ target, image: V2, ...bounds, rollDelay: '4s' });
      await rollout.until('it is in a delay', ({ waitingFor }) => waitingFor === 'delay');
      await rollout.pause();

      expect((await world.get('Deployment')).spec).toMatchObject({
        paused: true,
        minReadySeconds: 1,
        progressDeadlineSeconds: 300,
      });
      await eventually(
        'every ready pod is available',
        async () => (await world.get('Deployment')).status.availableReplicas === ceiling,
      );
      expect(await availability(world)).toBe('True');
      await expectToStay(world);

      // A step of the controller's own would come on top of Rollward's one.
      const before = sizeIn(await world.referee.now(), V1);
      await rollout.handle.signal('resume');
      await world.referee.until('it takes a step', (moment) => sizeIn(moment, V1) < before);
      await rollout.until('it is in the next delay', ({ waitingFor }) => waitingFor === 'delay');
      expect(sizeIn(await world.referee.now(), V1)).toBe(before - 1);
      const writers = (await world.list('Event')).filter(({ message }) =>
        message.includes(`from ${before} to ${before - 1}`),
      );
      expect(writers, "the controller's own scale-downs").toEqual([]);

      await rollout.pause();
      await rollout.handle.signal('abort');
      expect((await rollout.result()).outcome).toBe('aborted');
      await world.expectBounds(floor, ceiling);
      await expectOwnSettings(world);
    },
  );

  test('keeps the hold when the new side is full, since a pause would empty the old', async ({ world }) => {
    const target = await world.workload('Deployment');
    const rollout = await world.start({ target, image: V2, updatePercent: 100, rollDelay: '1h' });
    await rollout.until('it is in the delay', ({ waitingFor }) => waitingFor === 'delay');
    await expectToStay(world);
    await world.expectPods({ [V1]: 3, [V2]: 3 });
    await rollout.handle.cancel();
    expect((await rollout.result()).outcome).toBe('aborted');
  });

  thorough(test)('is rolled back if its new pods start to crash', async ({ world }) => {
    const target = await world.workload('Deployment');
    const result = await world.roll({
      target,
      image: 'web:v2-ready-in-100ms-crash-after-2s',
      ...ONE_BY_ONE,
      rollDelay: '1h',
    });
    expect([result.outcome, codes(result)]).toEqual(['rolled-back', ['CrashLoop']]);
    await world.expectPods({ [V1]: 3 });
    await world.expectNothingLeftBehind();
  });
});

test.for([
  { image: V2, revisions: ['1', '2'], undone: V1 },
  { image: NEVER_READY, revisions: ['2', '3'], undone: NEVER_READY },
])(
  'kubectl rollout history, status and undo work after a rollout to $image',
  async ({ image, revisions, undone }, { world }) => {
    const target = await world.workload('Deployment', { replicas: 1, spec: OWN });
    await world.roll({ target, image, maxSurge: 3, ...SHORT_DEADLINE });
    await expectOwnSettings(world);

    expect(await world.kubectl(['rollout', 'status', target])).toContain('successfully rolled out');
    expect((await world.kubectl(['rollout', 'history', target])).match(/^\d+/gm)).toEqual(revisions);
    await world.kubectl(['rollout', 'undo', target]);
    await world.referee.until('the undo takes effect', (moment) => podsIn(moment, undone) > 0);
    await expectOwnSettings(world);
  },
);

describe('a Deployment whose controller is stuck on a size that it has reached', () => {
  /** As when the controller's last write of a resize meets a conflict. */
  function noteOtherSize(world: World, image: string) {
    const { name } = world.referee.latest().controllers.find((controller) => controller.image === image)!;
    const annotations = { 'deployment.kubernetes.io/desired-replicas': '9' };
    return world.patch('ReplicaSet', name, { metadata: { annotations } });
  }

  test('is rolled', async ({ world }) => {
    const target = await world.workload('Deployment', { replicas: 2 });
    await noteOtherSize(world, V1);

    expect((await world.roll({ target, image: V2, ...ONE_BY_ONE, ...SHORT_DEADLINE })).outcome).toBe('succeeded');
    await world.expectPods({ [V2]: 2 });
    await world.expectBounds(2, 3);
    await world.expectNothingLeftBehind();
  });

  test('is rolled back', async ({ world }) => {
    const target = await world.workload('Deployment', { replicas: 1 });
    const rollout = await world.start({ target, image: NEVER_READY, maxSurge: 0, maxUnavailable: 1 });
    await world.referee.until('only a new pod is left', (at) => podsIn(at, NEVER_READY) === 1 && podsIn(at, V1) === 0);
    await rollout.pause();
    await noteOtherSize(world, NEVER_READY);
    await rollout.handle.signal('abort');

    expect((await rollout.result()).outcome).toBe('aborted');
    await world.expectPods({ [V1]: 1 });
    await world.expectNothingLeftBehind();
  });
});
