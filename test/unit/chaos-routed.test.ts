import { describe, expect, test } from 'vitest';
import { FAULT_TYPES, ROUTED_FAULT_TYPES } from '../chaos/draw.js';
import { drawRouted, isRoutedSeed } from '../chaos/draw-routed.js';
import { judgeDrains } from '../chaos/referee/drains.js';
import { judgeCourse, judgeEnd } from '../chaos/referee/index.js';
import { replay } from '../chaos/referee/replay.js';
import { KINDS, manifestOf, V1, V2 } from '../support/workloads.js';

test('seeds from 100000 are routed, and 200 of them have every kind, fault and step that suits a route', () => {
  expect([99_999, 100_000, 100_999, 101_000].filter(isRoutedSeed)).toEqual([100_000, 100_999]);
  const draws = Array.from({ length: 200 }, (_, index) => drawRouted(100_000 + index));
  expect(drawRouted(100_007)).toEqual(draws[7]);
  const all = (part) => new Set(draws.flatMap(part));
  expect(all(({ kind }) => kind)).toEqual(new Set(KINDS));
  expect(all(({ faults }) => faults.map(({ type }) => type))).toEqual(new Set([...FAULT_TYPES, ...ROUTED_FAULT_TYPES]));
  expect(all(({ steps }) => steps.flatMap(Object.keys))).toEqual(
    new Set(['weight', 'header', 'replicas', 'wait', 'approval']),
  );
  expect(all(({ routing }) => routing.rules ?? 0)).toEqual(new Set([0, 1, 2]));
});

/** One pod of a ReplicaSet is replaced, by way of weight 50. Each line is a name, then a size, a state or backends. */
const SOUND = [
  ...[
    'web made',
    'old 1',
    'old-a ready',
    'route web=1',
    'lock open',
    'stable made',
    'route stable=100',
    'new 1 marked',
  ],
  ...['canary made', 'route stable=100 canary=0', 'new-a ready', 'route stable=50 canary=50'],
  ...['route stable=0 canary=100', 'old-a draining', 'old 0', 'later', 'old-a gone', 'new 1', 'lock closed'],
  ...['route web=1 again', 'stable gone', 'canary gone', 'old gone', 'lock gone'],
];
const SELECTORS = { web: {}, stable: { hash: 'old' }, canary: { hash: 'new' } };

function routeOf(words: string[], generation: number) {
  const backendRefs = words.flatMap((word) => {
    const [name, weight] = word.split('=');
    return weight ? { name, weight: Number(weight) } : [];
  });
  const byHeader = { matches: [{ headers: [{ name: 'x-canary' }] }], backendRefs: [{ name: 'canary', weight: 0 }] };
  const annotations = words.includes('noted') ? { note: 'left' } : undefined;
  const rules = [{ backendRefs }, ...(words.includes('header') ? [byHeader] : [])];
  return { kind: 'HTTPRoute', metadata: { name: 'web', uid: 'route', generation, annotations }, spec: { rules } };
}

function objectOf(line: string, version: number) {
  const [name = '', ...words] = line.split(' ');
  const [state, hash] = [words[0], name.slice(0, 3)];
  const image = hash === 'old' ? V1 : V2;
  const metadata = { name, uid: name, annotations: words[1] && { 'rollward/fence': 'id/1/1' } };
  if (name === 'route') return routeOf(words, version);
  if (name in SELECTORS) return { kind: 'Service', metadata, spec: { selector: { app: 'web', ...SELECTORS[name] } } };
  if (name === 'lock') {
    const record = { id: 'id', epoch: 1, owner: { workflowId: 'first' }, ending: state !== 'open' };
    return { kind: 'Lease', metadata: { ...metadata, annotations: { 'rollward/lock': JSON.stringify(record) } } };
  }
  if (!name.includes('-')) return { ...manifestOf('ReplicaSet', { image, replicas: Number(state) || 0 }), metadata };
  const labels = { app: 'web', ...(state === 'draining' ? { 'rollward/draining': 'id' } : { hash }) };
  const status = { conditions: [{ type: 'Ready', status: state === 'failing' ? 'False' : 'True' }] };
  return { kind: 'Pod', metadata: { ...metadata, labels }, spec: { containers: [{ image }] }, status };
}

const ROUTING = { rules: 1, propagationMs: 1000 };
const DRAW = { kind: 'ReplicaSet', size: 1, limits: { maxSurge: 1 }, steps: [], features: {}, routing: ROUTING };

/** Events are 100 ms apart, and `later` is 10 s. */
function historyOf(lines: string[], told = {}): [any, any[]] {
  let at = 0;
  const entries = lines.flatMap((line, version) => {
    at += line === 'later' ? 10_000 : 100;
    return line === 'later' ? [] : [{ object: objectOf(line, version), deleted: line.endsWith('gone'), version, at }];
  });
  const attempts = [{ id: 'first', image: V2, result: { outcome: 'succeeded', findings: [] } }];
  const calm = { deleted: new Set(), resizes: [], delays: [], outages: [], approvals: [], failedQueries: [] };
  return [{ draw: DRAW, attempts, ...calm, ...told }, entries];
}

/** What the referee says if these lines take the place of those of the sound rollout. */
function judge(changes: Record<string, string[]>, told = {}) {
  const history = historyOf(
    SOUND.flatMap((line) => changes[line] ?? line),
    told,
  );
  return [...judgeCourse(...history), ...judgeEnd(...history)].map(({ promise, message }) => `${promise}: ${message}`);
}

describe('the chaos referee, behind a route,', () => {
  const failing = (...then: string[]) => ({
    'route stable=0 canary=100': ['new-a failing', ...then, 'new-a ready', 'route stable=0 canary=100'],
  });
  const restoredEarly = { later: ['route web=1', 'later'] };
  const gated = (weight: number) => ({
    draw: { ...DRAW, steps: [{ weight }, { approval: 'qa' }] },
    approvals: [{ image: V2, version: SOUND.indexOf('route stable=50 canary=50') }],
  });

  test.for<[string, Parameters<typeof judge>]>([
    ['a sound rollout', [{}]],
    ['a canary that fails while it has weight', [failing()]],
    ['a weight for a canary that has just failed', [{ 'new-a ready': ['new-a ready', 'new-a failing'], ...failing() }]],
    ['a drain that a sync of the route undoes', [restoredEarly, { reapplied: [SOUND.indexOf('later')] }]],
    ['a drain that the chaos cuts short', [{ later: [] }, { deleted: new Set(['old-a']) }]],
    ['a weight within its step', [{}, gated(50)]],
  ])('accepts %s', ([, history]) => {
    expect(judge(...history)).toEqual([]);
  });

  test.for<[string, Parameters<typeof judge>, RegExp]>([
    ['a backend that is not there yet', [{ 'stable made': [] }], /^8: .* stable, which does not exist/],
    [
      'a copy that goes before the route is restored',
      [{ 'lock closed': ['lock closed', 'canary gone'] }],
      /^8: .* canary, which does not exist/,
    ],
    [
      'a weight before the first ready pod',
      [{ 'new-a ready': ['route stable=95 canary=5', 'new-a ready'] }],
      /^8: The write of HTTPRoute .* canary with requests and no ready pod/,
    ],
    [
      'a header before the first ready pod',
      [{ 'new-a ready': ['route stable=100 canary=0 header', 'new-a ready'] }],
      /^8: The write of HTTPRoute .* canary with requests and no ready pod/,
    ],
    [
      'a drain of the last pod of a side with weight',
      [{ 'route stable=0 canary=100': [] }],
      /^8: The write of Pod old-a .* stable with requests and no ready pod/,
    ],
    ['a weight that stays on a failed canary', [failing('later', 'later', 'later')], /^8: .* still got requests/],
    ['a drain that is cut short', [{ later: [] }], /^8: .* 200 ms into its drain of 1000 ms/],
    ['a drained pod that gets requests again', [restoredEarly], /^8: .* after a drain, while Service web/],
    ['a drain below the floor', [{ 'new-a ready': ['old-a draining', 'new-a ready'] }], /^1: .* below the floor of 1/],
    ['a weight past its step', [{}, gated(25)], /^6: .* past its step/],
    ['a route with another weight', [{ 'route web=1 again': ['route web=100'] }], /^4: The route is/],
    ['a note on the route', [{ 'route web=1 again': ['route web=1 noted'] }], /^4: The route is/],
    ['a copy that stays', [{ 'canary gone': [] }], /^4: Service canary still exists/],
    ['a pod that drains for ever', [{ 'old-a gone': [] }], /^4: Pod old-a is still draining/],
  ])('finds %s', ([, history, words]) => {
    expect(judge(...history)).toContainEqual(expect.stringMatching(words));
  });
});

test('with no route, the referee finds a pod that is stopped undrained, even if it has just turned ready', () => {
  const judgeStop = (...lines: string[]) => {
    const [story, entries] = historyOf(['web made', ...lines, 'old-a gone'], {
      draw: { ...DRAW, routing: { drainMs: 1000 } },
    });
    return judgeDrains(story, replay(entries)).map(({ message }) => message);
  };
  expect(judgeStop('old-a ready', 'lock open')).toEqual([expect.stringContaining('with no drain')]);
  expect(judgeStop('lock open', 'old-a ready', 'later')).toEqual([expect.stringContaining('with no drain')]);
  expect(judgeStop('lock open', 'old-a ready')).toEqual([expect.stringContaining('with no drain')]);
  expect(judgeStop('lock open')).toEqual([]);
});
