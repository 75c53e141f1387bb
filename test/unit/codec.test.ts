import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { MockActivityEnvironment } from '@temporalio/testing';
import { DefaultLogger } from '@temporalio/worker';
import { afterAll, expect, test } from 'vitest';
import { faultsOf } from '../../src/activities/apply/preview.js';
import { asActivity } from '../../src/activities/shared/attempt.js';
import { readApplyInput } from '../../src/activities/shared/read-input.js';
import { tokenFor } from '../../src/cli/commands/codec-server.js';
import { ApiError } from '../../src/kubernetes/api-error.js';
import { afterApplying } from '../../src/manifests/apply-merge.js';
import { readApplyRequest } from '../../src/manifests/apply-request.js';
import { fromJson, toJson } from '../../src/temporal/codec/json-payload.js';
import { readKeyring } from '../../src/temporal/codec/key-file.js';
import { createCodecServer } from '../../src/temporal/codec/server.js';

const folder = mkdtempSync(join(tmpdir(), 'rollward-codec-'));
afterAll(() => rmSync(folder, { recursive: true }));

function keysIn(content: string | Buffer) {
  const keyFile = join(folder, randomBytes(4).toString('hex'));
  writeFileSync(keyFile, content);
  return readKeyring({ keyFile });
}

const [A, B] = [1, 2].map((byte) => Buffer.alloc(32, byte).toString('base64')) as [string, string];
const keys = keysIn(`a: ${A}`);
const plain = { metadata: { encoding: btoa('json/plain') }, data: btoa('"two\nlines"') };

test('a payload that version 1 stored still reads', () => {
  const stored = {
    metadata: { encoding: btoa('binary/rollward-encrypted-v1'), 'encryption-key-id': btoa('a') },
    data: 'vXzjWJmFMuyPZc03rR/rkouBlWr1Tvv1c/vgUpmNxtWI5X5XfNhgcDzqlAKDLdBAh8MJx1Ebcv3HpkezDqEmgEYOKSUzMJI=',
  };
  expect(toJson(keysIn(`b: ${B}\na: ${A}`).decrypt(fromJson(stored)))).toEqual(plain);
});

test('no two encryptions are alike, and a change to any byte or to the id is found', () => {
  const sealed = keys.encrypt(fromJson(plain));
  expect(keys.encrypt(fromJson(plain))).not.toEqual(sealed);
  for (const at of sealed.data!.keys()) {
    const flipped = sealed.data!.map((byte, index) => (index === at ? byte ^ 1 : byte));
    for (const data of [flipped, sealed.data!.subarray(0, at)])
      expect(() => keys.decrypt({ ...sealed, data })).toThrow('altered');
  }
  const under = (field: string, text: string) => ({
    ...sealed,
    metadata: { ...sealed.metadata, [field]: Buffer.from(text) },
  });
  expect(() => keysIn(`b: ${A}`).decrypt(under('encryption-key-id', 'b'))).toThrow('altered');
  expect(() => keys.decrypt(under('encoding', 'binary/rollward-encrypted-v2'))).toThrow('this version');
});

test.each([
  `\ufeff# keys\r\n\r\n a:\t${A}  # first\r\nb: "${B}"\r\n`,
  `---\na=${A}\nb ${B}`,
  Buffer.from(`\ufeffa: ${A}\r\nb: ${B}\r\n`, 'utf16le'),
])('a key file is read as people save it: %#', (content) => {
  expect(keysIn(content).keyed('0123')).toEqual(keysIn(`a: ${A}\nb: ${B}`).keyed('0123'));
});

test.each([
  ['# none', 'holds no key'],
  [A, ':1: expected an id'],
  [`${A.slice(0, -1)}: a`, ':1: an id has'],
  [`a: ${A}\nb: ${A.slice(2)}`, ':2: the key is not 32 bytes'],
  [`a: ${A}\na: ${B}`, ':2: an earlier line'],
])('a bad key file is refused without being quoted: %#', (content, cause) => {
  expect(() => keysIn(content)).toThrow(cause);
  expect(() => keysIn(content)).not.toThrow(A.slice(4, 16));
});

test('an empty name does not turn encryption off, and a key in place of the name is not repeated', () => {
  expect(() => readKeyring({ keyFile: '' })).toThrow('its name is empty');
  expect(() => readKeyring({ keyFile: `a: ${A}` })).toThrow(/^Cannot read the key file \([^)]*\): ENOENT\.$/);
});

test("an activity that cannot read another run's result is left to be retried", async () => {
  const foreign = keysIn(`b: ${B}`).encrypt(fromJson(plain));
  const activity = asActivity({ api: { until: () => undefined }, config: {} } as any, () => keys.decode([foreign]));
  const environment = new MockActivityEnvironment(undefined, { logger: new DefaultLogger('ERROR') });
  const thrown: any = await environment.run(activity, {}).catch((failure: unknown) => failure);
  expect([thrown.message, Boolean(thrown.nonRetryable)]).toEqual([expect.stringContaining('the key "b"'), false]);
});

test('the codec server answers only those whom it was told to', async () => {
  const origin = 'http://127.0.0.1:8233';
  const server = createCodecServer({ keys, origins: [origin], token: 'token', largestBodyBytes: 1000 });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const post = (path: string, body: unknown, headers = {}) =>
    fetch(url + path, {
      method: 'POST',
      body: JSON.stringify(body),
      headers: { authorization: 'Bearer token', ...headers },
    });
  try {
    const body = { payloads: [plain] };
    const sealed = await (await post('/encode', body)).json();
    expect(sealed).not.toEqual(body);
    const decoded = await post('/default/decode?x=1', sealed, { origin });
    expect([await decoded.json(), decoded.headers.get('access-control-allow-origin')]).toEqual([body, origin]);
    const preflight = await fetch(`${url}/decode`, { method: 'OPTIONS', headers: { origin } });
    expect([preflight.status, preflight.headers.get('access-control-allow-headers')]).toEqual([
      204,
      expect.stringContaining('x-namespace'),
    ]);

    const refusals = await Promise.all([
      post('/decode', { payloads: [{ data: 7 }] }),
      post('/decode', sealed, { authorization: 'Bearer other' }),
      post('/decode', sealed, { origin: 'http://127.0.0.1:9' }),
      post('/other', sealed),
      fetch(`${url}/decode`),
      post('/encode', { payloads: Array(100).fill(plain) }),
      post('/decode', { payloads: [toJson(keysIn(`b: ${B}`).encrypt(fromJson(plain)))] }),
    ]);
    expect(refusals.map(({ status }) => status)).toEqual([400, 401, 403, 404, 405, 413, 422]);
  } finally {
    server.close();
  }
  expect(() => tokenFor({ host: '0.0.0.0' })).toThrow('anyone on the network');
});

const secret = (values: object): any => ({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'db' }, ...values });

test("a Secret's values merge as kubectl's do, and stay out of its annotation", () => {
  const first = afterApplying(
    secret({ data: { kept: btoa('loses') }, stringData: { kept: 'wins', gone: 'soon' } }),
    undefined,
  ) as any;
  expect(first.data).toEqual({ kept: btoa('wins'), gone: btoa('soon') });
  expect(JSON.stringify(first.metadata)).not.toMatch(`wins|${btoa('wins')}`);
  const live = { ...first, data: { ...first.data, others: 'eA==' } };
  expect((afterApplying(secret({ stringData: { kept: 'new' } }), live) as any).data).toEqual({
    kept: btoa('new'),
    others: 'eA==',
  });
});

test('nothing that is said or recorded of a Secret gives its values away', () => {
  const read = (values: object) => readApplyRequest({ manifests: [secret(values)] }, true).request;
  expect(() => read({ data: { pin: 'hunter2!' } })).toThrow(/data\.pin: expected base64\.$/);
  expect(() => read({ stringData: { pin: 1234 } })).toThrow(/stringData\.pin: expected text\.$/);

  const values = { stringData: { pin: 'hunter2' } };
  const { objects, digest } = read(values);
  const denial = new ApiError(400, `denied: hunter2 (${btoa('hunter2')}) is weak`);
  expect(faultsOf(objects[0]!, denial)[0]?.message).toContain('denied: (masked) ((masked)) is weak');
  expect(JSON.stringify(readApplyInput({ manifests: [secret(values)] }, keys))).not.toContain(digest);
});
