import { expect } from 'vitest';
import { forKinds, thorough } from '../support/kinds.js';
import { podsIn, readyIn, sizeIn } from '../support/referee.js';
import { codes } from '../support/rollout.js';
import { ONE_KIND_A_DRIVER, V1, V2 } from '../support/workloads.js';

const SLOW_TO_STOP = 'web:v1-ready-in-100ms-stops-in-1s';

forKinds(ONE_KIND_A_DRIVER, 'the order of steps, for a %s', (kind, test) => {
  test.for([{ updatePercent: -100 }, { strategy: 'recreate' }])(
    '%o: every old pod is gone before a new one exists',
    async (pace, { world }) => {
      const target = await world.workload(kind, { image: SLOW_TO_STOP });
      const rollout = await world.start({ target, image: V2, ...pace });
      const result = await rollout.result();

      expect(result.outcome).toBe('succeeded');
      expect(codes(result)).toContain('Downtime');
      const moments = await world.referee.moments();
      expect(moments.filter((moment) => podsIn(moment, SLOW_TO_STOP) > 0 && podsIn(moment, V2) > 0)).toEqual([]);
      const scalings = (await rollout.summaries()).filter((summary) => summary?.startsWith('scale'));
      expect(scalings).toEqual([
        expect.stringMatching(/^scale web\S* from 3 to 0$/),
        expect.stringMatching(/ from 0 to 3$/),
      ]);
      await world.expectPods({ [V2]: 3 });
      await world.expectNothingLeftBehind();
    },
  );

  test('updatePercent 100: three new pods are ready before an old one goes', async ({ world }) => {
    const target = await world.workload(kind);
    expect((await world.roll({ target, image: V2, updatePercent: 100 })).outcome).toBe('succeeded');

    const firstShrink = (await world.referee.moments()).find((moment) => sizeIn(moment, V1) < 3)!;
    expect(readyIn(firstShrink, V2)).toBe(3);
    await world.expectBounds(3, 6);
    await world.expectPods({ [V2]: 3 });
  });

  test('updatePercent -25 of 10 moves in batches of 3', async ({ world }) => {
    const target = await world.workload(kind, { replicas: 10 });
    expect((await world.roll({ target, image: V2, updatePercent: -25 })).outcome).toBe('succeeded');

    // The Deployment controller takes the first pod of the first batch itself.
    const sizes = (await world.referee.sizes(V1)).filter((size) => kind !== 'Deployment' || size !== 9);
    expect(sizes).toEqual([10, 7, 4, 1, 0]);
    const moments = await world.referee.moments();
    const readyAt = (size: number) => readyIn(moments.find((moment) => sizeIn(moment, V1) === size)!, V2);
    expect([4, 1, 0].map(readyAt)).toEqual([3, 6, 9]);
    await world.expectBounds(7, 10);
    await world.expectPods({ [V2]: 10 });
  });

  thorough(test)('25% and 25% of 10 uses all of its room and no more', async ({ world }) => {
    const target = await world.workload(kind, { replicas: 10 });
    const result = await world.roll({ target, image: 'web:v2-ready-in-2s', maxSurge: '25%', maxUnavailable: '25%' });

    expect(result.outcome).toBe('succeeded');
    expect(await world.referee.extremes()).toEqual({ leastReady: 8, mostTotal: 13 });
  });

  test('one slow pod does not hold up the others', async ({ world }) => {
    const target = await world.workload(kind, { replicas: 6 });
    const image = 'web:v2-ready-in-2s';
    const rollout = await world.start({ target, image, maxSurge: 2, maxUnavailable: 0 });
    await world.referee.until('a new pod exists', (moment) => podsIn(moment, image) > 0);
    const slow = world.referee.latest().pods.find((pod) => pod.image === image)!.name;
    await world.setReady(slow, false);

    await world.referee.until('all the others have rolled', (moment) => readyIn(moment, image) === 5);
    await world.setReady(slow, true);
    expect((await rollout.result()).outcome).toBe('succeeded');
  });
});
