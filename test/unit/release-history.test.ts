import { describe, expect, test } from 'vitest';
import type { Filter } from '../../src/audit/filter.js';
import { recordOf } from '../../src/audit/record.js';
import { select } from '../../src/audit/rows.js';
import { statsOf } from '../../src/audit/stats.js';
import { render } from '../../src/cli/views/formats.js';
import { recordsView } from '../../src/cli/views/history.js';
import { resolveFilter } from '../../src/client/shared/filter.js';
import type { AuditRecord } from '../../src/model/audit.js';
import { refusal } from '../support/manifests.js';
import { iso, minute, recordAt } from '../support/records.js';

const ids = (records: AuditRecord[], filter: Filter) =>
  select(records, resolveFilter(filter)).records.map(({ id }) => id);
const run = (id: string, type: AuditRecord['type'], fields: Partial<AuditRecord> = {}) =>
  recordAt(0, 1, { id, runId: id, type, ...(type !== 'rollout' && { target: null, targets: [] }), ...fields });

describe('rows', () => {
  const records = [
    run('a-pipeline', 'pipeline'),
    run('b-release', 'release', { parentId: 'a-pipeline' }),
    run('c-rollout', 'rollout', { parentId: 'b-release' }),
    run('d-far', 'rollout', { parentId: 'b-release', namespace: 'far' }),
  ];

  test.for<[Filter, string[]]>([
    [{}, ['a-pipeline', 'b-release']],
    [{ children: true, namespace: 'shop' }, ['a-pipeline', 'b-release', 'c-rollout']],
    [{ parentId: 'b-release' }, ['c-rollout', 'd-far']],
    [{ target: 'deploy/web', namespace: 'shop' }, ['c-rollout']],
    [{ namespace: 'far' }, ['d-far']],
  ])('of %j', ([filter, expected]) => expect(ids(records, filter)).toEqual(expected));

  test('a release is no rollout beside its own', () => {
    expect(statsOf(records, { until: minute(9) })).toMatchObject({ rollouts: 2, leftOut: 2 });
  });
});

describe('an object', () => {
  test.for([
    ['svc/web', 'service/web'],
    ['Ingresses.networking.k8s.io/web', 'ingress/web'],
    ['networkpolicies/web', 'networkpolicy/web'],
    ['ClusterRole/system:Web', 'clusterrole/system:Web'],
    ['Certificate.cert-manager.io/web', 'certificate/web'],
  ])('%s is %s', ([target, object]) => expect(resolveFilter({ target })).toMatchObject({ object, target: undefined }));

  test.for(['settings', 'cm/', 'cm/a/b'])('%s is refused', (target) => {
    expect(refusal(() => resolveFilter({ target }))).toContain('not of the form kind/name');
  });

  test('in no namespace is found under any', () => {
    const written = [{ apiVersion: 'v1', kind: 'ClusterRole', name: 'reader' }];
    expect(ids([run('a', 'apply', { written })], { target: 'clusterrole/reader' })).toEqual(['a']);
  });

  test('is found in a record of release 0.1.0, if the run came to it', () => {
    const change = { images: [], fields: ['configmap/settings'] };
    const events = [{ at: iso(0), type: 'applied' as const, message: 'Apply configmap/settings.' }];
    const records = [
      run('done', 'apply', { change }),
      run('elsewhere', 'apply', { change, namespace: 'far' }),
      run('planned', 'apply', { change, outcome: 'rolled-back' }),
      run('reached', 'apply', { change, outcome: 'rolled-back', events }),
    ];
    expect(ids(records, { target: 'cm/settings', namespace: 'shop' })).toEqual(['done', 'reached']);
  });
});

test("a release's row has its revision, and the line of the object that was asked for", () => {
  const fields = ['update configmap/a in far: data.x', 'update configmap/a: data.y', 'create secret/b'];
  const release = { revision: 7, previous: 6, restores: 5, pruned: [] };
  const records = [run('r', 'release', { release, change: { images: [], fields }, stages: [] })];
  expect(render(recordsView(records), 'table')).toMatch(/7 \(restores 5\) +succeeded +update 2, create 1/);
  expect(render(recordsView(records, { object: 'configmap/a', namespace: 'shop' }), 'table')).toContain('data.y');
  expect(render(recordsView(records), 'csv')).toMatch(/,revision,restores,pruned,\S+\s.*,7,5,/s);
});

describe('the record', () => {
  const payloads = (value: unknown) => ({
    payloads: [{ metadata: { encoding: btoa('json/plain') }, data: btoa(JSON.stringify(value)) }],
  });
  const read = (...events: [string, object][]) =>
    recordOf([
      {
        workflowId: 'w',
        runId: 'r',
        events: events.map(([name, attributes], index) => ({
          eventId: `${index + 1}`,
          eventTime: iso(index),
          [`${name}EventAttributes`]: attributes,
        })),
      },
    ]);
  const started = (name: string, input: object, more = {}): [string, object] => [
    'workflowExecutionStarted',
    { workflowType: { name }, input: payloads(input), ...more },
  ];

  test('of a release whose first run has expired still has its change and revision', () => {
    const brief = { change: { images: [], fields: ['create secret/b'] }, report: { revision: 2 } };
    expect(read(started('release', { brief }, { continuedExecutionRunId: 'gone' }))).toMatchObject({
      change: brief.change,
      release: brief.report,
    });
  });

  test('has one approval for a signal that went to two stages', () => {
    const signal = { signalName: 'approve', input: payloads({ step: 'go', actor: 'ann' }) };
    const to = (stage: string): [string, object] => [
      'signalExternalWorkflowExecutionInitiated',
      { ...signal, workflowExecution: { workflowId: `w/${stage}/default/0` } },
    ];
    const arrives: [string, object] = ['workflowExecutionSignaled', { ...signal, identity: '1@desk' }];
    expect(read(started('release', { name: 'shop' }), arrives, to('a'), to('b'))).toMatchObject({
      target: 'release/shop',
      approvals: [{ actor: 'ann', identity: '1@desk', at: iso(1), passedTo: ['a', 'b'] }],
    });
  });

  test('of a stage that was terminated in its first step does not say that nothing changed', () => {
    const step: [string, object] = ['activityTaskScheduled', { activityType: { name: 'applyStep' } }];
    expect(read(started('apply', {}), step, ['workflowExecutionTerminated', {}]).message).toContain('half way');
  });
});
