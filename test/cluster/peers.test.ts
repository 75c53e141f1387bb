import { describe, expect } from 'vitest';
import { mergeThreeWays } from '../../src/manifests/merge.js';
import { writeYaml } from '../../src/manifests/yaml-schema.js';
import { ROLLWARD } from '../../src/sandbox/command.js';
import { findPrograms } from '../../src/sandbox/programs.js';
import { fileOf, valuesOf } from '../support/manifests.js';
import { run } from '../support/programs.js';
import { manifestOf, rollingUpdate } from '../support/workloads.js';
import { test, type World } from '../support/world.js';

const OPENSHIFT = { folder: 'openshift-cli', programs: ['oc'], condaPackages: ['openshift-cli'] } as const;

const SCALARS = `0644 0o644 0x1F 0b11 -0b11 09 1_000 1__0 1e3 +.5 1. . 123e456 yes No on OFF y n ~ null Null nULL yEs
  2026-01-01 2026-01-01T10:00:00Z 12:30 1.2.3 << = 0x 1e +1 _1`.split(/\s+/);
const CONSTRUCTS = [
  '! 12',
  '!custom 12',
  '!!str 12',
  '!!int "12"',
  '!!float 1',
  '!!bool yes',
  '!!null ""',
  '!!binary aGk=',
  '!!timestamp 2020-01-01',
  '&one {a: 1, b: 1}',
  '&two {b: 2, c: 2}',
  '*one',
  '{<<: *one, a: 3}',
  '{a: 3, <<: *one}',
  '{<<: [*one, *two]}',
  '{<<: *one, <<: *two}',
  '{"<<": *one}',
  '{y: 1, 010: 2, 1.50: 3}',
  "'under\nindented'",
  '>\n  folded\n  text',
];
const HEAD = 'apiVersion: example.com/v1\nkind: Sample\nmetadata: {name: a}\n';

const readByKubectl = async (world: World, text: string) =>
  JSON.parse(await world.kubectl(['label', '--local', '-f', '-', 'a=b', '-o', 'json'], text)).values;

test('scalars, tags, anchors and merge keys mean what they mean to kubectl', async ({ world }) => {
  const text = `${HEAD}values:\n${[...SCALARS, ...CONSTRUCTS].map((value) => `- ${value}\n`).join('')}`;
  expect(valuesOf(text)[0].values).toEqual(await readByKubectl(world, text));
});

test('kubectl reads written text as text', async ({ world }) => {
  const texts = [...SCALARS, ...CONSTRUCTS, '', ' ', '---\n', ' a\n\n', '\u2028', '\u0085', 'é😀'];
  const values = [...texts, Object.fromEntries(texts.map((text) => [text, text])), 420, 0.5, 1e-7, true, null];
  expect(await readByKubectl(world, HEAD + writeYaml([{ values }]))).toEqual(values);
});

test('a Template gives what oc process gives', { timeout: 600_000 }, async ({ world }) => {
  const { oc } = await findPrograms(OPENSHIFT);
  const lines = ['a#b', '"a#b" # c', "'a\\nb $X'", '"\\" \\\\"', "it's # x", '{"a": [1]}', '007', '', 'a=b', '${P0}'];
  const names = [...lines.map((_, index) => `P${index}`), 'FLAG', 'DEFAULT', 'EMPTIED', 'UNDECLARED'];
  const uses = names.flatMap((name) => [`\${${name}}`, `\${{${name}}}`, `x\${{${name}}}`, `\${${name}}-\${P0}`]);
  const object = (name: string, namespace: string) => ({
    apiVersion: 'example.com/v1',
    kind: 'Sample',
    metadata: { name, namespace, labels: { own: 'a', shared: 'own' } },
    spec: { uses, '${DEFAULT}': 1 },
  });
  const template = {
    apiVersion: 'template.openshift.io/v1',
    kind: 'Template',
    metadata: { name: 't' },
    labels: { shared: '${DEFAULT}' },
    parameters: [
      ...names.slice(0, -2).map((name) => ({ name, value: 'default' })),
      { name: 'EMPTIED', generate: 'expression', from: '[a-z]{8}' },
    ],
    objects: [object('a', 'fixed'), object('b', '${DEFAULT}')],
  };
  const parameters = `# comment\n\nexport FLAG = file\n${lines.map((value, index) => `P${index}=${value}\n`).join('')}`;
  const files = ['-f', world.file('t.json', fileOf(template)), '--param-file', world.file('p.env', parameters)];
  const args = [...files, '-p', 'FLAG=a,$&=b', '-p', 'EMPTIED=', '-o', 'json'];

  const theirs = await run(oc, ['process', '--local', ...args], world.env);
  expect(theirs.code, theirs.stderr).toBe(0);
  const ours = await run(process.execPath, [ROLLWARD, 'convert', ...args], world.env);
  expect([theirs.json.items.length, ours.json.items]).toEqual([2, theirs.json.items]);
});

describe('a merge gives what kubectl apply gives', () => {
  const env = (...names: string[]) => ({ container: { env: names.map((name) => ({ name, value: name })) } });
  const volume = (source: object) => ({ podSpec: { volumes: [{ name: 'data', ...source }] } });
  const ports = (...numbers: number[]) => ({
    container: { ports: numbers.map((containerPort) => ({ containerPort })) },
  });
  const tolerate = (key: string) => ({ podSpec: { tolerations: [{ key, operator: 'Exists' }] } });
  const pod = (spec: object) => ({ template: { spec } });
  const inApp = (fields: object) => pod({ containers: [{ name: 'app', ...fields }] });

  test.for<[string, object, object, object]>([
    ['env', env('A', 'B', 'C'), inApp({ env: [{ name: 'THEIRS', value: 'x' }] }), env('C', 'D', 'A')],
    ['a list that leaves the file', env('A'), inApp({ env: [{ name: 'THEIRS', value: 'x' }] }), {}],
    ['ports', ports(80, 81), inApp({ ports: [{ containerPort: 90 }] }), ports(81, 82)],
    ['a sidecar', {}, pod({ containers: [{ name: 'side', image: 's' }] }), { image: 'web:v2' }],
    ['a list without keys', tolerate('a'), pod(tolerate('b').podSpec), tolerate('c')],
    ['a volume of another type', volume({ emptyDir: {} }), { paused: true }, volume({ secret: { secretName: 's' } })],
    ['Recreate over a default', {}, { minReadySeconds: 3 }, { spec: { strategy: { type: 'Recreate' } } }],
    ['a strategy that leaves the file', { spec: rollingUpdate(2, 0) }, { minReadySeconds: 3 }, {}],
    ['null', {}, { minReadySeconds: 3 }, { spec: { minReadySeconds: null } }],
  ])('%s', async ([, first, theirs, second], { world }) => {
    const [applied, wanted] = [first, second].map((options) => manifestOf('Deployment', { replicas: 0, ...options }));
    await world.apply(applied);
    await world.kubectl(['patch', 'deployment/web', '-p', JSON.stringify({ spec: theirs })]);
    const merged: any = mergeThreeWays(applied, wanted, await world.get('Deployment'));
    // The server fills in the defaults, as it does for kubectl.
    const copy = JSON.stringify({ ...merged, metadata: { name: 'copy' } });
    const ours = JSON.parse(await world.kubectl(['create', '--dry-run=server', '-o', 'json', '-f', '-'], copy));
    await world.apply(wanted);
    expect(ours.spec).toEqual((await world.get('Deployment')).spec);
  });
});
