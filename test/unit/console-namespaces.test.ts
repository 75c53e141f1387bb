// The console finds a run's namespaces in its masked history. A name that is masked would hide the run from its own team.
import { expect, test } from 'vitest';
import { maskRuns } from '../../src/audit/mask.js';
import { recordOf } from '../../src/audit/record.js';
import { namespacesIn } from '../../src/console/server/namespaces.js';
import { type RecordedRun, readRecordings, valueOf } from '../support/recordings.js';

function namespacesOf({ workflowId, events }: RecordedRun) {
  const runs = maskRuns([{ workflowId, runId: 'run', events }]);
  return namespacesIn({ record: recordOf(runs), runs });
}

const payloads = (value: object) => ({
  payloads: [{ metadata: { encoding: btoa('json/plain') }, data: btoa(JSON.stringify(value)) }],
});
const event = (name: string, attributes: object) => ({
  eventId: '1',
  eventTime: '2026-03-01T00:00:00Z',
  [`${name}EventAttributes`]: attributes,
});
const started = (name: string, input: object, more = {}) =>
  event('workflowExecutionStarted', { workflowType: { name }, input: payloads(input), ...more });
const signalled = (payload: object) => event('workflowExecutionSignaled', { input: payloads(payload) });
const inShop = { name: 'web', rollout: { namespace: 'shop' } };
const settings = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'settings', namespace: 'blog' } };

test.for<[string, object[], string[]]>([
  ['a default that no stage uses', [started('pipeline', { namespace: 'blog', stages: [inShop] })], ['shop']],
  ['a stage that names none', [started('pipeline', { stages: [inShop, { rollout: {} }] })], ['default', 'shop']],
  [
    "a cluster's own settings",
    [started('pipeline', { stages: [{ ...inShop, clusters: [{ name: 'eu', with: { namespace: 'blog' } }] }] })],
    ['blog', 'shop'],
  ],
  ['an object', [started('apply', { namespace: 'shop', manifests: [settings] })], ['blog', 'shop']],
  [
    'a correction',
    [started('pipeline', { stages: [inShop] }), signalled({ with: { namespace: 'blog' } })],
    ['blog', 'shop'],
  ],
  [
    'inherited stages',
    [
      started('pipeline', { stages: [inShop] }),
      signalled({ estate: { stages: [{ slots: [{ namespace: 'blog' }] }] } }),
    ],
    ['blog', 'shop'],
  ],
  ['a plan that has expired', [started('release', { namespace: 'shop' }, { continuedExecutionRunId: 'gone' })], ['*']],
])('the namespaces of a run with %s', ([, events, expected]) => {
  expect(namespacesOf({ workflowId: 'run', events })).toEqual(expected);
});

test('each recorded pipeline and release has the one namespace of its scenario', () => {
  const scenarios = ['0.1.0-later', '0.1.0-releases'].flatMap((folder) =>
    Object.values(readRecordings(`test/recorded/${folder}`)),
  );
  const runs = scenarios.flatMap(({ closed }) => closed);
  const firstRuns = runs.filter(
    ({ events }) => !events[0].workflowExecutionStartedEventAttributes.continuedExecutionRunId,
  );
  expect(firstRuns.length).toBeGreaterThan(20);
  for (const run of firstRuns) {
    const { namespace } = valueOf(run.events[0].workflowExecutionStartedEventAttributes.input.payloads[0]);
    expect(namespacesOf(run), run.workflowId).toEqual([namespace]);
  }
});
