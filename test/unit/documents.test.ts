import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { LARGEST_FILE_BYTES } from '../../src/manifests/documents.js';
import { writeYaml } from '../../src/manifests/yaml-schema.js';
import { Problem } from '../../src/model/findings.js';
import { documentsOf, fileOf, objectsOf, refusal, valuesOf } from '../support/manifests.js';

const SEEDED = { seed: 3, numRuns: 300 };
const nested = (depth: number) => '['.repeat(depth) + ']'.repeat(depth);
const bomb = (first: string) =>
  [`a0: &a0 ${first}`, ...Array.from({ length: 30 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}]`)].join('\n');

describe('the same two objects', () => {
  const plain = 'a: |\n  é\n---\nb: 1\n';
  test.for<[string, string | Buffer]>([
    ['with a byte-order mark', `\ufeff${plain}`],
    ['in UTF-16', Buffer.from(`\ufeff${plain}`, 'utf16le')],
    ['in big-endian UTF-16', Buffer.from(`\ufeff${plain}`, 'utf16le').swap16()],
    ['with CRLF', plain.replaceAll('\n', '\r\n')],
    ['among empty documents', `---\n# one\n---\n\n---\n${plain}---\n# two\n`],
    ['as JSON on one line', '{"a":"é\\n"}{"b":1}'],
    ['as JSON with tabs', '{\n\t"a": "é\\n"\n}\n{\n\t"b": 1\n}\n'],
    ['as JSON documents', '{"a":"é\\n"}\n---\n{"b":1}'],
  ])('%s', ([, text]) => expect(valuesOf(text)).toEqual([{ a: 'é\n' }, { b: 1 }]));
});

test.for<[string, RegExp]>([
  ['kind: A\nx: 1\nkind: B', /^f.yaml:3: the key "kind" is given twice, on lines 1 and 3.*--- missing/],
  ['a:\n- x: 1\n- b:\n    c: 1\n    "c": 2', /^f.yaml:5: a\[1\].b: the key "c" .* lines 4 and 5/],
  ['{"a":1}\n{"a": [1,\n{"b": 1,\n"b": 2}]}', /^f.yaml:4: a\[1\]: the key "b" .* lines 3 and 4/],
  ['a: 1\nb:\n  c: .inf', /^f.yaml:3: b.c: JSON cannot hold/],
  ['a:\n  b: {{ .Values.x }}', /^f.yaml:2: .*render it first/],
  ['{{- if .Values.x }}\na: 1\n{{- end }}', /render it first/],
  ['a:\n\tb: 1', /^f.yaml:2: tab/],
  ['a: {<<: 1}', /only maps can be merged/],
  ['a: &a [*a]', /nested deeper than 100/],
  [nested(101), /nested deeper than 100/],
  [nested(1_000_000), /nested deeper than 100/],
  [`a: &a ${nested(60)}\nb: ${nested(60).replace('[]', '[*a]')}`, /nested deeper than 100/],
  [bomb('[]'), /aliases expand/],
  [`a: &a ${'x'.repeat(100_000)}\nb: [${'*a,'.repeat(100)}]`, /aliases expand/],
])('refusal %#', ([text, says]) => expect(refusal(() => documentsOf(text))).toMatch(says));

test('the limits are no lower than stated', () => {
  expect(JSON.stringify(valuesOf(nested(100))[0])).toBe(nested(100));
  expect(refusal(() => documentsOf(Buffer.alloc(LARGEST_FILE_BYTES + 1, ' ')))).toMatch(/larger than 32 MB/);
});

test.for(['value: *hunter2', 'value: "hunter2', 'value: !!int hunter2', 'value: hunter2: x'])(
  'the refusal of %s does not quote the value',
  (text) => expect(refusal(() => documentsOf(text))).not.toContain('hunter2'),
);

test('a number that loses digits is named', () => {
  expect(documentsOf('a: 9007199254740993')[0]?.findings).toMatchObject([
    { message: expect.stringMatching(/f.yaml:1: a:/) },
  ]);
});

test('Lists are opened, and their items know their lines', () => {
  const pod = { apiVersion: 'v1', kind: 'Pod' };
  const inner = { apiVersion: 'v1', kind: 'PodList', items: [{ metadata: { name: 'a' } }] };
  const objects = objectsOf(stringify({ apiVersion: 'v1', kind: 'List', items: [pod, inner] }));
  expect(objects.map(({ value }) => value)).toEqual([pod, { ...pod, metadata: { name: 'a' } }]);
  expect(objects[1]?.locate(['metadata', 'name'])).toBe('f.yaml:10');
  expect(refusal(() => objectsOf('kind: List\nitems:\n- kind: Pod'))).toMatch(/^f.yaml:3: apiVersion is missing/);
});

const tricky = fc.oneof(
  fc.string({ unit: 'binary', maxLength: 6 }),
  fc.stringMatching(/^[-+.0-9_eoxbyn:<~# \n]{0,5}$/),
);
const { json } = fc.letrec((tie) => ({
  json: fc.oneof(
    { maxDepth: 3 },
    fc.oneof(tricky, fc.integer(), fc.boolean(), fc.constant(null)),
    fc.array(tie('json'), { maxLength: 3 }),
    fc.dictionary(tricky, tie('json'), { maxKeys: 3 }),
  ),
}));

test('what is written, as YAML or as JSON, is read back', () => {
  fc.assert(
    fc.property(fc.array(fc.record({ json }), { minLength: 1, maxLength: 3 }), (values) => {
      expect(valuesOf(writeYaml(values))).toEqual(values);
      expect(valuesOf(fileOf(...values))).toEqual(values);
    }),
    SEEDED,
  );
});

test('any text is read, or refused with its line', () => {
  const token = fc.constantFrom(...'a|b: |- |? |: |\n|  |[|]|{|}|,|"|&x |*x |<<: |!!int |!|---\n|#|%|>|1'.split('|'));
  fc.assert(
    fc.property(fc.array(token, { maxLength: 12 }), (tokens) => {
      try {
        documentsOf(tokens.join(''));
      } catch (thrown) {
        expect(thrown).toBeInstanceOf(Problem);
        expect((thrown as Problem).message).toMatch(/^f.yaml:\d+: /);
      }
    }),
    { ...SEEDED, numRuns: 3000 },
  );
});
