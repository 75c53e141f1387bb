import fc from 'fast-check';
import { expect, test } from 'vitest';
import { mergeOver } from '../../src/model/pipeline.js';
import { beyondUndo, nextToStart, nextToUndo, type Slot, type StageState } from '../../src/pipeline/ordering.js';

const drawnStage = fc.record({
  needs: fc.array(fc.nat(), { maxLength: 3 }),
  waves: fc.array(fc.integer({ min: 1, max: 3 }), { minLength: 1, maxLength: 3 }),
  irreversible: fc.nat(5).map((die) => die === 0),
});

/** Runs a pipeline to its end, and checks each start against a model of its own. `dice` choose what ends, and how. */
function simulate(
  drawn: { needs: number[]; waves: number[]; irreversible: boolean }[],
  concurrency: number,
  dice: Iterator<number>,
) {
  const stages: StageState[] = drawn.map(({ needs, waves, irreversible }, index) => ({
    spec: { name: String(index), irreversible, needs: index === 0 ? [] : needs.map((need) => String(need % index)) },
    slots: waves.map((wave) => ({ wave, state: 'pending', changed: false })),
  }));
  const all = stages.flatMap(({ slots }) => slots);
  const stageOf = (slot: Slot) => stages.find(({ slots }) => slots.includes(slot))!;
  const ancestors = ({ spec }: StageState): StageState[] =>
    spec.needs.flatMap((need) => [stages[+need]!, ...ancestors(stages[+need]!)]);
  const before = (slot: Slot) => [
    ...ancestors(stageOf(slot)).flatMap(({ slots }) => slots),
    ...stageOf(slot).slots.filter(({ wave }) => wave < slot.wave),
  ];
  const roll = (sides: number) => (dice.next().value as number) % sides;

  for (let failed = false; ; ) {
    for (const slot of failed ? nextToUndo(stages, concurrency) : nextToStart(stages, concurrency, () => true)) {
      if (failed) {
        const dependants = all.filter((other) => before(other).includes(slot));
        expect(dependants.filter(({ changed, state }) => changed || state === 'running')).toEqual([]);
        expect([slot.changed, stageOf(slot).spec.irreversible]).toEqual([true, false]);
        expect(
          beyondUndo(stages).has(stageOf(slot).spec.name) && !stageOf(slot).slots.some(({ state }) => state === 'left'),
        ).toBe(false);
      } else {
        expect(slot.state).toBe('pending');
        expect(before(slot).filter(({ state }) => state !== 'done')).toEqual([]);
      }
      slot.state = failed ? 'undoing' : 'running';
    }
    const busy = all.filter(({ state }) => state === 'running' || state === 'undoing');
    expect(busy.length).toBeLessThanOrEqual(concurrency);
    if (busy.length === 0) return { all, before, stageOf, failed };
    const [slot, works] = [busy[roll(busy.length)]!, roll(8) > 0];
    if (slot.state === 'running') Object.assign(slot, { state: works ? 'done' : 'failed', changed: works });
    else Object.assign(slot, { state: works ? 'undone' : 'left', changed: !works });
    failed ||= !works;
  }
}

test('for any graph and any failures, needs, waves and concurrency hold, forwards and in the undo', () => {
  const cases = [
    fc.array(drawnStage, { minLength: 1, maxLength: 7 }),
    fc.integer({ min: 1, max: 4 }),
    fc.infiniteStream(fc.noBias(fc.nat())),
  ] as const;
  const property = fc.property(...cases, (drawn, concurrency, dice) => {
    const { all, before, stageOf, failed } = simulate(drawn, concurrency, dice);
    if (!failed) {
      expect(all.filter(({ state }) => state !== 'done')).toEqual([]);
      return;
    }
    // What stays has a reason to.
    const stuck = (slot: Slot) => slot.changed && (slot.state === 'left' || stageOf(slot).spec.irreversible);
    for (const slot of all.filter(({ changed }) => changed))
      expect(stuck(slot) || all.some((other) => stuck(other) && before(other).includes(slot))).toBe(true);
  });
  fc.assert(property, { seed: 8, numRuns: 400 });
});

test('a failure stops every start, in other branches too', () => {
  const stage = (name: string, state: Slot['state']) => ({
    spec: { name, needs: [], irreversible: false },
    slots: [{ wave: 1, state, changed: false }],
  });
  expect(nextToStart([stage('a', 'failed'), stage('b', 'pending')], 4, () => true)).toEqual([]);
});

test('with merges maps, replaces the rest, and removes what it sets to null', () => {
  expect(mergeOver({ a: { b: 1, c: [1] }, d: 1 }, { a: { c: [2] }, d: null })).toEqual({ a: { b: 1, c: [2] } });
});
