import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { formatDuration, parseDuration } from '../../src/model/duration.js';
import type { Problem } from '../../src/model/findings.js';
import { SCALAR_FIELDS } from '../../src/model/input-fields.js';
import { inputSchema } from '../../src/model/input-schema.js';
import { parseRequest } from '../../src/model/request.js';
import { manifestOf } from '../support/workloads.js';

const valid = { target: 'deploy/web', image: 'web:v2' };

function complaint(input: unknown) {
  try {
    return JSON.stringify(parseRequest(input));
  } catch (thrown) {
    return (thrown as Problem).findings.map(({ message, remedy }) => `${message} ${remedy}`).join('\n');
  }
}

test.for([
  ['500ms', 500],
  ['30s', 30_000],
  ['1h30m', 5_400_000],
  ['2d', 172_800_000],
  ['1.5h', 5_400_000],
  [90, 90_000],
  ['0.25', 250],
  [0, 0],
  ['', undefined],
  ['-1s', undefined],
  [-1, undefined],
  ['5 minutes', undefined],
  ['1m30', undefined],
  ['s', undefined],
  ['1e3', undefined],
] as const)('the duration %j is %s ms', ([text, milliseconds]) => {
  expect(parseDuration(text)).toBe(milliseconds);
  if (milliseconds !== undefined) expect(parseDuration(formatDuration(milliseconds))).toBe(milliseconds);
});

test.for([
  [{ ...valid, max_surge: 1 }, 'Did you mean maxSurge?'],
  [{ ...valid, maxUnavailable: '101%' }, 'maxUnavailable: "101%" is not valid'],
  [{ ...valid, replicas: 1.5 }, 'replicas: 1.5 is not valid'],
  [{ ...valid, replicas: null }, 'replicas: null is not valid'],
  [{ ...valid, progressDeadline: 0 }, 'a duration above 0'],
  [{ ...valid, image: 'web v2' }, 'image: "web v2" is not valid'],
  [{ ...valid, onFailure: 'retry' }, 'one of rollback, hold'],
  [{ ...valid, strategy: 'recreate', maxSurge: 1 }, 'maxSurge has no meaning with strategy recreate'],
  [{ ...valid, restart: true }, 'image and restart cannot be combined'],
  [{ ...valid, leaveOld: true }, 'leaveOld is for bare controllers'],
  [{ ...valid, target: 'web' }, 'not of the form kind/name'],
  [{ ...valid, target: 'cronjob/web' }, 'cannot roll a "cronjob"'],
  [{ ...valid, target: 'deploy/..' }, 'not a Kubernetes name'],
  [{ target: 'deploy/web' }, 'asks for no change'],
  [{ target: 'deploy/web', newController: 'web-2' }, 'only between bare'],
  [{ target: 'rc/web', newController: 'web' }, 'the target itself'],
  [{ target: 'deploy/api', manifest: manifestOf('Deployment') }, 'the manifest describes deployment/web'],
  [
    { namespace: 'a', manifest: { ...manifestOf('Deployment'), metadata: { name: 'web', namespace: 'b' } } },
    'the manifest says b',
  ],
  [{ manifest: manifestOf('Deployment', { container: { args: ['x'.repeat(300_000)] } }) }, 'the limit is 200 KiB'],
  [{ manifest: { kind: 'Deployment' } }, 'manifest.apiVersion is missing'],
] as const)('an input is refused, saying $1', ([input, says]) => {
  expect(complaint(input)).toContain(says);
});

test('two requests are the same when they differ only in spelling, or in who asked and why', () => {
  const { digest } = parseRequest({ ...valid, rollDelay: '1m', replicas: 3 });
  const same = {
    replicas: '3',
    rollDelay: 60,
    image: 'web:v2',
    target: 'Deployment.apps/web',
    namespace: 'default',
    leaveOld: false,
  };
  expect(
    parseRequest({ ...same, actor: 'a', reason: 'r', labels: { a: 'b' }, onConflict: 'wait', onFailure: 'rollback' })
      .digest,
  ).toBe(digest);
  expect(parseRequest({ ...same, onFailure: 'hold' }).digest).not.toBe(digest);
});

test('every field has a flag and is documented', () => {
  const fields = Object.keys(inputSchema.shape);
  expect(fields.filter((field) => !(field in SCALAR_FIELDS)).sort()).toEqual([
    'blueGreen',
    'checks',
    'hooks',
    'images',
    'labels',
    'manifest',
    'namespace',
    'steps',
    'target',
    'traffic',
  ]);
  const reference = readFileSync('docs/reference/rollout.md', 'utf8');
  expect(fields.filter((field) => !reference.includes(`\`${field}\``))).toEqual([]);
});
