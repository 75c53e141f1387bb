import { expect, test } from 'vitest';
import { notedVersion, noteOfVersion } from '../../src/lock/stamps.js';
import { FROZEN_PARTITION, type Ordinals, ordinalPosture } from '../../src/planning/in-place/posture.js';
import { moveBack, sizesAt } from '../../src/planning/scaling/stand.js';
import { restampVersions, twinsOf } from '../../src/workloads/twins.js';

const paused = { midway: { sizes: { old: 7, new: 4 }, size: 10 } };

test.for([
  [{ halt: { replicas: 1 } }, 20, { old: 19, new: 1 }],
  [{ halt: { percent: 25 } }, 8, { old: 6, new: 2 }],
  [{ halt: { replicas: 1 } }, 0, { old: 0, new: 0 }],
  [{ halt: { beside: true } }, 3, { old: 3, new: 3 }],
  [paused, 20, { old: 17, new: 4 }],
  [paused, 3, { old: 1, new: 3 }],
  [paused, 0, { old: 0, new: 0 }],
  [{ ...paused, halt: { replicas: 2 } }, 10, { old: 9, new: 2 }],
] as const)('the stand %j at a size of %i', ([stand, replicas, sizes]) => {
  expect(sizesAt(stand, { replicas, keepOld: 0 }, 0)).toEqual(sizes);
});

test('the way back reaches the step from any push, within the floor and the ceiling', () => {
  for (const [size, surge, unavailable] of [
    [10, 1, 0],
    [10, 0, 2],
    [4, 3, 1],
    [2, 1, 0],
  ] as const) {
    for (let pushed = 2; pushed <= size; pushed++) {
      for (const leastTotal of [0, size]) {
        const bounds = { minAvailable: size - unavailable, maxTotal: size + surge };
        const side = (spec: number) => ({ spec, ready: spec, pods: spec });
        const counts = { old: side(size - pushed), new: side(pushed) };
        for (;;) {
          const move = moveBack(counts, { old: size - 1, new: 1 }, bounds, leastTotal);
          if (move.new !== undefined) counts.new = side(move.new);
          else if (move.old !== undefined) counts.old.spec = move.old;
          else if (counts.old.ready < counts.old.spec) counts.old.ready++;
          else break;
          const total = counts.old.spec + counts.new.spec;
          expect(counts.old.ready + counts.new.ready).toBeGreaterThanOrEqual(bounds.minAvailable);
          expect(total).toBeGreaterThanOrEqual(leastTotal);
          expect(total).toBeLessThanOrEqual(Math.max(bounds.maxTotal, leastTotal + 1));
        }
        expect([counts.old.spec, counts.new.spec]).toEqual([size - 1, 1]);
      }
    }
  }
});

test('new pods that are not ready go without waiting for old ones', () => {
  const counts = { old: { spec: 0, ready: 0, pods: 0 }, new: { spec: 10, ready: 0, pods: 10 } };
  expect(moveBack(counts, { old: 9, new: 1 }, { minAvailable: 10, maxTotal: 11 })).toEqual({ new: 1 });
});

const PLACES = { o: 'old', n: 'new', _: 'vacant' };

test.for([
  ['oon', {}, { template: 'wanted', partition: FROZEN_PARTITION }],
  ['oon__', {}, { template: 'wanted', partition: FROZEN_PARTITION }],
  ['_o_', {}, { template: 'wanted', partition: 2 }],
  ['oo_o', {}, { template: 'wanted' }],
  ['_o_o', {}, { template: 'wanted', partition: FROZEN_PARTITION }],
  ['oo__', { parallel: true }, { template: 'wanted', partition: FROZEN_PARTITION }],
  ['', {}, { template: 'earlier' }],
  ['oon', { currentIsEarlier: false }, { template: 'earlier' }],
  ['oo_', { currentIsEarlier: false }, { template: 'wanted' }],
] as const)('a StatefulSet with places "%s" and %j, whose canary is the third', ([letters, more, posture]) => {
  const places = Array.from(letters, (letter) => PLACES[letter]) as Ordinals['places'];
  expect(ordinalPosture({ places, canaries: [2], parallel: false, currentIsEarlier: true, ...more })).toEqual(posture);
});

test('a stamp stands for the version that was written, unless it turns it into another', () => {
  const state = { found: 'a', wanted: 'b', earlier: { version: 'a' } };
  const restamp = (from: string, to: string, replaced: boolean) =>
    restampVersions(state, { stored: {} as any, from: [from], to, replaced });
  expect(twinsOf(restamp('b', 'c', false), 'c')).toEqual(['b']);
  expect(restamp('a', 'c', true)).toEqual({
    found: 'c',
    wanted: 'b',
    earlier: { version: 'c' },
    twins: { earlier: [] },
  });
  expect(restamp('b', 'a', true)).toEqual(state);
});

test("a token names the version of its own write, and not of the next one's", () => {
  const at = (generation: number, token = '') => ({
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name: 'web', generation, annotations: { 'rollward/fence': token } },
  });
  const token = `id/1/2${noteOfVersion(at(4), 'b')}`;
  expect([5, 6].map((generation) => notedVersion(at(generation, token)))).toEqual(['b', undefined]);
});
