import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { textOf } from '../../src/manifests/documents.js';
import type { WeightPolicy } from '../../src/model/scheduler.js';
import { ROLLWARD } from '../../src/sandbox/command.js';
import {
  compareWeights,
  convertSetup,
  flagValue,
  inspectSetup,
  minorOfImage,
  parseExpectations,
  parseVersion,
  type Setup,
  weightsOfDump,
  withFlag,
} from '../../src/scheduler/index.js';
import { assemble, assumeVersion, facts } from '../../src/scheduler/sources.js';
import { refusal } from '../support/manifests.js';
import { run } from '../support/programs.js';

const EXAMPLE = readFileSync('examples/scheduler-1.22.yaml', 'utf8');
const POLICY = readFileSync('examples/scheduler-policy.json', 'utf8');
const RAISED = ['TaintToleration', 'NodeAffinity', 'InterPodAffinity'];

const fileOf = (api: string, body = '') =>
  `apiVersion: kubescheduler.config.k8s.io/${api}\nkind: KubeSchedulerConfiguration\n${body}`;
const withPlugins = (api: string, plugins: object) => fileOf(api, stringify({ profiles: [{ plugins }] }));
const setupOf = (given: string | Partial<Setup>): Setup => ({
  flags: [],
  fileName: 'f',
  ...(typeof given === 'string' ? { file: given } : given),
});
const raised = (weights: Record<string, number>) => RAISED.map((name) => weights[name]);
const codes = ({ findings }: { findings: { code: string }[] }) => findings.map(({ code }) => code);
const inspect = (given: string | Partial<Setup>, version: string) => inspectSetup(setupOf(given), version);

function convert(given: string | Partial<Setup>, from: string, to: string, weights: WeightPolicy = 'adopt') {
  const conversion = convertSetup({ setup: setupOf(given), from, to, weights });
  const said = conversion.findings.map(({ message, remedy }) => `${message} ${remedy}`).join('\n');
  return { ...conversion, config: parse(conversion.file), said };
}

describe('weights', () => {
  test('a v1beta2 file keeps 1, 1, 1 on 1.23, and adopt raises them', () => {
    const stale = inspect(fileOf('v1beta2'), '1.23');
    expect([raised(stale.profiles[0]!.scoreWeights), codes(stale)]).toEqual([[1, 1, 1], ['StaleWeights']]);
    const { file, profiles } = convert(fileOf('v1beta2'), '1.22', '1.23');
    expect([file, raised(profiles[0]!.after)]).toEqual([fileOf('v1beta3'), [3, 2, 2]]);
  });

  test('keep preserves every weight, in a form that has no trap', () => {
    const { file, profiles } = convert(fileOf('v1beta2'), '1.22', '1.25', 'keep');
    expect(profiles[0]!.after).toEqual(profiles[0]!.before);
    expect(codes(inspect(file, '1.25'))).toEqual([]);
  });

  test('adopt keeps custom weights, and moves those that are absent or equal to the default', () => {
    const enabled = [{ name: RAISED[0], weight: 1 }, { name: RAISED[1], weight: 9 }, { name: RAISED[2] }];
    expect(raised(convert(withPlugins('v1beta2', { score: { enabled } }), '1.22', '1.34').profiles[0]!.after)).toEqual([
      3, 9, 2,
    ]);
  });

  test('a relabelled dump is noticed, and only adopt raises its weights', () => {
    const filters = [...RAISED, 'NodeName', 'NodePorts', 'VolumeZone', 'VolumeBinding', 'EBSLimits'];
    const scorers = [...RAISED, 'ImageLocality', 'NodeResourcesFit'];
    const dump = withPlugins('v1beta3', {
      filter: { enabled: filters.map((name) => ({ name })) },
      score: { enabled: scorers.map((name) => ({ name, weight: 1 })) },
    });
    expect(codes(inspect(dump, '1.23'))).toEqual(['StaleWeights']);
    expect(raised(convert(dump, '1.23', '1.34').profiles[0]!.after)).toEqual([3, 2, 2]);
    expect(raised(convert(dump, '1.23', '1.34', 'keep').profiles[0]!.after)).toEqual([1, 1, 1]);
  });

  test('a dump is expanded, and gets no defaults', () => {
    const multiPoint = { enabled: [...RAISED, 'NodeName'].map((name) => ({ name, weight: 2 })) };
    const score = { enabled: [{ name: 'NodeAffinity', weight: 0 }], disabled: [{ name: 'InterPodAffinity' }] };
    const dump = { profiles: [{ schedulerName: 'a', plugins: { multiPoint, score, bind: null } }] };
    expect(weightsOfDump(dump, '1.34')).toEqual([{ name: 'a', scoreWeights: { TaintToleration: 2, NodeAffinity: 1 } }]);
  });

  test('expectations are for every profile, or for one', () => {
    const profiles = [
      { name: 'a', scoreWeights: { X: 1 } },
      { name: 'b', scoreWeights: { X: 2 } },
    ];
    const check = (...words: string[]) =>
      compareWeights(parseExpectations(words), profiles, 'p').map(({ message }) => message);
    expect(check('X=1,b/X=2', 'Y=0')).toEqual([]);
    expect(check('X=1', 'c/X=1')).toEqual(['p: profile b weighs X 2; expected 1.', 'p has no profile c.']);
    expect(refusal(() => check('X=-1'))).toMatch(/not a plugin and a weight/);
  });
});

test.for<[string, string, string]>([
  ['WeightOmitted', '1.34', withPlugins('v1', { multiPoint: { enabled: [{ name: 'TaintToleration' }] } })],
  ['MissingPreStep', '1.34', withPlugins('v1', { preFilter: { disabled: [{ name: 'VolumeRestrictions' }] } })],
  [
    'ScoreOverride',
    '1.24',
    withPlugins('v1beta3', { score: { enabled: RAISED.map((name) => ({ name, weight: 2 })) } }),
  ],
  ['NoEffect', '1.34', fileOf('v1', 'profiles: [{pluginConfig: [{name: NodeResourcesMostAllocated, args: {}}]}]')],
])('inspect warns of %s, and converting cures it', ([code, version, file]) => {
  expect(inspect(file, version).findings).toMatchObject([{ code, message: expect.stringMatching(/^f:\d+: /) }]);
  expect(codes(inspect(convert(file, version, version).file, version))).toEqual([]);
});

describe('what survives', () => {
  test('comments, custom weights and arguments', () => {
    const { file, config, profiles, locks, said } = convert(EXAMPLE, '1.22', '1.24');
    for (const [comment] of EXAMPLE.matchAll(/#.*/g)) expect(file).toContain(comment);
    expect(profiles[1]!.after).toMatchObject({ NodeResourcesFit: 5, NodeAffinity: 4, TaintToleration: 3 });
    expect(config.profiles[1].pluginConfig).toMatchObject([
      {
        name: 'NodeResourcesFit',
        args: { scoringStrategy: { type: 'MostAllocated', resources: [{ weight: 3 }, {}] } },
      },
    ]);
    expect([locks.before?.type, locks.after?.type]).toEqual(['endpoints', 'endpointsleases']);
    expect(said).toMatch(/NodePreferAvoidPods is gone.*taint/);
  });

  test('an out-of-tree plugin and its arguments, from v1alpha1', () => {
    const body = `schedulerName: mine # ours\nhardPodAffinitySymmetricWeight: 4\nplugins: {postFilter: {enabled: [{name: Gang}]}, score: {enabled: [{name: Gang, weight: 8}]}}\npluginConfig: [{name: Gang, args: {mode: "no", empty: null}}]\nleaderElection: {lockObjectName: mine}`;
    const { file, config, locks } = convert(fileOf('v1alpha1', body), '1.18', '1.23');
    expect(file).toContain('schedulerName: mine # ours');
    expect(config.profiles[0]).toEqual({
      schedulerName: 'mine',
      plugins: { preScore: { enabled: [{ name: 'Gang' }] }, score: { enabled: [{ name: 'Gang', weight: 8 }] } },
      pluginConfig: [
        { name: 'Gang', args: { mode: 'no', empty: null } },
        { name: 'InterPodAffinity', args: { hardPodAffinityWeight: 4 } },
      ],
    });
    expect(locks.after).toEqual({ type: 'endpointsleases', namespace: 'kube-system', name: 'mine' });
  });

  test("a Policy's extenders, with no key in a finding", () => {
    const extender = {
      urlPrefix: 'http://127.0.0.1:1',
      EnableHTTPS: true,
      httpTimeout: 3e10,
      tlsConfig: { keyData: 'c2VjcmV0' },
    };
    const policy = (extenders: object[]) => JSON.stringify({ kind: 'Policy', apiVersion: 'v1', extenders });
    const { config, said } = convert({ policy: policy([extender]) }, '1.22', '1.34');
    expect(config.extenders).toEqual([
      { urlPrefix: extender.urlPrefix, enableHTTPS: true, httpTimeout: '30s', tlsConfig: extender.tlsConfig },
    ]);
    const refused = refusal(() => inspect({ policy: policy([{ tlsConfig: { keyData: ['c2VjcmV0'] } }]) }, '1.22'));
    expect(said + refused).not.toContain('c2VjcmV0');
  });

  test('flags that a file would silence, or that the target lacks', () => {
    const flags = [
      '--kubeconfig',
      '/k',
      '--scheduler-name=mine',
      '--port=0',
      '-v=2',
      '--leader-elect-resource-lock=endpoints',
    ];
    expect(inspect({ flags }, '1.21').profiles[0]!.name).toBe('mine');
    const converted = convert({ flags }, '1.21', '1.34');
    expect(converted.flags).toEqual(['-v=2', '--leader-elect-resource-lock=leases']);
    expect(converted.config).toMatchObject({
      clientConnection: { kubeconfig: '/k' },
      profiles: [{ schedulerName: 'mine' }],
    });
    expect(converted.said).toMatch(/both lead[^]*no flag --port/);
  });

  test('of two flags for the name of the lock, the one in force', () => {
    const { flags, locks } = convert(
      { flags: ['--leader-elect-resource-name=a', '--lock-object-name=b'] },
      '1.21',
      '1.23',
    );
    expect([flags, locks.before?.name, locks.after?.name]).toEqual([[], 'b', 'b']);
  });

  test('a leader flag that was ignored does not come to life', () => {
    const { flags, locks } = convert(
      { file: fileOf('v1beta1'), flags: ['--config=/c', '--leader-elect=false'] },
      '1.21',
      '1.22',
    );
    expect([flags, locks.after?.type]).toEqual([['--config=/c'], 'leases']);
    expect(inspect({ file: fileOf('v1beta1'), flags: ['--leader-elect=false'] }, '1.22').lock).toBeNull();
  });
});

test.for<[string, string, string, RegExp]>([
  [fileOf('v1', 'profile: []'), '1.34', '1.34', /^f:3: profile is not a key.*Did you mean profiles/],
  [fileOf('v1beta1'), '1.23', '1.34', /^f:1: Kubernetes 1.23 does not load v1beta1/],
  [fileOf('v1', '\ndelayCacheUntilActive: true'), '1.34', '1.25', /^f:4: delayCacheUntilActive.*would be lost/],
  [withPlugins('v1beta3', { multiPoint: { disabled: [{ name: 'NodeName' }] } }), '1.23', '1.22', /^f:5: .*multiPoint/],
  [
    withPlugins('v1', { score: { enabled: [{ name: 'TaintTolleration' }] } }),
    '1.34',
    '1.34',
    /^f:7: .*mean TaintToleration/,
  ],
  [withPlugins('v1', { filter: { enabled: [{ name: 'EBSLimits' }] } }), '1.34', '1.34', /^f:7: .*NodeVolumeLimits/],
  [fileOf('v1alpha1', 'algorithmSource: {policy: {file: {path: /p}}}'), '1.18', '1.34', /^f:3: .*Policy \(\/p\)/],
  [POLICY, '1.23', '1.34', /^f:2: .*does not load a Policy/],
  [fileOf('v1'), '1.34', '2.0', /not a Kubernetes version/],
  [fileOf('v1', '#'.repeat(2 ** 20)), '1.34', '1.34', /larger than 1 MB/],
])('bad input %# is refused with its line', ([file, from, to, message]) => {
  expect(refusal(() => convert(file, from, to))).toMatch(message);
});

test('a version without a binary says whose rules it gets', () => {
  expect(convert(fileOf('v1'), '1.27', '1.36').said).toMatch(/No 1.27 scheduler.*1.25[^]*1.36 is newer.*1.34/);
});

test('versions and flags are read as people write them', () => {
  const images = [
    'r.example/kube-scheduler:v1.23.6@sha256:ab',
    'r.example/scheduler-plugins/kube-scheduler:v0.23.10',
    'r.example:5000/s:v1.24.16-eks-1',
    's:latest',
    's:v1.2.0',
    's:v0.20.0',
  ];
  expect(images.map(minorOfImage)).toEqual(['1.23', '1.23', '1.24', undefined, undefined, undefined]);
  expect(parseVersion('v1.30.3+k3s1', 'to')).toBe('1.30');
  const flags = ['--config', '/a', '--profiling', '-v', '1', '--v=3'];
  expect(['config', 'profiling', 'v', 'port'].map((name) => flagValue(flags, name))).toEqual([
    '/a',
    'true',
    '3',
    undefined,
  ]);
  expect(withFlag(withFlag(flags, 'v', '2'), 'config', undefined)).toEqual(['--profiling', '--v=2']);
});

describe('files as people save them', () => {
  const configMap = (data: object) => stringify({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'c' }, data });
  const read = (text: string | Buffer) => facts([{ name: 'f', text: textOf(Buffer.from(text), 'f') }]);

  test.for<[string, string | Buffer]>([
    ['UTF-16 with CRLF', Buffer.from(`\ufeff${EXAMPLE.replaceAll('\n', '\r\n')}`, 'utf16le')],
    ['JSON', JSON.stringify(parse(EXAMPLE), null, '\t')],
    ['among other documents', `kind: Service\n---\n${EXAMPLE}---\nkind: Secret\n`],
    ['in a ConfigMap', `kind: Service\n---\n${configMap({ notes: 'a: [', 'a.yaml': EXAMPLE })}`],
    ['in a List', JSON.stringify({ kind: 'List', items: [parse(configMap({ 'a.yaml': EXAMPLE }))] })],
  ])('%s', ([, text]) => {
    const [source] = read(text).sources;
    expect(assumeVersion(source!, [], '--from').version).toBe('1.22');
    expect(convert(source!.setup, '1.22', '1.34').config).toEqual(convert(EXAMPLE, '1.22', '1.34').config);
  });

  test('a ConfigMap keeps its other keys and its line numbers, and its Policy is folded in', () => {
    const [source] = read(configMap({ notes: 'x', 'a.yaml': fileOf('v1beta1'), policy: POLICY })).sources;
    const { file, profiles } = convert(source!.setup, '1.22', '1.34');
    expect(profiles[0]!.after).toEqual({ InterPodAffinity: 6, NodeResourcesFit: 2, TaintToleration: 3 });
    expect(parse(assemble([{ source: source!, file }], []).text).data).toMatchObject({ notes: 'x', 'a.yaml': file });
    expect(refusal(() => inspect(source!.setup, '1.34'))).toMatch(/^f:8: /);
  });
});

describe('the commands', () => {
  const rollward = (args: string, stdin = '') =>
    run(process.execPath, [ROLLWARD, 'scheduler', ...args.split(' ')], {}, stdin);

  test('convert prints only the file on standard output, and inspect passes it', async () => {
    const { code, stdout, stderr } = await rollward('convert -f - --to 1.23', fileOf('v1beta2'));
    expect([code, stdout]).toEqual([0, fileOf('v1beta3')]);
    expect(stderr).toMatch(/Assuming Kubernetes 1.23[^]*TaintToleration +1 -> 3/);
    expect((await rollward('inspect -f - --kubernetes 1.23 --expect TaintToleration=3', stdout)).code).toBe(0);
  });

  test('a mismatch and bad input exit 2, with one JSON document', async () => {
    const mismatch = await rollward(
      'inspect -f - --kubernetes 1.23 --expect TaintToleration=3 -o json',
      fileOf('v1beta2'),
    );
    expect([mismatch.code, codes(mismatch.json)]).toEqual([2, ['WeightMismatch', 'StaleWeights']]);
    const bad = await rollward('convert -f - --from 1.22 --to 1.23 -o json', fileOf('v1'));
    expect([bad.code, codes(bad.json)]).toEqual([2, ['InvalidInput']]);
  });
});
