import { expect, test } from 'vitest';
import { editContainer } from '../../src/manifests/container-edit.js';
import { parseSchedulerRequest } from '../../src/model/scheduler-request.js';
import { judgeOutsideUpgrade } from '../../src/scheduler/outside-upgrade.js';
import { commandLine, originOf, runsInShell, withFlags } from '../../src/scheduler/pod-setup.js';
import { planUpgrade } from '../../src/scheduler/upgrade.js';
import { checkLeaders, checkSkew, maskKeys } from '../../src/scheduler/upgrade-rules.js';

const lock = (type: string, name = 'mine') => ({ type, name, namespace: 'kube-system' });

test.for([
  [lock('leases'), lock('leases'), false],
  [lock('endpoints'), lock('endpointsleases'), false],
  [lock('configmapsleases'), lock('leases'), false],
  [lock('endpoints'), lock('leases'), true],
  [lock('configmaps'), lock('endpointsleases'), true],
  [lock('leases'), lock('leases', 'other'), true],
  [null, null, true],
] as const)('from lock %j to %j, a full stop is %s', ([before, after, stop]) => {
  expect(checkLeaders({ before, after }, false) !== undefined).toBe(stop);
});

test('pods of a third version take a full stop', () => {
  expect(checkLeaders({ before: lock('leases'), after: lock('leases') }, true)).toBeDefined();
});

test.for([
  [['sh', '-c', 'exec kube-scheduler "--config=/a"'], true],
  [['/usr/bin/env', 'bash', '-e', '-c', 'kube-scheduler --config=/a'], true],
  [['tini', '--', 'sh', '-c', 'kube-scheduler --config=/a'], true],
  [['kube-scheduler', '--config=/a'], false],
] as const)('%j is a shell script: %s', ([command, shell]) => {
  const container = { name: 's', command: [...command] };
  expect([runsInShell(container), commandLine(container).flags]).toEqual([shell, ['--config=/a']]);
});

function upgradeOf(given: object, flags: string[], to: string) {
  const container = { name: 's', image: 'kube-scheduler:v1.21.2', command: ['kube-scheduler', ...flags], ...given };
  const spec = { containers: [container] };
  const live = { name: 'mine', namespace: 'n', spec, container, setup: { flags }, running: [], mixed: false };
  return { spec, ...planUpgrade({ image: `kube-scheduler:v${to}` }, { ...live, apiServerVersion: `v${to}` }) };
}

test('a probe of the plain port moves when that port goes', () => {
  const livenessProbe = { httpGet: { path: '/healthz', port: 10251 }, periodSeconds: 5 };
  const probeOn = (to: string) => {
    const { spec, edit } = upgradeOf({ livenessProbe }, [], to);
    return editContainer({ spec }, edit).spec!.containers[0]!.livenessProbe;
  };
  expect(probeOn('1.22.4')).toEqual(livenessProbe);
  expect(probeOn('1.23.6')).toEqual({ httpGet: { path: '/healthz', port: 10259, scheme: 'HTTPS' }, periodSeconds: 5 });
});

test('a variable in a flag is not copied into the file', () => {
  expect(() => upgradeOf({}, ['--scheduler-name=$(NAME)'], '1.22.4')).toThrow(/refers to a variable/);
});

test.for([
  ['1.23', 'v1.23.6', true],
  ['1.29', 'v1.30.3-eks-2f46c53', true],
  ['1.24', 'v1.23.6', false],
  ['1.21', 'v1.23.6', false],
] as const)('scheduler %s on API server %s: %s', ([scheduler, server, supported]) => {
  const check = expect(() => checkSkew(scheduler, server));
  (supported ? check.not : check).toThrow(/does not support/);
});

test.for([
  [{ command: ['kube-scheduler', '-v=1'] }, { command: ['kube-scheduler', '--x'] }],
  [
    { command: ['hyperkube', 'kube-scheduler'], args: ['-v=1'] },
    { command: ['hyperkube', 'kube-scheduler'], args: ['--x'] },
  ],
  [{ args: ['kube-scheduler', '-v=1'] }, { args: ['kube-scheduler', '--x'] }],
])('the flags of %j are replaced in place', ([given, expected]) => {
  const container = { name: 's', ...given };
  expect(commandLine(container).flags).toEqual(['-v=1']);
  expect(withFlags(container, ['--x'])).toEqual(expected);
});

test.for([
  [{ mountPath: '/etc/s/' }, {}, '/etc/s/a.yaml', 'a.yaml'],
  [{ mountPath: '/etc/s' }, { items: [{ key: 'k', path: 'in/a.yaml' }] }, '/etc/s/in/a.yaml', 'k'],
  [{ mountPath: '/a.yaml', subPath: 'k' }, {}, '/a.yaml', 'k'],
  [{ mountPath: '/etc/s' }, {}, '/etc/sched/a.yaml', undefined],
] as const)('with mount %j and volume %j, %s is key %s', ([mount, volume, path, key]) => {
  const container = { name: 's', volumeMounts: [{ name: 'v', ...mount }] };
  const spec = { containers: [container], volumes: [{ name: 'v', configMap: { name: 'c', ...volume } as any }] };
  expect(originOf(spec, container, path)).toEqual(
    key ? { volume: 'v', configMap: 'c', key } : { elsewhere: 'the image' },
  );
});

test('a scheduler with no file gets one, and editing twice adds nothing', () => {
  const { spec, edit, report, configMap } = upgradeOf(
    {},
    ['--scheduler-name=mine', '--lock-object-name=mine'],
    '1.22.4',
  );

  const once = editContainer({ spec }, edit);
  expect(editContainer(once, edit)).toEqual(once);
  expect(report).toMatchObject({ fullStop: false, profiles: [{ name: 'mine' }] });
  const [edited] = once.spec!.containers;
  const path = edited!.command!.find((word) => word.startsWith('--config='))!.slice('--config='.length);
  expect(originOf(once.spec!, edited!, path)).toMatchObject({
    configMap: configMap!.metadata.name,
    key: 'config.yaml',
  });
});

const replica = (pod: string, image: string, weight: number, rest = {}) => ({
  pod,
  image,
  ready: true,
  verified: true,
  findings: [],
  profiles: [{ name: 'p', scoreWeights: { TaintToleration: weight } }],
  ...rest,
});

test.for([
  ['all right', [replica('a', 'new', 3), replica('b', 'new', 3)], { kind: 'passed' }],
  ['not begun', [replica('a', 'old', 1), replica('b', 'old', 1)], { kind: 'faulty', over: false }],
  ['half way', [replica('a', 'new', 3), replica('b', 'old', 1)], { kind: 'faulty', over: false }],
  ['one is away', [replica('a', 'new', 3)], { kind: 'faulty', over: false }],
  ['over, and wrong', [replica('a', 'new', 3), replica('b', 'new', 1)], { kind: 'faulty', over: true }],
  ['only inferred', [replica('a', 'new', 3), replica('b', 'new', 3, { verified: false })], { kind: 'faulty' }],
] as const)("someone else's upgrade: %s", ([, replicas, expected]) => {
  expect(
    judgeOutsideUpgrade([...replicas], { TaintToleration: 3 }, { replicas: 2, images: ['old'] }, false),
  ).toMatchObject(expected);
});

test.for([
  [{ to: '1.23' }, /either target or selector/],
  [{ target: 'deploy/s' }, /asks for nothing/],
  [{ target: 'deploy/s', to: 1.3 }, /to: 1.3 is not valid/],
  [{ target: 'deploy/s', expect: { A: 1 }, weights: 'keep' }, /weights has no meaning/],
  [{ target: 'rs/s', to: '1.23' }, /only a scheduler that runs as a Deployment/],
] as const)('the input %j is refused', ([input, says]) => {
  expect(() => parseSchedulerRequest(input)).toThrow(says);
});

test("an extender's key is masked", () => {
  const masked = maskKeys('extenders:\n  - tlsConfig:\n      keyData: |\n        c2VjcmV0\n      certFile: /a\n');
  expect(masked).not.toContain('c2VjcmV0');
  expect(masked).toContain('certFile: /a');
});
