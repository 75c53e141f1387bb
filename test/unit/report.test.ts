import { describe, expect, test } from 'vitest';
import { summaryOf, timeBelowFloor } from '../../src/audit/report/figures.js';
import { grouped, podAxis, stepArea, stepLine } from '../../src/audit/report/geometry.js';
import { html } from '../../src/audit/report/html.js';
import { renderReport } from '../../src/audit/report/index.js';
import { DAY, HOUR, roughly } from '../../src/audit/report/time.js';
import { timeAxis } from '../../src/audit/report/time-axis.js';
import type { AuditRecord } from '../../src/model/audit.js';
import { fullRecord, START, sample } from '../support/report-records.js';

const axisOf = (...seconds: number[]) => timeAxis(seconds.map((second) => START + second * 1000));
const every = (step: number, count: number) => Array.from({ length: count + 1 }, (_, index) => index * step);

describe('the chart', () => {
  test.each([
    [0, [0, 1]],
    [1, [0, 1]],
    [5, [0, 1, 2, 3, 4, 5]],
    [13, [0, 5, 10]],
    [1250, [0, 500, 1000]],
  ])('has whole ticks for %i pods', (most, ticks) => {
    const axis = podAxis(most);
    expect(axis.ticks).toEqual(ticks);
    expect(axis.y(0)).toBe(100);
    expect(axis.y(most)).toBeGreaterThan(10);
  });

  test.each([
    ['an instant', [0], ['14:05:00', '14:05:01']],
    ['seconds', [0, 3, 20], ['14:05:00', '14:05:05', '14:05:10', '14:05:15', '14:05:20']],
    ['an hour', every(300, 12), ['14:10', '14:20', '14:30', '14:40', '14:50', '15:00']],
    ['two busy days', every(3600, 48), ['18:00', '03-07', '06:00', '12:00', '18:00', '03-08', '06:00', '12:00']],
    [
      'one wait and nothing else',
      [0, 4 * 86_400],
      ['03-07', '12:00', '03-08', '12:00', '03-09', '12:00', '03-10', '12:00'],
    ],
  ])('draws %s to scale', (_, seconds, labels) => {
    const axis = axisOf(...seconds);
    expect(axis.ticks.map(({ label }) => label)).toEqual(labels);
    expect(axis.cuts).toEqual([]);
  });

  test.each([
    ['one weekend', [0, 10, 200_010, 200_020], [0, 45, 55, 100]],
    ['two nights', [0, 10, 40_010, 40_030, 80_030, 80_040], [0, 20, 30, 70, 80, 100]],
    ['a wait at the end', [0, 10, 9000], [0, 90, 100]],
    ['no wait of under two minutes', [0, 1, 100], [0, 1, 100]],
  ])('shortens %s', (_, seconds, positions) => {
    const { x } = axisOf(...seconds);
    expect(seconds.map((second) => Math.round(x(START + second * 1000)))).toEqual(positions);
  });

  test('holds each count until the next', () => {
    const points = [10, 20, 30].map((x, index) => ({ x, y: index === 2 ? 100 / 3 : 50 }));
    expect(stepLine(points)).toBe('M10 50H30V33.33H100');
    expect(stepArea(points)).toBe('M10 50H30V33.33H100V100H10Z');
    expect(stepArea([])).toBe('');
  });

  test('joins marks that would overlap', () => {
    const marks = [0, 5, 9, 50].map((x) => ({ x }));
    expect(grouped(marks, 8).map((group) => group.map(({ x }) => x))).toEqual([[0, 5], [9], [50]]);
  });

  test.each([
    ['a dip', [sample(0, [4, 4], [0, 1]), sample(5, [2, 4], [1, 1]), sample(8, [3, 4], [1, 1])], 3],
    ['a dip that a lower floor ends', [sample(0, [4, 4], [0, 1]), sample(15, [3, 3], [0, 2])], 5],
    ['a dip that lasts to the end', [sample(0, [4, 4], [0, 1]), sample(30, [1, 3], [0, 2])], 10],
    ['nothing before the first count', [sample(10, [4, 4], [0, 1])], 0],
  ])('counts %s as time below the floor', (_, samples, seconds) => {
    expect(timeBelowFloor({ ...fullRecord(), samples })).toBe(seconds * 1000);
  });

  test('sets each extreme against the bound of its own time', () => {
    expect(summaryOf(fullRecord())).toBe(
      'The fewest seen ready was 3, against a floor of 3. The most requested was 5, against a ceiling of 5.',
    );
  });
});

test.each([
  [-5, '0s'],
  [1240, '1.2s'],
  [59_700, '1m'],
  [125_400, '2m 5s'],
  [2 * DAY + 13 * HOUR + 5000, '2d 13h'],
])('%i ms reads as %s', (milliseconds, text) => {
  expect(roughly(milliseconds)).toBe(text);
});

test('the template escapes values once, and keeps a zero', () => {
  expect(html`<p>${[html`<b>${'<&"'}</b>`, 0, false, null]}</p>`.source).toBe('<p><b>&#60;&#38;&#34;</b>0</p>');
});

test.each<[string, Partial<AuditRecord>, string, string]>([
  ['refused', { outcome: 'refused' }, 'Refused', 'No pods were moved.'],
  ['open', { outcome: null, endedAt: null }, 'Still running', 'No pod counts have been recorded yet.'],
  ['terminated', { outcome: 'terminated' }, 'Terminated', 'No pod counts were recorded.'],
  ['a dry run', { outcome: 'succeeded', dryRun: true }, 'Dry run', 'A dry run moves no pods.'],
  [
    'incomplete',
    { outcome: null, startedAt: '', incomplete: 'It is encrypted.' },
    'Outcome unknown',
    'It is encrypted.',
  ],
])('a record that is %s has a page with no chart', (_, fields, verdict, words) => {
  const empty = { samples: [], bounds: [], events: [], change: null, actor: null, identity: null, reason: null };
  const page = renderReport({ ...fullRecord(), ...empty, ...fields });
  expect(page).toContain(`<title>${verdict}: deployment/web</title>`);
  expect(page).toContain(words);
  expect(page).not.toMatch(/<svg|NaN|undefined|null/);
});
