import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { type Draw, FAULT_TYPES } from '../chaos/draw.js';
import { drawRelease, isReleaseSeed, OLD_IMAGE } from '../chaos/draw-release.js';
import { judgeCourse, judgeEnd } from '../chaos/referee/index.js';
import type { Entry } from '../chaos/referee/ledger.js';
import type { Story } from '../chaos/referee/story.js';
import { revisionOf } from '../chaos/release-inputs.js';
import { ONE_BY_ONE, V2 } from '../support/workloads.js';

test('seeds from 1000 are releases, and 100 of them have every part and every fault that suits one', () => {
  expect([0, 999, 1000, 1999, 2000].filter(isReleaseSeed)).toEqual([1000, 1999]);
  const draws = Array.from({ length: 100 }, (_, index) => drawRelease(1000 + index));
  expect(drawRelease(1007)).toEqual(draws[7]);
  const drawn = new Set(draws.flatMap(({ faults }) => faults.map(({ type }) => type)));
  expect(FAULT_TYPES.filter((type) => !drawn.has(type))).toEqual(['autoscaler', 'second-rollout']);
  const values = (part: string) => new Set(draws.map(({ release }) => release![part])).size;
  expect(['firstInstall', 'movesSelector', 'third', 'jobExit'].map(values)).toEqual([2, 2, 3, 3]);
});

const WEB = { kind: 'Deployment', size: 1, limits: ONE_BY_ONE, image: V2 };
const RELEASE = { firstInstall: false, reader: { ...WEB, image: OLD_IMAGE }, movesSelector: true, jobExit: 0 };
const DRAW: Draw = { seed: 0, ...WEB, steps: [], spec: {}, faults: [], features: {}, release: RELEASE };
const REVISIONS = { old: revisionOf(DRAW, 'shop', 'old'), new: revisionOf(DRAW, 'shop', 'new') };

/** Each line is a kind, a name and a state. A pod's name has its workload and its revision. */
const INSTALLED = [
  ...['ConfigMap settings old', 'ConfigMap only-old old', 'Service web old', 'Deployment web old'],
  ...['Deployment reader old', 'ReplicaSet web-old 1', 'Pod web-old ready', 'Pod reader-old ready'],
];
const BEGUN = [
  'Lease lock held',
  'Secret ledger open',
  'Secret undo kept',
  'ConfigMap settings new',
  'ConfigMap only-new new',
  'Service web both',
];
const ENDED = ['Secret ledger closed', 'Secret undo gone', 'Lease lock gone'];
const UPGRADE = [
  ...[...BEGUN, 'Pod migrate-a Succeeded', 'Deployment web new', 'ReplicaSet web-new 1', 'Pod web-new ready'],
  ...['ReplicaSet web-old 0', 'Pod web-old stopping', 'Pod reader-new ready', 'Pod reader-old gone', 'Service web new'],
  ...['Pod web-old gone', 'ConfigMap only-old gone', ...ENDED],
];
const ABORTED = [...BEGUN, 'Service web old', 'ConfigMap only-new gone', 'ConfigMap settings old', ...ENDED];

function objectOf(kind: string, name: string, state: string) {
  const [app, age = 'old'] = name.split('-');
  const metadata = { name, uid: `${kind} ${name}` };
  const manifestOf = (age: string, kind: string, name?: string) =>
    REVISIONS[age].find((each) => each.kind === kind && each.metadata.name === name);
  if (kind === 'Lease') return { kind, metadata };
  if (name === 'undo') return { kind, metadata, type: 'rollward/undo-v1' };
  if (name === 'ledger') {
    const gzip = gzipSync(JSON.stringify(state === 'open' ? { open: {} } : {})).toString('base64');
    return { kind, metadata, type: 'rollward/release-v1', data: { gzip } };
  }
  if (app === 'migrate') return { kind, metadata, spec: { restartPolicy: 'Never' }, status: { phase: state } };
  if (state === 'both') return { kind, metadata, spec: { selector: { app } } };
  if (state === 'marked')
    return { ...manifestOf('new', kind, name), metadata: { ...metadata, annotations: { 'rollward/fence': '1' } } };
  if (kind !== 'Pod' && kind !== 'ReplicaSet') return { ...manifestOf(state, kind, name), metadata };
  const { spec } = manifestOf(age, 'Deployment', app);
  if (kind === 'ReplicaSet') return { kind, metadata, spec: { ...spec, replicas: Number(state) } };
  return {
    kind,
    metadata: { ...metadata, ...spec.template.metadata, deletionTimestamp: state === 'stopping' ? 'now' : undefined },
    spec: spec.template.spec,
    status: { phase: 'Running', conditions: [{ type: 'Ready', status: state === 'ready' ? 'True' : 'False' }] },
  };
}

/** What is wrong if these lines take the place of those of a sound run. */
function judge(outcome: string, changes: Record<string, string[]>, told: Partial<Story> = {}, findings: any[] = []) {
  const lines = (outcome === 'succeeded' ? UPGRADE : ABORTED).flatMap((line) => changes[line] ?? line);
  const last = new Map<string, object>();
  const entries = [...INSTALLED, ...lines].map((line, index): Entry => {
    const [kind, name, state] = line.split(' ') as [string, string, string];
    if (state !== 'gone') last.set(kind + name, objectOf(kind, name, state));
    return { object: last.get(kind + name), deleted: state === 'gone', version: index + 1, at: index * 100 };
  });
  const result = { outcome, message: '', findings };
  const story: Story = {
    draw: DRAW,
    revisions: { ...REVISIONS, since: INSTALLED.length },
    pipeline: { id: 'release', image: V2, onConflict: 'refuse', aborted: outcome === 'aborted', result },
    ...{ attempts: [], deleted: new Set(), resizes: [], delays: [], outages: [], approvals: [], failedQueries: [] },
    ...told,
  };
  return [...judgeCourse(story, entries), ...judgeEnd(story, entries)].map(
    ({ promise, message }) => `${promise}: ${message}`,
  );
}

const without = (line: string) => ({ [line]: [] });
const after = (line: string, ...more: string[]) => ({ [line]: [line, ...more] });
const moved = (line: string, earlier: string) => ({ ...without(line), ...after(earlier, line) });

describe('the chaos referee, of a release', () => {
  const floor = moved('Pod reader-old gone', 'Pod web-old stopping');
  const noEndpoint = { 'Service web both': ['Service web new'] };
  const replaced = after('Service web both', 'Pod reader-old-b ready', 'Pod reader-old gone');
  const evicted = { deleted: new Set(['Pod reader-old']) };
  const lost = { 'Service web both': ['Service web both', 'Pod web-old stopping'] };

  test.for<[string, Parameters<typeof judge>, ...RegExp[]]>([
    ['a sound upgrade', ['succeeded', {}]],
    ['a sound way back', ['aborted', {}]],
    ['one workload below its floor', ['succeeded', floor], /^1: Deployment reader: .* below the floor of 1/],
    [
      'one above its ceiling',
      ['succeeded', after('ReplicaSet web-new 1', 'ReplicaSet web-new 2')],
      /^1: Deployment web: .* ceiling of 2/,
    ],
    ['a selector that moves too early', ['succeeded', noEndpoint], /^1: .* left the Service no ready pod/],
    ['a last pod that Rollward stops', ['succeeded', lost], /^1: .* floor/, /^1: .* no ready pod/],
    ['a last pod that the chaos deletes', ['succeeded', lost, { deleted: new Set(['Pod web-old']) }]],
    [
      'pruning while an old pod stops',
      ['succeeded', moved('ConfigMap only-old gone', 'Service web new')],
      /^3: .* old Pod web-old still/,
    ],
    [
      'pruning while a pod has the old configuration',
      ['succeeded', moved('Pod reader-old gone', 'ConfigMap only-old gone')],
      /^3: .* old Pod reader-old still/,
    ],
    ['a success that does not prune', ['succeeded', without('ConfigMap only-old gone')], /^3: .* only-old is left/],
    [
      'a selector that stays half way',
      ['succeeded', without('Service web new')],
      /^3: .* Service web has {"app":"web"}/,
    ],
    [
      'a pod that starts before its configuration changes',
      ['succeeded', moved('Pod reader-new ready', 'Secret undo kept')],
      /^3: .* old Pod reader-new still/,
      /^3: .* reader-new started with the old configuration/,
    ],
    [
      'a pod that is not ready at the end',
      ['succeeded', after('Lease lock gone', 'Pod reader-new failing')],
      /^3: .* 0 are ready and new/,
    ],
    [
      'an object that is made anew',
      ['succeeded', { 'ConfigMap settings new': ['ConfigMap settings gone', 'ConfigMap settings new'] }],
      /^3: .* both revisions have it/,
    ],
    [
      'a Job that runs twice',
      ['succeeded', after('Pod migrate-a Succeeded', 'Pod migrate-b Succeeded')],
      /^2: The Job ran 2 times/,
    ],
    ['a Job that never runs', ['succeeded', without('Pod migrate-a Succeeded')], /^3: .* Job has not completed/],
    [
      'a Job that outlives the way back',
      ['aborted', after('Service web both', 'Pod migrate-a Running')],
      /^3: .* Job is left/,
    ],
    [
      'a way back that leaves what was added',
      ['aborted', without('ConfigMap only-new gone')],
      /^3: .* only-new is left/,
    ],
    [
      'a way back that leaves the configuration',
      ['aborted', without('ConfigMap settings old')],
      /^3: .* settings has {"mode":"new"}/,
    ],
    [
      'a way back that leaves a pod with the new configuration',
      ['aborted', replaced, evicted],
      /^3: .* started with the new configuration/,
    ],
    [
      'the same, if it says so',
      ['aborted', replaced, evicted, [{ code: 'NotUndone', message: 'reader-old-b started' }]],
    ],
    [
      'a way back that prunes',
      ['aborted', after('Service web both', 'ConfigMap only-old gone')],
      /^3: .* by a release that ended as aborted/,
      /^3: .* only-old is missing/,
    ],
    ['a way back with no cause', ['rolled-back', {}], /^3: .* nothing that happened explains it/],
    ['a lock that stays', ['succeeded', without('Lease lock gone')], /^4: Lease lock still/],
    ['an undo Secret that stays', ['aborted', without('Secret undo gone')], /^4: Secret undo still/],
    ['a revision that stays open', ['succeeded', without('Secret ledger closed')], /^4: .* open revision/],
    [
      'a token on a workload',
      ['succeeded', after('Service web new', 'Deployment web marked')],
      /^4: Deployment web still has/,
    ],
    [
      'a token on the Service',
      ['succeeded', after('Service web new', 'Service web marked')],
      /^4: Service web still has/,
    ],
  ])('judges %s', ([, history, ...found]) => {
    expect(judge(...history)).toEqual(found.map((pattern) => expect.stringMatching(pattern)));
  });
});
