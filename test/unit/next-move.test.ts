import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import type { Bounds, Pace } from '../../src/model/plan.js';
import { resolveBounds } from '../../src/planning/scaling/bounds.js';
import { nextMove, shareShrinkage } from '../../src/planning/scaling/next-move.js';
import { isReached, planSteps } from '../../src/planning/scaling/steps.js';

const RUNS = { seed: 20261225, numRuns: 1500 };

const amount = fc.oneof(
  fc.nat(6),
  fc.nat(100).map((percent) => `${percent}%`),
);
const minimumReplicas = fc.oneof(fc.constant(0), fc.nat(20));
const pace: fc.Arbitrary<Pace> = fc.oneof(
  fc.record({
    style: fc.constant('rolling' as const),
    maxSurge: amount,
    maxUnavailable: amount,
    wholeSteps: fc.boolean(),
    minimumReplicas,
  }),
  fc.record({
    style: fc.constant('batches' as const),
    updatePercent: fc.integer({ min: -100, max: 100 }).filter(Boolean),
    minimumReplicas,
  }),
  fc.constant({ style: 'recreate' as const, minimumReplicas: 0 }),
);

/** A controller and its pods. It removes unready pods first, as the real one does. */
class Side {
  ready: number;
  unready: number;
  leaving = 0;

  constructor(spec: number, ready: number) {
    this.ready = Math.min(spec, ready);
    this.unready = spec - this.ready;
  }

  get spec() {
    return this.ready + this.unready;
  }

  get count() {
    return { spec: this.spec, ready: this.ready, pods: this.spec + this.leaving };
  }

  scale(size: number) {
    this.leaving += Math.max(0, this.spec - size);
    this.ready = Math.min(this.ready, size);
    this.unready = size - this.ready;
  }
}

/** Follows the plan while pods turn ready, fail and leave in a random order. Old pods that are unready stay so. */
function travel(old: Side, fresh: Side, bounds: Bounds, dice: Iterator<number>, mostEvents = Infinity) {
  const roll = (sides: number): number => dice.next().value % sides;
  const { steps } = planSteps({ old: old.spec, new: fresh.spec }, bounds);
  let [done, mishaps] = [0, 3];
  for (let events = 0; events < mostEvents; events++) {
    expect(events, 'comes to an end').toBeLessThan(20_000);
    const step = steps[done];
    if (step && isReached({ old: old.spec, new: fresh.spec }, step, bounds)) done++;
    if (!step && old.spec <= bounds.keepOld && fresh.spec === bounds.replicas && fresh.unready === 0) return;

    const before = { ready: old.ready + fresh.ready, total: old.spec + fresh.spec, old: old.spec, new: fresh.spec };
    const move = nextMove({ old: old.count, new: fresh.count }, bounds, steps[done]);
    // A worker may die between the two writes, so each must be safe alone.
    const writes = roll(4);
    if (writes & 1) old.scale(move.old);
    if (writes & 2) fresh.scale(move.new);
    if (old.ready + fresh.ready < Math.min(before.ready, bounds.minAvailable)) expect.fail('went below the floor');
    if (old.spec + fresh.spec > Math.max(before.total, bounds.maxTotal)) expect.fail('went above the ceiling');
    if (old.spec < Math.min(before.old, bounds.keepOld)) expect.fail('took pods that were to be kept');
    if (bounds.oldGoneFirst && fresh.spec > before.new && old.leaving > before.old - old.spec)
      expect.fail('did not wait for old pods');

    const event = roll(10);
    if (event < 5 && fresh.unready > 0) [fresh.ready, fresh.unready] = [fresh.ready + 1, fresh.unready - 1];
    else if (event < 9) old.leaving = Math.max(0, old.leaving - 1);
    else if (fresh.ready > 0 && mishaps-- > 0) [fresh.ready, fresh.unready] = [fresh.ready - 1, fresh.unready + 1];
  }
}

const dice = fc.noShrink(fc.infiniteStream(fc.noBias(fc.nat(1e6)), { noHistory: true }));
const size = fc.nat(30);

describe('for any size, bounds, starting counts and order of readiness', () => {
  test('a rollout keeps its floor and ceiling, and comes to an end', () => {
    fc.assert(
      fc.property(
        pace,
        size,
        size,
        size,
        size,
        size,
        dice,
        (pace, replicas, oldSpec, oldReady, newSpec, newReady, dice) => {
          const [old, fresh] = [new Side(oldSpec, oldReady), new Side(newSpec, newReady)];
          travel(old, fresh, resolveBounds(pace, { replicas, keepOld: 0 }), dice);
          expect([old.spec, fresh.ready]).toEqual([0, replicas]);
        },
      ),
      RUNS,
    );
  });

  test('so does one that leaves part of the old side', () => {
    fc.assert(
      fc.property(pace, size, size, dice, (pace, replicas, keepOld, dice) => {
        const [old, fresh] = [new Side(replicas + keepOld, Infinity), new Side(0, 0)];
        travel(old, fresh, resolveBounds(pace, { replicas, keepOld }), dice);
        expect([old.ready, fresh.ready]).toEqual([keepOld, replicas]);
      }),
      RUNS,
    );
  });

  test('so does a rollback from any point', () => {
    fc.assert(
      fc.property(pace, size, fc.nat(120), dice, (pace, replicas, events, dice) => {
        const [old, fresh] = [new Side(replicas, replicas), new Side(0, 0)];
        const bounds = resolveBounds(pace, { replicas, keepOld: 0 });
        travel(old, fresh, bounds, dice, events);
        travel(fresh, old, bounds, dice);
        expect([old.ready, fresh.spec]).toEqual([replicas, 0]);
      }),
      RUNS,
    );
  });

  test('several old controllers never lose a ready pod that the floor needs', () => {
    const controller = fc
      .tuple(fc.nat(8), fc.nat(8), fc.nat(3))
      .map(([spec, ready, keep]) => ({ spec, pods: spec, ready: Math.min(ready, spec), keep: Math.min(keep, spec) }));
    fc.assert(
      fc.property(fc.array(controller, { maxLength: 4 }), size, size, (controllers, total, needed) => {
        const sizes = shareShrinkage(controllers, total, needed);
        const sum = (value: (c, index: number) => number) =>
          controllers.reduce((all, c, index) => all + value(c, index), 0);
        expect(sum((c, i) => Math.min(c.ready, sizes[i]!))).toBeGreaterThanOrEqual(
          Math.min(
            needed,
            sum((c) => c.ready),
          ),
        );
        expect(sum((_, i) => sizes[i]!)).toBeGreaterThanOrEqual(
          Math.min(
            total,
            sum((c) => c.spec),
          ),
        );
        expect(controllers.every((c, i) => sizes[i]! >= c.keep && sizes[i]! <= c.spec)).toBe(true);
        if (needed === 0)
          expect(sum((_, i) => sizes[i]!)).toBe(
            Math.max(
              sum((c) => c.keep),
              Math.min(
                total,
                sum((c) => c.spec),
              ),
            ),
          );
      }),
      RUNS,
    );
  });
});
