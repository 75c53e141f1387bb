import { expect, test } from 'vitest';
import { chooseRevision, heldBy, withVerdict } from '../../src/manifests/revisions.js';
import { unpinned } from '../../src/traffic/service-selector/stale.js';

const target = { kind: 'Deployment', name: 'web' } as const;
const CAUSE = 'kubernetes.io/change-cause';

/** One letter a revision, from 1: `x` for one that did not succeed. */
const history = (letters: string) =>
  letters.split('').map((letter, index) => ({
    number: index + 1,
    kind: 'ReplicaSet',
    controller: `web-${index + 1}`,
    template: { spec: { containers: [{ name: 'app', image: `web:v${index + 1}` }] } },
    failed: letter === 'x',
  }));

test.for([
  ['ooo', 0, 'info', 'Going to revision 2 (web:v2).'],
  ['oox', 0, 'info', 'Going to revision 2 (web:v2).'],
  ['oxo', 0, 'info', 'Going to revision 1 (web:v1). It passes over what did not succeed: revision 2 (web:v2).'],
  ['oxo', 2, 'warning', 'Going to revision 2 (web:v2), which did not succeed before.'],
] as const)('of %s, revision %i is named', ([letters, wanted, severity, message]) => {
  expect(chooseRevision(history(letters).reverse(), wanted, target).finding).toMatchObject({ severity, message });
});

test('with only failures behind it, an undo is refused', () => {
  expect(() => chooseRevision(history('xo'), 0, target)).toThrow('no earlier revision that succeeded');
});

const holder = (name: string, cause?: string) => ({
  apiVersion: 'apps/v1',
  kind: 'ReplicaSet',
  metadata: { name, annotations: cause ? { [CAUSE]: cause } : undefined },
});

test('the stored mark counts only on the revision that it names, and can be taken off', () => {
  const stored = 'app to web:v2 [web-5d9c7 did not succeed]';
  expect(withVerdict(holder('web-5d9c7', 'app to web:v2'), { controller: 'web-5d9c7', failed: true })).toEqual(
    holder('web-5d9c7', stored),
  );
  expect([heldBy(holder('web-5d9c7', stored)).failed, heldBy(holder('web-77f4b', stored)).failed]).toEqual([
    true,
    false,
  ]);
  expect(withVerdict(holder('web-5d9c7', stored), { controller: 'web-5d9c7', failed: false })).toEqual(
    holder('web-5d9c7', 'app to web:v2'),
  );
});

test.for([
  ['by its stored pin', { 'rollward/pin-v1': 'track' }, { app: 'web', 'pod-template-hash': 'a' }],
  ['by the token alone, as release 0.1.0 left it', { 'rollward/fence': 'id/1/2' }, { app: 'web', track: 'blue' }],
  ['not at all, when its owner narrowed it', {}, { app: 'web', track: 'blue', 'pod-template-hash': 'a' }],
] as const)('a Service is widened %s', ([, annotations, selector]) => {
  const spec = { selector: { app: 'web', track: 'blue', 'pod-template-hash': 'a' } };
  const service = unpinned({ apiVersion: 'v1', kind: 'Service', metadata: { name: 'web', annotations }, spec });
  expect([service.spec?.selector, JSON.stringify(service).includes('rollward/')]).toEqual([selector, false]);
});
