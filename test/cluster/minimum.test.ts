import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { forKinds, only, thorough } from '../support/kinds.js';
import { readyIn, sizeIn } from '../support/referee.js';
import {
  BARE_KINDS,
  manifestOf,
  NEVER_READY,
  ONE_KIND_A_DRIVER,
  SHORT_DEADLINE,
  V1,
  V2,
} from '../support/workloads.js';

forKinds(ONE_KIND_A_DRIVER, 'minimumReplicas, for a %s', (kind, test) => {
  test('alone means no surge, and is never gone below', async ({ world }) => {
    const target = await world.workload(kind, { replicas: 5 });
    expect((await world.roll({ target, image: V2, minimumReplicas: 3 })).outcome).toBe('succeeded');
    await world.expectBounds(3, 5);
    await world.expectPods({ [V2]: 5 });
  });

  test('holds against lower bounds, also in a rollback', async ({ world }) => {
    const target = await world.workload(kind, { replicas: 5 });
    const result = await world.roll({
      target,
      image: NEVER_READY,
      minimumReplicas: 4,
      updatePercent: -100,
      ...SHORT_DEADLINE,
    });

    expect(result.outcome).toBe('rolled-back');
    expect(result.findings[0]?.message).toBe(
      'minimumReplicas 4 cuts the batches of updatePercent -100 from 5 to 1 pod.',
    );
    expect(await world.referee.extremes()).toEqual({ leastReady: 4, mostTotal: 5 });
  });

  test('may equal the ready pods where the workload grows', async ({ world }) => {
    const target = await world.workload(kind);
    expect((await world.roll({ target, image: V2, minimumReplicas: 3, replicas: 4 })).outcome).toBe('succeeded');
    await world.expectBounds(3, 4);
    await world.expectPods({ [V2]: 4 });
  });

  test('holds when such a growth is aborted', async ({ world }) => {
    const target = await world.workload(kind, { image: 'web:v1-ready-in-1s' });
    const rollout = await world.start({ target, image: V2, minimumReplicas: 3, replicas: 4, rollDelay: '2s' });
    await rollout.until('it is half way', ({ journal, waitingFor }) => waitingFor === 'delay' && journal.length > 2);
    await rollout.handle.signal('abort');

    expect((await rollout.result()).outcome).toBe('aborted');
    await world.expectBounds(3, 4);
    await world.expectPods({ 'web:v1-ready-in-1s': 3 });
  });

  test('is refused at once, with the numbers, where it cannot be kept', async ({ world }) => {
    const target = await world.workload(kind, { replicas: 4 });
    await world.setReady(world.referee.latest().pods[0]!.name, false);
    await world.referee.until('a pod is unready', (moment) => readyIn(moment) === 3);

    for (const [settings, numbers] of [
      [{ minimumReplicas: 4 }, 'minimumReplicas is 4, but only 3 pods are ready now'],
      [{ minimumReplicas: 3 }, 'minimumReplicas is 3 and 3 pods are ready, with no surge'],
      [{ minimumReplicas: 3, replicas: 2 }, 'minimumReplicas is 3, but the rollout ends with 2 pods'],
    ] as const) {
      const result = await world.expectNoChange(() => world.roll({ target, image: V2, ...settings }));
      expect(result).toMatchObject({
        outcome: 'refused',
        findings: [{ code: 'MinimumUnreachable', message: expect.stringContaining(numbers) }],
      });
    }
  });

  test('a pod that turns unhealthy during rollDelay stops the next step', async ({ world }) => {
    const target = await world.workload(kind, { replicas: 4 });
    const rollout = await world.start({ target, image: V2, minimumReplicas: 2, rollDelay: '4s' });
    await rollout.until('it is in the delay', ({ waitingFor }) => waitingFor === 'delay');
    const { name } = world.referee.latest().pods.find(({ image }) => image === V2)!;
    await world.setReady(name, false);

    await rollout.until('the delay is over', ({ waitingFor }) => waitingFor === 'pods');
    await sleep(1500);
    expect(sizeIn(await world.referee.now(), V1)).toBe(2);

    await world.setReady(name, true);
    expect((await rollout.result()).outcome).toBe('succeeded');
    await world.expectBounds(2, 4);
  });
});

forKinds(BARE_KINDS, 'leaveOld, for a %s', (kind, test) => {
  const second = { name: 'web-2', image: V2, labels: { version: '2' } };

  test.for(only([1], ['image', 'manifest', 'newController']))(
    'by %s moves a part, and a second rollout finishes',
    async (how, { world }) => {
      const target = await world.workload(kind, { replicas: 5, labels: { version: '1' } });
      if (how === 'newController') await world.apply(manifestOf(kind, { ...second, replicas: 0 }));
      const change = {
        [how]: { image: V2, manifest: manifestOf(kind, { ...second, replicas: 5 }), newController: 'web-2' }[how],
      };

      const canary = { target, ...change, leaveOld: true, replicas: 2, minimumReplicas: 4 };
      expect((await world.roll(canary)).outcome).toBe('succeeded');
      await world.expectPods({ [V1]: 3, [V2]: 2 });
      await world.expectNothingLeftBehind();
      expect((await world.roll(canary)).outcome).toBe('unchanged');

      expect((await world.roll({ target, ...change, minimumReplicas: 4 })).outcome).toBe('succeeded');
      await world.expectPods({ [V2]: 5 });
      expect(await world.get(kind, 'web')).toBeUndefined();
      expect(await world.referee.everSeen(V2)).toEqual({ pods: 5, controllers: 1 });
      await world.expectBounds(4, 5);
    },
  );

  thorough(test)('works by manifest after the controller has become NAME-HASH', async ({ world }) => {
    await world.workload(kind, { replicas: 4 });
    const manifest = (image: string) => manifestOf(kind, { image, replicas: 4 });
    await world.roll({ manifest: manifest(V2) });
    const split = await world.start({ manifest: manifest(V1), leaveOld: true, replicas: 2, rollDelay: '2s' });
    await split.until('it is in a delay', ({ waitingFor }) => waitingFor === 'delay');
    await split.pause();
    expect((await world.roll({ manifest: manifest(NEVER_READY) })).findings).toMatchObject([{ code: 'Busy' }]);
    await split.handle.signal('resume');
    await split.result();
    await world.expectPods({ [V1]: 2, [V2]: 2 });

    expect((await world.roll({ manifest: manifest(V1) })).outcome).toBe('succeeded');
    await world.expectPods({ [V1]: 4 });
    await world.expectNothingLeftBehind();
  });

  test('an abort of the second rollout returns to the split', async ({ world }) => {
    const target = await world.workload(kind, { replicas: 5 });
    await world.roll({ target, image: V2, leaveOld: true, replicas: 2 });
    const rollout = await world.start({ target, image: V2, rollDelay: '1h' });
    await rollout.until('it is in the delay', ({ waitingFor }) => waitingFor === 'delay');
    await rollout.handle.signal('abort');

    expect((await rollout.result()).outcome).toBe('aborted');
    await world.expectPods({ [V1]: 3, [V2]: 2 });
    await world.expectBounds(5, 6);
  });
});
