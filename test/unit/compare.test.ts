import { expect, test } from 'vitest';
import { parseRequest } from '../../src/model/request.js';
import { freshComparison, judgeComparison, withLook } from '../../src/planning/checks/compare.js';
import { NO_EVIDENCE, oddsOf, withWindow } from '../../src/planning/checks/sequential-test.js';
import { breachOf, NO_MEASUREMENTS, withMeasurement } from '../../src/planning/checks/tally.js';
import { ALPHA, simulate, TRAFFIC } from '../support/compare-simulation.js';

const counters = (oldEvents, oldTotal, newEvents, newTotal) => ({
  old: { events: oldEvents, total: oldTotal },
  new: { events: newEvents, total: newTotal },
});
const look = (...numbers: [number, number, number, number]) => {
  const { old, new: fresh } = counters(...numbers);
  return { old: { a: old }, new: { b: fresh } };
};
const ZERO = counters(0, 0, 0, 0);
const begun = { ...freshComparison(), startedAt: 0, from: look(0, 0, 0, 0), hasEvents: true };

test.for([0.05, 0.1, 0.5, 0.9])(
  'with equal rates and a share of %d, an event leaves the expected evidence at 1',
  (share) => {
    const after = (onNew: number) => oddsOf(withWindow(NO_EVIDENCE, counters(1 - onNew, 1 - share, onNew, share)));
    expect(share * after(1) + (1 - share) * after(0)).toBeCloseTo(1, 10);
  },
);

test.for(['steady', 'drifting', 'bursty'] as const)(
  'in %s traffic false alarms stay under alpha, and a doubled rate is caught',
  (name) => {
    const [equal, doubled] = [simulate(TRAFFIC[name], 1, 500), simulate(TRAFFIC[name], 2, 100)];
    expect(equal.compare!.share).toBeLessThanOrEqual(ALPHA);
    expect(equal['z-test']!.share).toBeGreaterThan(3 * ALPHA);
    expect(equal.threshold!.share).toBeGreaterThan(0.5);
    expect(doubled.compare!.share).toBe(1);
  },
);

test.for([
  ['a higher rate', look(9, 9000, 20, 1000), 0, 'failed'],
  ['a higher rate, before minRequests', look(0, 900, 10, 100), 0, 'failed'],
  ['a lower rate', look(900, 9000, 0, 1000), 0, 'passed'],
  ['a bad minute for both', look(4500, 9000, 500, 1000), 0, 'passed'],
  ['too few requests', look(0, 9000, 0, 999), 59_999, 'collecting'],
  ['too few by the deadline', look(0, 9000, 0, 999), 60_000, 'inconclusive'],
  ['hardly a request on the old pods', look(0, 3, 300, 1000), 0, 'collecting'],
  ['no requests on the old pods', look(0, 0, 0, 5000), 0, 'collecting'],
] as const)('%s', ([, after, now, verdict]) => {
  expect(judgeComparison(withLook(begun, after, 0), {}, now, 60_000).verdict).toBe(verdict);
});

const countedAfter = (...looks) =>
  looks.reduce((comparison, next, at) => withLook(comparison, next, at * 60_000), freshComparison()).counted;

test('the first look is only a baseline, and so is the first after a pod was missing or its counters fell', () => {
  const gap = { old: { a: { events: 5, total: 1500 } }, new: { d: { events: 0, total: 20 } } };
  const first = { ...look(5, 1000, 1, 500), new: { b: { events: 1, total: 500 }, d: { events: 0, total: 10 } } };
  expect(countedAfter(first)).toEqual(ZERO);
  expect(countedAfter(first, gap, look(5, 1600, 1, 560), look(6, 1700, 1, 580))).toEqual(counters(1, 700, 0, 30));
  expect(countedAfter(look(5, 1000, 1, 500), look(0, 10, 1, 600)).old).toEqual(ZERO.old);
});

test("one side's requests wait a scrape for the other's, and no longer", () => {
  expect(countedAfter(look(0, 1, 0, 1), look(1, 901, 0, 1), look(1, 901, 0, 101))).toEqual(counters(1, 900, 0, 100));
  const idle = [901, 1801].map((total) => look(0, total, 0, 1));
  expect(countedAfter(look(0, 1, 0, 1), ...idle, look(0, 2701, 0, 101))).toEqual(counters(0, 900, 0, 100));
});

test('collecting uses up no limit and is no pass', () => {
  const measurement = { check: 'c', at: '', verdict: 'collecting', value: 0, message: '' } as const;
  const tally = withMeasurement({ ...NO_MEASUREMENTS, inconclusive: 2 }, measurement);
  expect([tally, breachOf({ name: 'c', inconclusiveLimit: 0 }, tally, measurement)]).toEqual([
    NO_MEASUREMENTS,
    undefined,
  ]);
});

const compare = { server: 'main', events: 'e{pod=~"{{pods}}"}', total: 't{pod=~"{{pods}}"}' };
test.for([
  [[{ check: { name: 'c', compare } }], 'before there are any'],
  [[{ percent: 100 }, { check: { name: 'c', compare } }], 'when none is left'],
  [[{ percent: 10 }, { check: { name: 'c', compare: { ...compare, events: 'e' } } }], 'could never fail'],
  [[{ percent: 10 }, { check: { name: 'c', compare, failureLimit: 1 } }], 'no failureLimit'],
  [[{ percent: 10 }, { check: { name: 'c', compare: { ...compare, alpha: 5 } } }], 'alpha'],
] as const)('refuses %j', ([steps, message]) => {
  expect(() => parseRequest({ target: 'deployment/web', restart: true, steps })).toThrow(message);
});
