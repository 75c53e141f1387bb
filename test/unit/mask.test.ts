import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { historyFile } from '../../src/audit/archive/files.js';
import { readEntries } from '../../src/audit/archive/read.js';
import { MASK, maskRuns, maskValue } from '../../src/audit/mask.js';
import { recordOf } from '../../src/audit/record.js';
import { ApiError } from '../../src/kubernetes/api-error.js';
import { error } from '../../src/model/findings.js';
import { LAST_APPLIED } from '../../src/model/kubernetes.js';
import { readRecordings } from '../support/recordings.js';

/** A plain word, so that only its place can give it away. */
const SECRET = 'swordfish';
const payload = (text: string, encoding = 'json/plain') => ({
  metadata: { encoding: btoa(encoding) },
  data: btoa(text),
});
const payloads = (...values: unknown[]) => ({ payloads: values.map((value) => payload(JSON.stringify(value))) });
const eventsOf = (...events: object[]) =>
  maskRuns([
    { workflowId: 'w', runId: 'r', events: events.map((event) => ({ eventId: '1', eventTime: '', ...event })) },
  ])[0]!.events;
const opened = (value: unknown) => JSON.stringify(value).replace(/"data":"([^"]+)"/g, (_, data) => atob(data));

describe('a value is masked', () => {
  const workload = (container: object, metadata = {}) => ({
    kind: 'Deployment',
    metadata: { name: 'web', ...metadata },
    spec: { replicas: 2, template: { spec: { containers: [{ name: 'app', image: 'web:v2', ...container }] } } },
  });
  const env = (value: unknown) => [
    { name: 'A', value },
    { name: 'B', valueFrom: { secretKeyRef: { name: 'db', key: 'k' } } },
  ];
  test.for<[string, (value: unknown) => unknown]>([
    ['a container', (value) => ({ manifest: workload({ env: env(value), args: [value], command: [value] }) })],
    ['a probe', (value) => ({ manifest: workload({ livenessProbe: { httpGet: { httpHeaders: [{ value }] } } }) })],
    [
      'metadata',
      (value) => ({ manifest: workload({}, { annotations: { [LAST_APPLIED]: value }, labels: { name: value } }) }),
    ],
    ['a ConfigMap', (value) => ({ manifests: [{ kind: 'ConfigMap', data: { name: value, image: value } }] })],
    ['a custom resource', (value) => ({ object: { kind: 'Database', spec: { user: value, message: value } } })],
    [
      'a Template',
      (value) => ({ manifests: [{ parameters: [{ name: 'P', value }], objects: [workload({ args: [value] })] }] }),
    ],
    ['a list of Secrets', (value) => ({ manifests: [{ kind: 'SecretList', items: [{ stringData: { a: value } }] }] })],
    ['an object in place of an input', (value) => ({ kind: 'Database', metadata: {}, spec: { user: value } })],
    ['a manifest as text', (value) => ({ manifest: value })],
    [
      'a hook',
      (value) => ({
        hooks: { pre: { command: [value], env: env(value), labels: { a: value }, annotations: { a: value } } },
      }),
    ],
    ['env in other forms', (value) => ({ hooks: { pre: { env: { A: value } }, post: { env: [value] } } })],
    [
      'checks',
      (value) => ({ checks: [{ name: 'up', interval: '5s', http: { url: value }, prometheus: { query: value } }] }),
    ],
    [
      'a correction',
      (value) => ({
        stages: [{ name: 'a', clusters: [{ name: 'b', with: { manifest: workload({ args: [value] }) } }] }],
      }),
    ],
    ['carried-over state', (value) => ({ version: 1, request: { steps: [{ check: { job: { command: [value] } } }] } })],
    [
      "a release's task",
      (value) => ({ release: { name: 'shop', manifests: [{ kind: 'Secret', stringData: { name: value } }, value] } }),
    ],
    [
      "a release's settings, as a pipeline's stage",
      (value) => {
        const hooks = { pre: { command: [value], env: env(value), labels: { a: value } } };
        const workloads = { 'deploy/web': { hooks, maxSurge: 1 }, labels: { a: value } };
        return { stages: [{ name: 'a', release: { defaults: { hooks, verifyFor: '5s' }, workloads } }] };
      },
    ],
    ['what only looks like a reference', (value) => ({ objects: [{ kind: 'Secret', token: value }] })],
    ["what only looks like an object's place", (value) => ({ object: value, input: { objects: [value] } })],
    ["a scheduler's file", (value) => ({ scheduler: { from: '1.22', file: value } })],
    ['a field that nobody has heard of', (value) => ({ target: 'deploy/web', password: value, db: { name: value } })],
  ])('in %s, and nothing else is', ([, make]) => {
    for (const value of [SECRET, 123_456]) expect(maskValue(make(value))).toEqual(make(MASK));
  });
});

test('what an audit is for stays', () => {
  const input = {
    labels: { env: 'prod' },
    actor: 'Ann Lee',
    reason: 'see https://tracker.test/OPS-1234',
    images: { app: 'web:v2' },
    maxSurge: '25%',
    verifyFor: '1m30s',
    expect: { TaintToleration: 3 },
  };
  expect(maskValue(input)).toBe(input);
});

describe('a sentence', () => {
  const said = (finding: object, more = {}) => maskValue({ ...more, findings: [finding] }).findings[0];

  test.for([
    [
      422,
      `Deployment.apps "web" is invalid: spec.x[0].y: Invalid value: "${SECRET}": no`,
      'spec.x[0].y: Invalid value',
    ],
    [400, `admission webhook "policy.test" denied the request: ${SECRET} is weak`, 'webhook "policy.test" denied'],
    [400, `json: cannot unmarshal ${SECRET}`, MASK],
    [500, `Internal error: ${SECRET}`, MASK],
  ] as const)(
    'keeps only the harmless parts of an answer with status %i, wherever it is repeated',
    ([status, text, kept]) => {
      const finding = new ApiError(status, text).toFinding();
      const failure = {
        message: `Nothing was changed. ${text} ${finding.remedy}`,
        stackTrace: `Error: ${text}\n    at run (file.js:1:1)`,
        applicationFailureInfo: { details: payloads([finding]) },
      };
      const forgiven = payloads({ journal: { findings: [{ ...finding, remedy: '' }] } });
      const masked = opened(eventsOf({ input: forgiven }, { failure }));
      expect(masked).not.toContain(SECRET);
      for (const words of [kept, 'Nothing was changed.', finding.remedy, 'at run'])
        expect(masked).toContain(JSON.stringify(words).slice(1, -1));
    },
  );

  test.for([
    error('AdmissionDenied', 'The API server refuses it.', '', [`the policy dislikes ${SECRET}`]),
    error('InvalidInput', 'It cannot parse the query.', '', [`up{token="${SECRET}"`]),
    error('BindsNothing', 'It did not bind.', '', [`E0101 extender said ${SECRET}`]),
    error('NotReady', 'It is not ready.', '', [`container app: Readiness probe failed: Get "http://pod/?t=${SECRET}"`]),
    error('ImagePull', 'It cannot pull.', '', [
      `Get "https://me:${SECRET}@registry.test/${SECRET}?sig=${SECRET}": 403`,
    ]),
    error('NotReady', 'database/db has failed: its condition Stalled is True (Auth).', '', [`bad password ${SECRET}`]),
    error('NotReady', `database/db has failed: its condition Stalled is True (Login) as ${SECRET}).`),
    error('InvalidInput', `hooks.pre.command: "migrate ${SECRET}" is not valid.`),
    error('CheckInconclusive', `The API server refused: no ${SECRET}`),
    error('StageFailed', `It was refused. admission webhook "a" denied the request: ${SECRET}`),
    { ...error('CrashLoop', 'It exited.'), log: [SECRET] },
  ])('of $code keeps no value: $message', (finding) => {
    expect(JSON.stringify(said(finding))).not.toMatch(new RegExp(`${SECRET}|"log"`));
  });

  test("keeps a condition's reason that is one word", () => {
    const finding = error('NotReady', 'database/db has failed: its condition Stalled is True (AuthFailed).');
    expect(said(finding)).toBe(finding);
  });

  test('that repeats a masked value loses that, but not a name or a common word', () => {
    const manifest = {
      metadata: { name: 'shop-v2', labels: { app: 'shop-v2' } },
      data: { a: 'exit --key=s3cr3t-k3y' },
    };
    expect(said(error('Converted', 'In shop-v2, exit has s3cr3t-k3y.'), { manifest })).toMatchObject({
      message: `In shop-v2, exit has ${MASK}.`,
    });
  });
});

test('a payload that is text, a header, an unknown error and what cannot be decoded are withheld', () => {
  const events = eventsOf(
    { input: payloads(`kind: Pod\nenv:\n- value: ${SECRET}\n`), header: { fields: { token: payload(`"${SECRET}"`) } } },
    { input: payload(SECRET, 'binary/plain') },
    { input: payload(`{"env": [{"value": "${SECRET}"`) },
    { failure: { message: `Unexpected token in ${SECRET}`, applicationFailureInfo: { type: 'SyntaxError' } } },
    { lastHeartbeatDetails: payloads({ message: `Retrying: Secret "db" is invalid: ${SECRET}` }) },
    { completionCallbacks: [{ nexus: { header: { token: SECRET } } }] },
  );
  expect(opened(events)).not.toContain(SECRET);
});

test('the recorded histories give the same records when they are masked, and so does masking a record', () => {
  const archive = 'test/recorded/0.1.0/archive';
  const entries = [...readEntries(archive, [])];
  expect(entries.length).toBeGreaterThan(5);
  for (const { record, histories } of entries) {
    const runs = histories.map(({ runId, sha256 }) => ({
      workflowId: record.id,
      runId,
      ...JSON.parse(readFileSync(join(archive, historyFile(sha256)), 'utf8')),
    }));
    expect(recordOf(maskRuns(runs))).toEqual(recordOf(runs));
    expect(maskValue(record)).toEqual(record);
  }
});

test('nor does masking change the record of any recorded path, unless the API server is quoted in it', () => {
  const changed = Object.entries(readRecordings('test/recorded/0.1.0-paths'))
    .filter(([, { key }]) => !key)
    .flatMap(([, { closed }]) => closed.map((run) => [{ ...run, runId: 'r' }]))
    .map((runs) => [recordOf(runs), recordOf(maskRuns(runs))].map((record) => JSON.stringify(record)))
    .filter(([before, after]) => before !== after);
  expect(changed.map(([before]) => before)).toEqual([expect.stringContaining('is invalid')]);
});

test("a stage's word that it is verifying is no person's act", () => {
  const signal = (signalName: string) => ({
    eventId: '1',
    eventTime: '2026-01-01T00:00:00Z',
    workflowExecutionSignaledEventAttributes: { signalName, input: payloads({ workflowId: 'child' }) },
  });
  const { events } = recordOf([{ workflowId: 'w', runId: 'r', events: [signal('verifying'), signal('pause')] }]);
  expect(events.map(({ message }) => message)).toEqual(['The signal pause arrived.']);
});
