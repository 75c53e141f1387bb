import { expect } from 'vitest';
import { eventually } from '../support/eventually.js';
import { forKinds, only, thorough } from '../support/kinds.js';
import { codes, type Rollout } from '../support/rollout.js';
import { behindGateway, NEW, OLD, traffic } from '../support/routed.js';
import { routeOf, shareOf } from '../support/traffic.js';
import { test, type World } from '../support/world.js';

const gated = (...weights: number[]) => weights.flatMap((weight) => [{ weight }, { approval: `at-${weight}` }]);
const atGate = (rollout: Rollout, name: string) =>
  rollout.until(`gate ${name} waits`, ({ gate, waitingFor }) => gate?.name === name && waitingFor === 'approval');
const weightsIn = ({ trafficWeights = [] }: { trafficWeights?: { weight: number | null }[] }) =>
  trafficWeights.map(({ weight }) => weight);
const backends = async (world: World) =>
  Object.fromEntries(
    (await world.get('HTTPRoute')).spec.rules[0].backendRefs.map(({ name, weight }) => [
      name.replace('web-rollward-', ''),
      weight,
    ]),
  );

test('a promotion gives each weight its share, follows a header, and loses nothing', async ({ world }) => {
  const rules = [
    { backendRefs: [{ name: 'web', port: 80 }] },
    {
      matches: [{ path: { value: '/api' } }],
      filters: [{ type: 'RequestHeaderModifier', requestHeaderModifier: { add: [{ name: 'x-api', value: 'yes' }] } }],
      backendRefs: [{ name: 'web', port: 80 }],
    },
  ];
  const { target, url, losingNothing, expectRestored } = await behindGateway(world, { route: routeOf(rules) });
  const header = { name: 'x-canary', value: 'yes' };
  const steps = [{ header }, { approval: 'testers' }, ...gated(5, 25, 50)];
  const result = await losingNothing(async () => {
    const rollout = await world.start({ target, image: NEW, traffic, steps });
    await atGate(rollout, 'testers');
    for (const path of ['/', '/api'])
      expect([await shareOf(url + path, NEW, 20), await shareOf(url + path, NEW, 20, { 'x-canary': 'yes' })]).toEqual([
        0, 100,
      ]);
    await rollout.handle.signal('approve', { step: 'testers' });

    for (const [weight, pods] of [
      [5, [3, 1]],
      [25, [3, 1]],
      [50, [2, 2]],
    ] as const) {
      await atGate(rollout, `at-${weight}`);
      // The load goes to the other rule, so this one's turns are all ours.
      expect(Math.abs((await shareOf(`${url}/api`, NEW)) - weight)).toBeLessThanOrEqual(1);
      await world.expectPods({ [OLD]: pods[0], [NEW]: pods[1] });
      if (weight === 25)
        expect((await world.rollward('status', target)).stdout).toMatch(/Weight 25% since .* after 0% .* 5% /);
      await rollout.handle.signal('approve', { step: `at-${weight}` });
    }
    return rollout.result();
  });

  expect([result.outcome, codes(result)]).toEqual(['succeeded', []]);
  expect(weightsIn(result)).toEqual([0, 5, 25, 33, 50, 66, 100, null]);
  await world.expectBounds(3, 4);
  await world.expectPods({ [NEW]: 3 });
  await expectRestored();
  expect((await world.rollward('report', target, '--to', '-')).stdout).toContain('0%, 5%, 25%, 33%, 50%, 66%, 100%');
});

forKinds(['Deployment', 'DeploymentConfig'], 'an abort of a weighted %s', (kind, test) => {
  test.for(only([1], [5, 75, 100]))(
    'at weight %i moves the traffic first, and loses nothing',
    async (weight, { world }) => {
      const { target, losingNothing, expectRestored } = await behindGateway(world, { kind, replicas: 4 });
      const result = await losingNothing(async () => {
        const rollout = await world.start({ target, image: NEW, traffic, maxSurge: 2, steps: gated(weight) });
        await atGate(rollout, `at-${weight}`);
        await world.expectPods({ 5: { [OLD]: 4, [NEW]: 1 }, 75: { [OLD]: 1, [NEW]: 3 }, 100: { [NEW]: 4 } }[weight]!);
        await rollout.handle.signal('abort');
        return rollout.result();
      });
      expect(result.outcome).toBe('aborted');
      expect(weightsIn(result).slice(-2)).toEqual([0, null]);
      await world.expectBounds(4, 6);
      await world.expectPods({ [OLD]: 4 });
      await expectRestored();
    },
  );
});

thorough(test)(
  'at a gate the weight outlasts a resize and a sync, and leaves a canary that is not ready',
  async ({ world }) => {
    const { target, losingNothing, applyRoute, expectRestored } = await behindGateway(world);
    const rollout = await world.start({ target, image: NEW, traffic, steps: gated(25) });
    const untilWeights = (canary: number) =>
      eventually(
        `the weight is ${canary}`,
        async () => JSON.stringify(await backends(world)) === JSON.stringify({ stable: 100 - canary, canary }),
      );
    await atGate(rollout, 'at-25');

    await losingNothing(async () => {
      await world.kubectl(['scale', target, '--replicas=6']);
      await world.referee.until(
        'both sides have grown',
        ({ pods }) => pods.filter(({ ready }) => ready).length === 7 && pods.length === 7,
      );
      await untilWeights(25);
      await world.expectPods({ [OLD]: 5, [NEW]: 2 });
      await applyRoute('--force-conflicts');
      await untilWeights(25);
    });
    await rollout.until('the sync is reported', ({ findings }) =>
      findings.some(({ message }) => /kubectl changed spec.rules/.test(message)),
    );

    const canaries = world.referee.latest().pods.filter(({ image }) => image === NEW);
    await world.setReady(canaries[0]!.name, false);
    await untilWeights(16);
    await world.setReady(canaries[1]!.name, false);
    await untilWeights(0);
    await rollout.handle.signal('abort');
    expect((await rollout.result()).outcome).toBe('aborted');
    await expectRestored();
  },
);
