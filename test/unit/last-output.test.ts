import { expect, test } from 'vitest';
import { withLog } from '../../src/activities/shared/keep-log.js';
import { logSecretWith } from '../../src/activities/shared/log-secret.js';
import { ApiError } from '../../src/kubernetes/api-error.js';
import { error } from '../../src/model/findings.js';
import { outputLines } from '../../src/planning/diagnosis/last-output.js';

const container = { namespace: 'shop', pod: 'web-1', name: 'app' };

test('the output has both runs and the termination message, with no control characters', () => {
  const status: any = { lastState: { terminated: { message: 'no database' } } };
  expect(outputLines({ previous: 'one\r\n\u001b[2Jtwo\n', current: 'three\n', status }, 100)).toEqual([
    '--- the run before ---',
    'one',
    String.raw`\u001b[2Jtwo`,
    '--- the last run ---',
    'three',
    '--- termination message ---',
    'no database',
  ]);
});

test.for(['same\n', 'unable to retrieve container logs for containerd://abc'])('%j is no earlier run', (previous) => {
  expect(outputLines({ previous, current: 'same\n' }, 100)).toEqual(['--- the last run ---', 'same']);
});

test('a long output keeps its end, and a long line its start', () => {
  const lines = outputLines({ current: `first\n${`${'x'.repeat(5000)}\n`.repeat(9)}last\n` }, 1500);
  expect(lines.slice(1)).toEqual([`${'x'.repeat(1000)}…`, 'last']);
});

test('a Secret of version 1 is added to, and keeps the last five failures', () => {
  const stored = {
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: {
      name: 'rollward-log-deployment-web',
      annotations: { 'logs.rollward/order': 'e.app,d.app,c.app,b.app,a.app' },
    },
    type: 'rollward/log-v1',
    data: { 'a.app': 'YQo=', 'b.app': 'Ygo=', 'c.app': 'Ywo=', 'd.app': 'ZAo=', 'e.app': 'ZQo=' },
  };
  const { metadata, type, data } = logSecretWith(stored, { workload: 'deployment/web' }, container, ['f']);
  expect([metadata.name, type, metadata.annotations, data]).toEqual([
    stored.metadata.name,
    stored.type,
    { 'logs.rollward/order': 'web-1.app,e.app,d.app,c.app,b.app' },
    { ...stored.data, 'a.app': undefined, 'web-1.app': 'Zgo=' },
  ]);
});

test.for([
  ['text', 'does not let Rollward get pods/log'],
  ['create', 'does not let Rollward write a Secret'],
] as const)('a refusal of %s costs the log, is said, and is not quoted', async ([refused, says]) => {
  const api: any = {
    until: () => api,
    text: () => Promise.resolve('a password\n'),
    get: () => Promise.resolve(undefined),
    [refused]: () => Promise.reject(new ApiError(403, 'it holds a password')),
  };
  const finding = await withLog(
    { api },
    { workload: 'deployment/web' },
    { ...error('CrashLoop', 'It exited.'), container },
  );
  expect(finding.remedy).toContain(says);
  expect(finding.remedy).toContain('kubectl logs web-1 -n shop -c app');
  expect(JSON.stringify(finding)).not.toContain('password');
});
