import { describe, expect, test } from 'vitest';
import { warning } from '../../src/model/findings.js';
import { allowsConfigz, otherRights, parseAccount } from '../../src/scheduler/configz-rights.js';
import { judgeReplicas, prevailingProfiles } from '../../src/scheduler/replicas.js';
import { dumpOfConfigz, parseLog } from '../../src/scheduler/running.js';

const DUMP = 'clientConnection:\n  acceptContentTypes: ""\nkind: KubeSchedulerConfiguration\n';
const line = (message: string) => `I1225 16:05:45.357901   11296 configfile.go:72] ${message}\n`;
const json = (fields: object) => `${JSON.stringify({ ts: 1.5, ...fields })}\n`;
const BANNER = `Using component config\n-------Configuration File Contents Start Here------ \n${DUMP}\n------Configuration File Contents End Here------`;
const STARTING = line('"Starting Kubernetes Scheduler" version="v1.23.6"');

describe.each([
  ['1.20', line(`Using component config:\n${DUMP}`)],
  ['1.22', line(`"Using component config" config=${JSON.stringify(DUMP)}`)],
  ['1.23', line(BANNER)],
  ['1.24', line(`"Using component config" config=<\n${DUMP.replace(/^(?=.)/gm, '\t')} >`)],
  ['1.20 as JSON', json({ msg: `Using component config:\n${DUMP}` })],
  ['1.23 as JSON', json({ msg: BANNER })],
  ['1.24 as JSON', json({ msg: 'Using component config', config: DUMP })],
])('a log framed as on %s', (_, record) => {
  const before = line('FLAG: --v="2"');

  test('gives the configuration', () => {
    expect(parseLog(before + record + STARTING).dump?.trim()).toBe(DUMP.trim());
  });

  test('gives none when either end of it is cut off', () => {
    for (let at = record.indexOf('Using') + 1; at < record.length; at++) {
      expect(parseLog(before + record.slice(0, at)).dump).toBeUndefined();
      expect(parseLog(record.slice(at) + STARTING).dump).toBeUndefined();
    }
  });
});

test('a message that only quotes those words is no configuration', () => {
  const quoting = line(`"Bound pod" note="Using component config" config=${JSON.stringify(DUMP)}`);
  expect(parseLog(quoting + STARTING)).toEqual({ version: '1.23' });
});

test.each([
  line('Starting Kubernetes Scheduler version v1.21.2'),
  line('"Starting Kubernetes Scheduler version" version="v1.21.2"'),
  json({ msg: 'Starting Kubernetes Scheduler', version: 'v1.21.2+abc' }),
])('the version is read from %s', (log) => {
  expect(parseLog(log).version).toBe('1.21');
});

test('/configz gives the plugins under the names that a file has, and nothing else', () => {
  const Plugins = { Score: { Enabled: null }, MultiPoint: { Enabled: [{ Name: 'NodeAffinity', Weight: 2 }] } };
  const componentconfig = {
    apiVersion: 'x/v1',
    Profiles: [{ SchedulerName: 'a', Plugins }],
    Extenders: [{ Key: 'k' }],
  };
  expect(dumpOfConfigz(JSON.stringify({ componentconfig }))).toEqual({
    apiVersion: 'x/v1',
    kind: 'KubeSchedulerConfiguration',
    profiles: [
      { schedulerName: 'a', plugins: { score: {}, multiPoint: { enabled: [{ name: 'NodeAffinity', weight: 2 }] } } },
    ],
  });
});

test.each(['ok', '{}', '{"componentconfig":{"DisablePreemption":false,"Profiles":[{"Plugins":null}]}}'])(
  'the /configz answer %s gives nothing',
  (body) => {
    expect(dumpOfConfigz(body)).toBeUndefined();
  },
);

test('only /configz and what every account has are harmless rights', () => {
  const own = { verbs: ['create'], apiGroups: ['authorization.k8s.io'], resources: ['selfsubjectrulesreviews'] };
  const paths = { verbs: ['get'], nonResourceURLs: ['/configz', '/api/*', '/version/'] };
  const harmless = { resourceRules: [own], nonResourceRules: [paths] };
  expect([otherRights(harmless), allowsConfigz(harmless)]).toEqual([[], true]);

  const resourceRules = [
    { ...own, apiGroups: ['*'] },
    { verbs: ['get'], apiGroups: [''], resources: ['secrets'] },
  ];
  const wide = { resourceRules, nonResourceRules: [{ verbs: ['get'], nonResourceURLs: ['*'] }] };
  expect(otherRights(wide)).toEqual(['create selfsubjectrulesreviews.*', 'get secrets', 'get *']);
});

test.each(['reader', 'a/b/c', 'a/..', '/b'])('the account "%s" is refused', (text) => {
  expect(() => parseAccount(text)).toThrow(/namespace\/name/);
});

describe('replicas', () => {
  const replica = (pod: string, NodeAffinity: number, verified = true) => ({
    pod,
    verified,
    profiles: [{ name: 'p', scoreWeights: { NodeAffinity } }],
    findings: verified ? [] : [warning('Unverified', `${pod} is inferred`)],
  });
  const summary = (...args: Parameters<typeof judgeReplicas>) =>
    judgeReplicas(...args).map(({ severity, code }) => `${severity} ${code}`);

  test('an inferred weight never meets an expectation', () => {
    expect(summary([replica('a', 2, false)], undefined)).toEqual(['warning Unverified']);
    expect(summary([replica('a', 2, false)], { NodeAffinity: 2 })).toEqual(['error Unverified']);
    expect(summary([replica('a', 2)], { NodeAffinity: 2 })).toEqual([]);
  });

  test('the verified majority stands for them all', () => {
    const [few, many] = [replica('a', 1), replica('b', 2)];
    const inferred = ['d', 'e', 'f'].map((pod) => replica(pod, 3, false));
    expect(prevailingProfiles([few, ...inferred, many, replica('c', 2)])).toEqual(many.profiles);
  });
});
