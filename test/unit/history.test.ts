import { afterEach, describe, expect, test, vi } from 'vitest';
import { earlierRunId } from '../../src/audit/history.js';
import { type Filter, matches } from '../../src/audit/filter.js';
import { select } from '../../src/audit/rows.js';
import { candidates, type ListedRun, queryFor } from '../../src/audit/listing.js';
import { servingAt } from '../../src/audit/serving.js';
import { statsOf } from '../../src/audit/stats.js';
import { parseTime } from '../../src/audit/time.js';
import { render } from '../../src/cli/views/formats.js';
import { recordsView, servingView, statsView } from '../../src/cli/views/history.js';
import { newMemo, OUR_RUNS } from '../../src/model/workflow-contract.js';
import { iso, minute, recordAt } from '../support/records.js';

describe('times', { concurrent: false }, () => {
  afterEach(() => vi.unstubAllEnvs());
  test.for([
    ['now', '2026-03-01T12:00:00.000Z'],
    ['1h30m', '2026-03-01T10:30:00.000Z'],
    ['2026-02-01T14:05Z', '2026-02-01T14:05:00.000Z'],
    ['2026-02-01T14:05:06.789123-05:00', '2026-02-01T19:05:06.789Z'],
    ['2026-02-01 14:05', '2026-02-01T13:05:00.000Z'],
    ['2026-02-01', '2026-01-31T23:00:00.000Z'],
    ['9:30', '2026-03-01T08:30:00.000Z'],
    ['14:05', '2026-02-28T13:05:00.000Z'],
  ] as const)('in Berlin, %s is %s', ([text, expected]) => {
    vi.stubEnv('TZ', 'Europe/Berlin');
    expect(parseTime(text, minute(0))).toBe(Date.parse(expected));
  });

  test.for([
    ['2026-02-01 14:05', '2026-02-01T14:05Z'],
    ['2026-02-01T14:05+02:00', '2026-02-01T12:05Z'],
    ['9:30', '2026-03-01T09:30Z'],
    ['14:05', '2026-02-28T14:05Z'],
  ] as const)('for a console in Berlin, whose pages are in UTC, %s is %s', ([text, expected]) => {
    vi.stubEnv('TZ', 'Europe/Berlin');
    expect(parseTime(text, minute(0), 'utc')).toBe(Date.parse(expected));
  });

  test.for(['', '2026', 'yesterday', '-1h', '2026-02-30', '2026-13-01', '2026-02-01T25:00', '24:00', '99999999999d'])(
    '"%s" is no time',
    (text) => expect(parseTime(text, minute(0))).toBeUndefined(),
  );
});

describe('filters', () => {
  const record = recordAt(10, 20, {
    targets: ['deployment/web', 'deployment/next'],
    actor: 'ada',
    labels: { ticket: '7', env: 'prod' },
    approvals: [{ step: 'qa', actor: 'bob', identity: null, reason: null, at: iso(15) }],
  });
  test.for<[Filter, Filter]>([
    [{ cluster: 'default' }, { cluster: 'eu' }],
    [{ namespace: 'shop' }, { namespace: 'default' }],
    [{ target: 'deployment/next' }, { target: 'deployment/we' }],
    [{ outcomes: ['failed', 'succeeded'] }, { outcomes: ['running'] }],
    [{ actor: 'ada' }, { actor: 'bob' }],
    [{ approver: 'bob' }, { approver: 'ada' }],
    [
      { labels: [['env', 'prod']] },
      {
        labels: [
          ['env', 'prod'],
          ['ticket', '8'],
        ],
      },
    ],
    [{ since: minute(10) }, { since: minute(11) }],
    [{ until: minute(10) }, { until: minute(9) }],
  ])('%j matches, and %j does not', ([yes, no]) => {
    expect([matches(record, yes), matches(record, no)]).toEqual([true, false]);
  });

  test('a limit keeps the newest, and says whether it cut', () => {
    const records = [recordAt(1, 9), recordAt(3, null), recordAt(2, 4)];
    expect(select(records, {}, 2)).toEqual({ records: [records[1], records[2]], cut: true });
    expect(select(records, {}, 3).cut).toBe(false);
  });

  test('no text of a filter can change the query', () => {
    const text = "x' OR WorkflowType != '";
    const filter = { cluster: text, namespace: text, target: text, actor: text, approver: text };
    expect(queryFor(filter, true)).toBe(OUR_RUNS);
    expect(queryFor({ cluster: 'eu' }, false)).toBe(OUR_RUNS);
    expect(queryFor({ cluster: 'eu' }, true)).toBe(
      `${OUR_RUNS} AND (RollwardCluster = 'eu' OR RollwardCluster IS NULL)`,
    );
  });
});

describe('which histories are fetched', () => {
  const memo = { ...newMemo('rollout', 'default'), namespace: 'shop', targets: ['a'], outcome: 'failed', digest: 'd' };
  const base = {
    workflowId: 'id',
    runId: 'run',
    taskQueue: 'rollward',
    state: 'closed',
    start: minute(10),
    memo,
  } as const;
  test.for<[string, Partial<ListedRun>, Filter, number]>([
    ['a match', {}, { cluster: 'default', namespace: 'shop', target: 'a', outcomes: ['failed'] }, 1],
    ['another target', {}, { target: 'b' }, 0],
    ['another namespace', {}, { namespace: 'b' }, 0],
    ['another cluster', { taskQueue: 'rollward-eu' }, { cluster: 'default' }, 0],
    ['another outcome', {}, { outcomes: ['succeeded'] }, 0],
    ['a later start', {}, { until: minute(5) }, 0],
    ['another application', { taskQueue: 'rollwardrobe' }, {}, 0],
    ['an earlier run of a chain', { state: 'continued' }, {}, 0],
    ['no memo', { memo: undefined }, { target: 'b' }, 1],
    ['a memo of another form', { memo: { version: 1 } }, { target: 'b' }, 1],
    ['an open run', { state: 'open' }, { target: 'b' }, 1],
    ['a terminated run', { memo: { ...memo, outcome: null } }, { outcomes: ['terminated'] }, 1],
  ])('%s', ([, run, filter, expected]) => expect(candidates([{ ...base, ...run }], filter)).toHaveLength(expected));

  test('a chain that began in time, but not a later request under its id', () => {
    const first = { ...base, state: 'continued', start: minute(1) } as const;
    const other = { ...base, memo: { ...memo, digest: 'other' } };
    expect(candidates([base, first, other], { until: minute(5) })).toEqual([base]);
  });

  test.for([
    ['WORKFLOW', 'before'],
    ['RETRY', undefined],
    ['CRON_SCHEDULE', undefined],
  ])('a run begun by %s continues %s', ([initiator, expected]) => {
    const attributes = { continuedExecutionRunId: 'before', initiator: `CONTINUE_AS_NEW_INITIATOR_${initiator}` };
    const events = [{ eventId: '1', eventTime: iso(0), workflowExecutionStartedEventAttributes: attributes }];
    expect(earlierRunId({ workflowId: '', runId: '', events })).toBe(expected);
  });
});

describe('what was serving', () => {
  const sample = (at: number, [from, old]: [string, number], [to, ready]: [string, number]) => ({
    at: iso(at),
    old: { images: [from], replicas: old, ready: old },
    new: { images: [to], replicas: ready, ready },
  });
  const records = [
    // It waited for the lock, and so acted after the one that started next.
    recordAt(19, 45, { outcome: 'terminated', samples: [sample(41, ['v2', 1], ['v4', 1])] }),
    recordAt(20, 30, {
      outcome: 'rolled-back',
      samples: [sample(21, ['v2', 2], ['v3', 1]), sample(29, ['v2', 2], ['v3', 0])],
    }),
    recordAt(10, 15, { samples: [sample(11, ['v1', 2], ['v2', 0]), sample(14, ['v1', 0], ['v2', 2])] }),
    recordAt(16, 17, { dryRun: true, samples: [sample(16, ['v9', 9], ['v9', 9])] }),
  ];
  test.for([
    [5, 'inferred', 'v1 x null'],
    [12, 'rolling', 'v1 x 2'],
    [18, 'settled', 'v2 x 2'],
    [22, 'rolling', 'v2 x 2, v3 x 1'],
    [35, 'settled', 'v2 x 2'],
    [50, 'uncertain', 'v2 x 1, v4 x 1'],
  ] as const)('at minute %i it is %s: %s', ([at, state, expected]) => {
    const serving = servingAt(records, minute(at));
    expect(serving.state).toBe(state);
    expect(serving.versions.map(({ images, ready }) => `${images.join()} x ${ready}`).join(', ')).toBe(expected);
  });

  test('with no record it does not guess', () => {
    expect(render(servingView(servingAt([], minute(0))), 'table')).toMatch(/Serving +unknown/);
  });
});

describe('statistics', () => {
  const period = { since: minute(0), until: minute(2 * 24 * 60) };
  const rollouts = [
    recordAt(0, 1),
    recordAt(10, 14, { outcome: 'rolled-back' }),
    recordAt(20, 22, { outcome: 'rollback-failed' }),
    recordAt(23, 25, { targets: ['deployment/api'] }),
    recordAt(30, 40),
    recordAt(50, 51, { outcome: 'superseded' }),
    recordAt(60, 61, { outcome: 'terminated' }),
  ];
  const expected = {
    rollouts: 7,
    succeeded: 3,
    failed: 3,
    superseded: 1,
    perDay: 3.5,
    failureRate: 0.5,
    duration: { count: 3, medianSeconds: 120, p95Seconds: 600 },
    timeToRestore: { count: 2, medianSeconds: 720, p95Seconds: 1200 },
    notRestored: 1,
  };

  test.for([
    ['a dry run', recordAt(70, 71, { dryRun: true })],
    ['a refusal', recordAt(70, 71, { outcome: 'refused' })],
    ['no change', recordAt(70, 71, { outcome: 'unchanged' })],
    ['an open run', recordAt(70, null)],
    ['an abort before it began', recordAt(70, 71, { outcome: 'aborted', events: [] })],
    ['a run that a reset replaced', recordAt(30, 35, { outcome: 'terminated', runId: 'replaced' })],
  ] as const)('%s changes no figure', ([, record]) => {
    expect(statsOf([...rollouts, record], period)).toMatchObject({ ...expected, leftOut: 1 });
  });

  test('of nothing has no rates', () => {
    const stats = statsOf([], { until: minute(0) });
    expect(stats).toMatchObject({ perDay: null, failureRate: null, duration: { medianSeconds: null } });
    expect(render(statsView(stats), 'table')).toMatch(/Failure rate +-\n/);
  });
});

describe('text stays text', () => {
  const shown = (reason: string, format: 'csv' | 'table') => render(recordsView([recordAt(0, 1, { reason })]), format);
  test.for([
    ['=1+1', ",'=1+1,"],
    ['\t @SUM(A1)', ",'@SUM(A1),"],
    ['-2', ",'-2,"],
    ['a,"b"\r\n=c', ',"a,""b""  =c",'],
  ] as const)('%j in CSV', ([reason, cell]) => expect(shown(reason, 'csv')).toContain(cell));

  test.for(['csv', 'table'] as const)('a terminal escape in %s', (format) => {
    const lines = shown('\u001b[2J\u009b\nfake', format).trimEnd().split('\n');
    expect(lines).toHaveLength(2);
    expect(lines[1]).toContain('\\u001b[2J\\u009b fake');
  });

  test('an empty list', () => {
    expect([render(recordsView([]), 'json'), render(recordsView([]), 'jsonl')]).toEqual(['[]\n', '']);
  });
});
