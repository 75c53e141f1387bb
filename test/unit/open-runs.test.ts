import { expect, test } from 'vitest';
import { byUrgency, openRunOf, withoutQuietStages } from '../../src/audit/open-runs.js';
import { render } from '../../src/cli/views/formats.js';
import { openRunsView } from '../../src/cli/views/open-runs.js';
import { isOnlyStarting, originOf, progressOfPods, standingOf } from '../../src/planning/standing.js';

const at = (minute: number) => new Date(Date.UTC(2026, 0, 1, 0, minute)).toISOString();
const MOVING = { waitingFor: 'pods', held: false, message: 'Going on.', findings: [], gates: [], progress: null };
const stand = (seen: object, minute = 0, before?: any) =>
  standingOf(originOf({}), { ...MOVING, ...seen } as any, at(minute), before);
const gate = (deadline: string | null = null) => ({ waitingFor: 'approval', gates: [{ name: 'qa', deadline }] });
const PAUSED = { waitingFor: 'resume' };
const row = (workflowId: string, seen: object, minute = 0, parentId?: string) =>
  openRunOf(
    {
      workflowId,
      runId: 'r',
      taskQueue: 'rollward',
      type: 'rollout',
      state: 'open',
      start: Date.parse(at(minute)),
      parentId,
    },
    stand(seen, minute),
  );

test('holds come first, then gates by deadline and by age, then pauses, then the newest', () => {
  const runs = [
    row('held', { ...PAUSED, held: true }, 9),
    row('due-soon', gate(at(100)), 8),
    row('due-later', gate(at(200)), 1),
    row('waited-long', gate(), 2),
    row('waited-less', gate(), 3),
    row('paused', PAUSED),
    row('new', {}, 5),
    row('old', {}, 4),
  ];
  expect(runs.toReversed().sort(byUrgency)).toEqual(runs);
});

test('a stage has a row only if it needs a person for a reason of its own, or its parent has none', () => {
  const runs = [
    row('p', PAUSED),
    row('paused-with-it', PAUSED, 0, 'p'),
    row('moving', {}, 0, 'p'),
    row('gated', gate(), 0, 'p'),
    row('q', {}),
    row('paused-alone', PAUSED, 0, 'q'),
    row('orphan', {}, 0, 'gone'),
  ];
  expect(withoutQuietStages(runs).map(({ id }) => id)).toEqual(['p', 'gated', 'q', 'paused-alone', 'orphan']);
});

test.for<[string, object, object, number]>([
  ['nothing has moved', {}, { change: { images: [], fields: ['a'] } }, 0],
  ['the pods have moved', {}, { progress: { done: 1 } }, 5],
  ['other stages move beside a gate', gate(), { ...gate(), waitingFor: 'pods', progress: { done: 1 } }, 0],
  ['a run at a gate is held', gate(), { ...gate(), ...PAUSED, held: true }, 5],
])('when %s, the wait counts from the right minute', ([, first, second, minute]) => {
  expect(stand(second, 5, stand(first)).since).toBe(at(minute));
});

test.for<[string, object | undefined, object, number, number]>([
  ['to the end', undefined, { replicas: 10, keepOld: 0 }, 2, 10],
  ['to a canary', { percent: 20 }, { replicas: 2, keepOld: 8 }, 2, 10],
  ['to a weight that needs one pod more', { weight: 15 }, { replicas: 2, keepOld: 9, whole: 10 }, 2, 10],
  ['beside the old version', { beside: true }, { replicas: 10, keepOld: 10 }, 2, 10],
])("on the way %s, progress is out of the workload's size", ([, halt, bounds, done, total]) => {
  const plan = { start: { old: 10, new: 0 }, steps: [{ old: 10, new: 2 }], bounds };
  expect(progressOfPods({ direction: 'forward', plan, done: 1, halt } as any)).toMatchObject({ done, total });
  expect(progressOfPods({ direction: 'forward', plan, done: 0, halt } as any).done).toBe(0);
});

test.for([null, 'text', { actor: 3, stages: 'x' }, { stages: [null, { rollout: { namespace: 'Not one' } }] }])(
  'an input of %j has no origin',
  (input) => expect(originOf(input)).toEqual({ actor: null, namespaces: [] }),
);

test('the table cuts a digest short, and JSON has all of it', () => {
  const to = `example.com/web@sha256:${'0123456789abcdef'.repeat(4)}`;
  const view = openRunsView([row('id', { change: { images: [{ container: 'web', from: null, to }], fields: [] } })], 0);
  expect(render(view, 'table')).toContain(' web@sha256:0123456789ab ');
  expect(render(view, 'json')).toContain(to);
});

test("the table shows the change, the wait and the deadline, and users' text stays text", () => {
  const images = [{ container: 'web', from: 'web:v1', to: 'example.com/team/web:v2' }];
  const progress = { done: 1, total: 5, unit: 'pods', goingBack: false };
  const run = { ...row('id', { ...gate(at(3000)), change: { images, fields: [] }, progress }), actor: '=1\u001b[2J' };
  const view = openRunsView([run], Date.parse(at(125)) + 7000);
  expect(render(view, 'table').split('\n')[1]!.split(/ {2,}/)).toEqual([
    '-',
    'rollout',
    'web:v2',
    '1/5 pods',
    'APPROVAL: qa',
    '2h5m',
    'in 1d23h',
    '=1\\u001b[2J',
    'id',
  ]);
  expect(render(view, 'csv')).toContain(",'=1");
});

test.for([
  [{ waitingFor: 'lock' }, true],
  [{ waitingFor: 'pods' }, true],
  [{ waitingFor: 'hook' }, false],
  [{ waitingFor: 'resume', held: true }, false],
  [{ waitingFor: 'pods', progress: { done: 0, total: 2, unit: 'pods', goingBack: false } }, false],
  [{ waitingFor: 'lock', gates: [{ name: 'policy:prod', deadline: null }] }, false],
] as const)('a stage with %j is only starting: %s', ([seen, expected]) => {
  expect(isOnlyStarting({ progress: null, gates: [], ...seen } as any)).toBe(expected);
});
