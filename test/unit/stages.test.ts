import fc from 'fast-check';
import { expect, test } from 'vitest';
import { refusalOf } from '../../src/model/approvals.js';
import { parseRequest } from '../../src/model/request.js';
import { breachOf, intervalOf, NO_MEASUREMENTS, withMeasurement } from '../../src/planning/checks/tally.js';
import { planRolloutSteps } from '../../src/planning/rollout-steps.js';
import { resolveBounds } from '../../src/planning/scaling/bounds.js';
import { sizeAt } from '../../src/planning/scaling/halts.js';
import { planSteps } from '../../src/planning/scaling/steps.js';

function stagingOf(steps: object[], replicas: number, maxSurge = 1, maxUnavailable = 0) {
  const pace = { style: 'rolling', maxSurge, maxUnavailable, minimumReplicas: 0, wholeSteps: false } as const;
  const plan = planSteps({ old: replicas, new: 0 }, resolveBounds(pace, { replicas, keepOld: 0 }));
  return { bounds: plan.bounds, ...planRolloutSteps({ steps }, { replacesPods: true }, plan) };
}

test.for([
  [10, 0, 0],
  [10, 20, 2],
  [10, 25, 3],
  [10, 33, 4],
  [10, 99, 10],
  [23, 100, 23],
  [100, 7, 7],
] as const)('of %i pods, %i percent is %i', ([replicas, percent, expected]) => {
  expect(sizeAt({ percent }, { replicas, keepOld: 0 })).toEqual({ replicas: expected, keepOld: replicas - expected });
});

test('the plan has the real share, and warns where it is not the one asked for', () => {
  const { report, findings } = stagingOf([{ percent: 50 }, { percent: 70 }], 2);
  expect(report).toEqual([
    { stage: 'percent 50', old: 1, new: 1, percent: 50 },
    { stage: 'percent 70', old: 0, new: 2, percent: 100 },
  ]);
  expect(findings).toMatchObject([{ code: 'ShareUnreachable', message: expect.stringContaining('steps[1]') }]);
});

test('any rising steps pass through each halt, keep the bounds, and never go back', () => {
  const percents = fc.array(fc.integer({ min: 1, max: 100 }), { maxLength: 5 });
  const property = fc.property(
    percents,
    fc.integer({ min: 1, max: 40 }),
    fc.nat(5),
    fc.nat(5),
    (given, replicas, surge, unavailable) => {
      const { steps, report, bounds } = stagingOf(
        given.toSorted((a, b) => a - b).map((percent) => ({ percent })),
        replicas,
        surge,
        unavailable,
      );
      for (const halt of report)
        expect(steps).toContainEqual(expect.objectContaining({ old: halt.old, new: halt.new }));
      for (const [index, step] of steps.entries()) {
        const before = steps[index - 1] ?? { old: replicas, new: 0 };
        expect(step.old + step.new).toBeLessThanOrEqual(bounds.maxTotal);
        expect(step.old + before.new).toBeGreaterThanOrEqual(bounds.minAvailable);
        expect(step.new).toBeGreaterThanOrEqual(before.new);
      }
      expect(steps.at(-1)).toMatchObject({ old: 0, new: replicas });
    },
  );
  fc.assert(property, { seed: 7 });
});

test.for([
  [[{ replicas: 3 }, { percent: 20 }], /goes back from 3 pods to 2/],
  [[{ replicas: 11 }], /ends with 10/],
] as const)('of 10 pods, the steps %j are refused', ([steps, says]) => {
  expect(() => stagingOf([...steps], 10)).toThrow(says);
});

const http = { url: 'http://127.0.0.1/' };
test.for([
  [{ steps: [{ percent: 50 }, { percent: 20 }] }, /goes back from 50 to 20/],
  [{ steps: [{ approval: 'qa' }, { approval: 'qa' }] }, /gate name qa is used twice/],
  [{ steps: [{ percent: 5, wait: '1m' }] }, /has percent and wait/],
  [{ steps: [{ wait: '1m', deadline: '1m' }] }, /only an approval has a deadline/],
  [{ steps: [{ check: { name: 'a', htp: http } }] }, /Unknown field "steps\[0\].check.htp"/],
  [{ checks: [{ name: 'a', http, count: 1, failureLimit: 1 }] }, /could never fail/],
  [{ checks: [{ name: 'a', prometheus: { server: 's', query: 'up' } }] }, /could never fail/],
  [{ strategy: 'blue-green' }, /needs blueGreen/],
  [{ blueGreen: { activeService: 'web' }, steps: [{ percent: 5 }] }, /no meaning with blue-green/],
] as const)('the input %j is refused', ([input, says]) => {
  expect(() => parseRequest({ target: 'deploy/web', image: 'web:v2', ...input })).toThrow(says);
});

test.for([
  [undefined, ['a'], 'a', undefined],
  [undefined, ['a'], undefined, /No gate is waiting/],
  [undefined, ['a', 'b'], 'b', /must name one/],
  ['b', ['a', 'b'], 'b', undefined],
  ['a', ['a', 'b'], 'b', /approved already/],
  ['c', ['a', 'b', 'c'], 'b', /not waiting/],
  ['x', ['a'], 'a', /no gate x/],
] as const)('an approval of %s, among %j while %s waits', ([step, names, waiting, refusal]) => {
  const state = {
    names: [...names],
    opened: waiting === 'b' ? ['a'] : [],
    waiting: waiting ? [{ name: waiting, deadline: null }] : [],
  };
  expect(refusalOf(step, state)).toEqual(refusal && expect.stringMatching(refusal));
});

test.for([
  ['passed failed passed', undefined],
  ['failed passed failed', 'CheckFailed'],
  ['inconclusive inconclusive passed inconclusive', undefined],
  ['failed inconclusive inconclusive inconclusive', 'CheckInconclusive'],
] as const)('with a failure limit of 1, %s gives %s', ([verdicts, code]) => {
  const measurements = verdicts.split(' ').map((verdict) => ({ verdict, message: '' }) as any);
  const tally = measurements.reduce(withMeasurement, NO_MEASUREMENTS);
  expect(breachOf({ name: 'a', failureLimit: 1 }, tally, measurements.at(-1))?.code).toBe(code);
});

test.for([
  [10_000, 19_999, 1e6, 10_000, []],
  [10_000, 20_000, 1e6, 900_000, ['SettingOverridden']],
  [10_000, 500, 21e6, 900_000, ['SettingOverridden']],
  [3_600_000, 20_000, 21e6, 3_600_000, []],
] as const)('a check every %i ms, with %i events and %i bytes of history, waits %i ms', (row) => {
  const [interval, historyLength, historySize, ...expected] = row;
  const { milliseconds, findings } = intervalOf({ name: 'a', interval }, { historyLength, historySize });
  expect([milliseconds, findings.map(({ code }) => code)]).toEqual(expected);
});
