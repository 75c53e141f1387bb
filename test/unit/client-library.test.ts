// Each test shows something that the stock @kubernetes/client-node gets wrong, and its `describe` names what Rollward
// does by hand for that reason. When one fails after an upgrade, the library is right: delete the test and that code.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { test as base, describe, expect } from 'vitest';
import { jwt, withEnvironment } from '../support/credentials.js';
import { Desk, EXEC_V1, kubeconfigOf } from '../support/kubeconfigs.js';

const SECRET = 'hunter2';
const server = 'https://127.0.0.1:1';

const test = base.extend<{ desk: Desk }>({
  // eslint-disable-next-line no-empty-pattern -- vitest reads a fixture's dependencies from this pattern
  desk: async ({}, use) => {
    const desk = new Desk();
    await use(desk);
    desk.close();
  },
});

function load(desk: Desk, content: string | object, ...others: string[]) {
  const config = new KubeConfig();
  withEnvironment({ KUBECONFIG: [desk.write('config', content), ...others].join(':') }, () => config.loadFromDefault());
  return config;
}
const asUser = (desk: Desk, user: object, cluster = {}) => load(desk, kubeconfigOf({ server, ...cluster }, user));
const withPlugin = (desk: Desk, script?: string) =>
  asUser(desk, { exec: { ...desk.plugin(script), command: join(desk.folder, 'bin/plugin') } });
async function optionsOf(config: KubeConfig) {
  const options: any = {};
  await config.applyToHTTPSOptions(options);
  return options;
}

describe('kubeconfig.ts chooses the cluster, because the library', () => {
  const valid = kubeconfigOf({ server }, {});

  test('refuses a missing file, an empty one, and a name that two files have', ({ desk }) => {
    expect(() => load(desk, valid, join(desk.folder, 'missing'))).toThrow('ENOENT');
    expect(() => load(desk, valid, desk.write('empty', ''))).toThrow(TypeError);
    expect(() => load(desk, valid, desk.write('same', valid))).toThrow('Duplicate');
  });

  test('takes the last current context', ({ desk }) => {
    expect(load(desk, valid, desk.write('last', kubeconfigOf({ server }, {}, 'last'))).currentContext).toBe('last');
  });

  test('accepts a context whose user is not defined', async ({ desk }) => {
    expect((await optionsOf(load(desk, { ...valid, users: [] }))).headers).toBeUndefined();
  });

  test('checks no certificate, though it is given an authority', async ({ desk }) => {
    const config = asUser(desk, {}, { 'certificate-authority-data': 'Y2E=', 'insecure-skip-tls-verify': true });
    expect((await optionsOf(config)).rejectUnauthorized).toBe(false);
  });

  test('refuses plain HTTP, or else sends the token over it', async ({ desk }) => {
    const plain = (cluster = {}) =>
      optionsOf(asUser(desk, { token: SECRET }, { server: 'http://127.0.0.1:1', ...cluster }));
    await expect(plain()).rejects.toThrow('HTTP protocol is not allowed');
    expect((await plain({ 'insecure-skip-tls-verify': true })).headers.Authorization).toContain(SECRET);
  });

  test('takes port 8080 in a pod for plain HTTP', ({ desk }) => {
    const config = new KubeConfig();
    const env = { KUBERNETES_SERVICE_HOST: '127.0.0.1', KUBERNETES_SERVICE_PORT: '8080' };
    withEnvironment(env, () => config.loadFromCluster(desk.folder));
    expect(config.getCurrentCluster()?.server).toBe('http://127.0.0.1:8080');
  });
});

describe('kubeconfig-file.ts parses the YAML, because the library', () => {
  test('quotes the file in an error', ({ desk }) => {
    expect(() => load(desk, `token: ${SECRET}\ntoken: again\n`)).toThrow(SECRET);
  });

  test('accepts a name twice in one file', ({ desk }) => {
    expect(load(desk, { users: [{ name: 'me' }, { name: 'me' }] }).users).toHaveLength(2);
  });
});

describe('user.ts reads and checks the user, because the library', () => {
  test('drops tokenFile, and all impersonation but `as`', async ({ desk }) => {
    const as = { as: 'zoe', 'as-uid': '7', 'as-groups': ['a'], 'as-user-extra': { team: ['shop'] } };
    const { headers } = await optionsOf(asUser(desk, { tokenFile: desk.write('token', SECRET), ...as }));
    expect(headers).toEqual({ 'Impersonate-User': 'zoe' });
  });

  test.for([
    { token: [SECRET] },
    { token: SECRET, username: 'me' },
    { token: SECRET, 'as-groups': ['admins'] },
    { 'client-certificate-data': 'Y2VydA==' },
    { 'auth-provider': { name: 'unknown' } },
  ])('accepts %j, which kubectl refuses', async (user, { desk }) => {
    await expect(optionsOf(asUser(desk, user))).resolves.toBeDefined();
  });

  test('does not look for a plugin beside the kubeconfig', async ({ desk }) => {
    await expect(optionsOf(asUser(desk, { exec: desk.plugin() }))).rejects.toThrow('ENOENT');
  });
});

describe('credentials.ts reads the files again, because the library', () => {
  const withTokenFile = (desk: Desk, token: string) =>
    asUser(desk, { 'auth-provider': { config: { tokenFile: desk.write('token', token) } } });

  test('keeps a token that has been replaced, newline and all', async ({ desk }) => {
    const config = withTokenFile(desk, 'one\n');
    await optionsOf(config);
    desk.write('token', 'two\n');
    expect((await optionsOf(config)).headers.Authorization).toBe('Bearer one\n');
  });

  test('goes on without credentials when the file is empty', async ({ desk }) => {
    expect((await optionsOf(withTokenFile(desk, ''))).headers).toEqual({});
  });

  test('fails while a certificate is being replaced', async ({ desk }) => {
    const config = asUser(desk, {}, { 'certificate-authority': desk.write('ca', 'one') });
    await optionsOf(config);
    rmSync(join(desk.folder, 'ca'));
    await expect(optionsOf(config)).rejects.toThrow('ENOENT');
  });
});

describe('exec-plugin.ts runs plugins, because the library', () => {
  test("quotes a plugin's output in an error", async ({ desk }) => {
    await expect(optionsOf(withPlugin(desk, `echo ${SECRET} >&2; exit 1`))).rejects.toThrow(SECRET);
  });

  test('runs one that gives no expiry for each request, and without KUBERNETES_EXEC_INFO', async ({ desk }) => {
    const config = withPlugin(desk);
    desk.issue({ token: 'one' });
    await optionsOf(config);
    await optionsOf(config);
    expect(desk.read('runs')).toBe('\n\n');
  });

  test('accepts an answer in another version, and with no credentials', async ({ desk }) => {
    const config = withPlugin(desk, `echo '{"apiVersion":"${EXEC_V1}alpha1","status":{}}'`);
    expect((await optionsOf(config)).headers).toEqual({});
  });
});

describe('oidc.ts refreshes tokens, because the library', () => {
  const withOidc = (desk: Desk, config = {}) =>
    asUser(desk, { 'auth-provider': { name: 'oidc', config: { 'id-token': jwt({ exp: 1 }), ...config } } });

  test('throws before it asks the provider', async ({ desk }) => {
    const config = withOidc(desk, { 'idp-issuer-url': server, 'client-id': 'kubernetes', 'refresh-token': SECRET });
    await expect(optionsOf(config)).rejects.toThrow('must be an instance of URL');
  });

  test('goes on without credentials when it has no refresh token', async ({ desk }) => {
    expect((await optionsOf(withOidc(desk))).headers).toEqual({});
  });
});

describe('agent.ts and proxy.ts make the connections, because the library', () => {
  test('keeps none alive', async ({ desk }) => {
    const config = asUser(desk, {});
    const [first, second] = [await optionsOf(config), await optionsOf(config)];
    expect([first.agent === second.agent, first.agent.keepAlive]).toEqual([false, false]);
  });

  test('ignores HTTPS_PROXY', { concurrent: false }, async ({ desk, onTestFinished }) => {
    const real = process.env;
    onTestFinished(() => void (process.env = real));
    process.env = { HTTPS_PROXY: 'http://127.0.0.1:1' };
    const { agent } = await optionsOf(asUser(desk, {}, { server: 'https://api.cluster.invalid' }));
    expect(agent.constructor.name).toBe('Agent');
  });
});
