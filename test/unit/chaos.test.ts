import { describe, expect, test } from 'vitest';
import { type Draw, draw, FAULT_TYPES } from '../chaos/draw.js';
import { judgeCourse, judgeEnd } from '../chaos/referee/index.js';
import type { Entry } from '../chaos/referee/ledger.js';
import type { Story } from '../chaos/referee/story.js';
import { IN_PLACE_KINDS, KINDS, manifestOf, ONE_BY_ONE, V1, V2 } from '../support/workloads.js';

test('a seed gives the same draw each time, and 300 of them have every kind, fault and feature', () => {
  const draws = Array.from({ length: 300 }, (_, seed) => draw(seed));
  expect(draw(7)).toEqual(draws[7]);
  expect(new Set(draws.map(({ kind }) => kind))).toEqual(new Set([...KINDS, ...IN_PLACE_KINDS]));
  expect(new Set(draws.flatMap(({ faults }) => faults.map(({ type }) => type)))).toEqual(new Set(FAULT_TYPES));
  for (const feature of Object.keys(draws[0]!.features))
    expect(draws.filter(({ features }) => features[feature] !== undefined).length, feature).toBeGreaterThan(10);
});

/** A rollout of two pods of a ReplicaSet, one by one. Each line is a name, then a size or a state. */
const SOUND = [
  ...['old 2', 'old-a ready', 'old-b ready', 'lock open', 'new 1 marked', 'new-a ready', 'old 1', 'old-a gone'],
  ...['new 2', 'new-b ready', 'old 0', 'old-b gone', 'lock closed', 'old gone', 'lock gone'],
];

function objectOf(line: string) {
  const [name = '', state, marked] = line.split(' ');
  const image = name.startsWith('old') ? V1 : V2;
  const metadata = { name, uid: name, annotations: marked && { 'rollward/fence': 'id/1/1' } };
  if (name === 'lock') {
    const record = {
      id: 'id',
      epoch: 1,
      owner: { workflowId: 'first' },
      ending: state === 'open' ? undefined : 'finish',
    };
    return { kind: 'Lease', metadata: { ...metadata, annotations: { 'rollward/lock': JSON.stringify(record) } } };
  }
  if (name === 'claim') return { kind: 'PersistentVolumeClaim', metadata };
  if (name.includes('hook'))
    return { kind: 'Pod', metadata, spec: { restartPolicy: 'Never' }, status: { phase: state } };
  if (!name.includes('-')) return { ...manifestOf('ReplicaSet', { image, replicas: Number(state) || 0 }), metadata };
  const status = { conditions: [{ type: 'Ready', status: state === 'ready' ? 'True' : 'False' }] };
  return { kind: 'Pod', metadata, spec: { containers: [{ image }] }, status };
}

const DRAW = { kind: 'ReplicaSet', size: 2, limits: ONE_BY_ONE, steps: [], features: {} } as unknown as Draw;

/** The promises that are broken if these lines take the place of those of the sound rollout. Events are 100 ms apart. */
function judge(changes: Record<string, string[]>, told: Partial<Story> = {}, outcome = 'succeeded') {
  let at = 0;
  const entries = SOUND.flatMap((line) => changes[line] ?? line).flatMap((line, version): Entry[] => {
    at += line === 'later' ? 10_000 : 100;
    return line === 'later' ? [] : [{ object: objectOf(line), deleted: line.endsWith('gone'), version, at }];
  });
  const story: Story = {
    draw: DRAW,
    attempts: [{ id: 'first', image: V2, onConflict: 'refuse', result: { outcome, message: '', findings: [] } }],
    ...{ deleted: new Set(), resizes: [], delays: [], outages: [], approvals: [], failedQueries: [], ...told },
  };
  return [...new Set([...judgeCourse(story, entries), ...judgeEnd(story, entries)].map(({ promise }) => promise))];
}

describe('the chaos referee', () => {
  const tooEarly = { 'new-a ready': ['new-a starting'], 'new 2': ['new-a ready', 'new 2'] };
  const lost = (...then: string[]) => ({
    'old 1': ['old-b failing', ...then, 'old 1'],
    'new 2': ['old-b ready', 'new 2'],
  });
  const always = { from: 0, to: Infinity };
  const gated = (version: number, more = {}) => ({
    draw: { ...DRAW, steps: [{ replicas: 1 }, { approval: 'qa' }] },
    approvals: [{ image: V2, version }],
    ...more,
  });
  const pushed = { resizes: [{ version: 7, size: 2 }] };
  const failedQueries = [{ id: 'first', from: 0, to: 1, message: 'It failed.' }];

  test.for<[string, Parameters<typeof judge>, number[]]>([
    ['a sound rollout', [{}], []],
    ['a pod that goes before its successor is ready', [tooEarly], [1]],
    ['the same pod, deleted by the chaos', [tooEarly, { deleted: new Set(['old-a']) }], []],
    [
      'the same pod, while Temporal is down',
      [tooEarly, { outages: [{ type: 'temporal-restart', ...always }] }],
      [1, 5],
    ],
    ['a step just after a pod has failed', [lost()], []],
    ['a step long after a pod has failed', [lost('later')], [1]],
    ['the same step, from a frozen worker', [lost('later'), { outages: [{ type: 'worker-stop', ...always }] }], []],
    ['a total above the ceiling', [{ 'old 1': ['new 2', 'old 1'] }], [1]],
    ['a second controller', [{ 'new 2': ['newer 0', 'newer gone', 'new 2'] }], [2]],
    ['a fresh start', [{ 'new-a ready': ['new 0', 'new 1', 'new-a ready'] }], [2]],
    ['a success while an old pod runs', [{ 'old-b gone': [], 'old gone': ['old-b gone', 'old gone'] }], [3]],
    ['a rollback that was none', [{}, {}, 'rolled-back'], [3]],
    ['a failure with no cause', [{}, {}, 'failed'], [3]],
    ['a step after its approval', [{}, gated(8)], []],
    ['a step before its approval', [{}, gated(9)], [6]],
    ['a success with no approval', [{}, gated(0, { approvals: [] })], [6]],
    ['a canary that is pushed just before its approval', [{}, gated(9, pushed)], []],
    [
      'a canary that is pushed, and left there',
      [{ 'old 0': ['later', 'later', 'later', 'old 0'] }, gated(9, pushed)],
      [6],
    ],
    ['a claim that is deleted', [{ 'old gone': ['old gone', 'claim made', 'claim gone'] }], [7]],
    ['a hook that runs twice', [{ 'lock open': ['lock open', 'a-hook-pre Failed', 'b-hook-pre Succeeded'] }], [2]],
    ['a hook that is left running', [{ 'lock open': ['lock open', 'a-hook-pre Running'] }], [4]],
    ['a query that fails', [{}, { failedQueries }], [2]],
    [
      'a query that fails while Temporal is down',
      [{}, { failedQueries, outages: [{ type: 'temporal-restart', ...always }] }],
      [],
    ],
    ['a lock that stays', [{ 'lock gone': [] }], [4]],
    ['a token that stays', [{ 'new 2': ['new 2 marked'] }], [4]],
  ])('judges %s', ([, history, promises]) => {
    expect(judge(...history)).toEqual(promises);
  });
});
