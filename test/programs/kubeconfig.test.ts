import { existsSync, rmSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { createServer } from 'node:net';
import { join } from 'node:path';
import type { TLSSocket } from 'node:tls';
import { test as base, describe, expect } from 'vitest';
import { runPlugin } from '../../src/kubernetes/access/exec-plugin.js';
import { proxyFor } from '../../src/kubernetes/access/proxy.js';
import { KubeApi } from '../../src/kubernetes/api.js';
import { type KubeconfigOptions, loadKubeconfig } from '../../src/kubernetes/kubeconfig.js';
import { Transport } from '../../src/kubernetes/transport.js';
import { findPrograms, KUBERNETES } from '../../src/sandbox/programs.js';
import { certificateFor, jwt, startProvider, withEnvironment } from '../support/credentials.js';
import { eventually } from '../support/eventually.js';
import { Desk, EXEC_V1, kubeconfigOf } from '../support/kubeconfigs.js';
import { run } from '../support/programs.js';

const SECRET = 'hunter2';
const NAME = 'api.cluster.invalid';
const { kubectl } = await findPrograms(KUBERNETES);
const own = await certificateFor(
  'server',
  { type: 2, value: NAME },
  { type: 7, ip: '127.0.0.1' },
  { type: 7, ip: '::1' },
);
const [alice, bob] = await Promise.all([certificateFor('alice'), certificateFor('bob')]);
const base64 = (text: string) => Buffer.from(text).toString('base64');

/** Says who is asking, and where. It rejects whoever is in `revoked`. */
async function startMirror(desk: Desk, host?: string) {
  const revoked = new Set<string | undefined>();
  const reflect = ({ url, headersDistinct, headers, socket }: http.IncomingMessage, response: http.ServerResponse) => {
    const certificate = (socket as Partial<TLSSocket>).getPeerCertificate?.() as any;
    const who = headers.authorization ?? certificate?.subject?.CN ?? 'nobody';
    const as = Object.fromEntries(Object.entries(headersDistinct).filter(([name]) => name.startsWith('impersonate')));
    response
      .writeHead(revoked.has(who) ? 401 : 200)
      .end(JSON.stringify({ message: '', path: url?.split('?')[0], who, as }));
  };
  const tls = { key: own.private, cert: own.cert, requestCert: true, rejectUnauthorized: false };
  const port = await desk.listen(https.createServer(tls, reflect), host);
  const plain = `http://127.0.0.1:${await desk.listen(http.createServer(reflect))}`;
  return {
    port,
    plain,
    revoked,
    cluster: { server: `https://127.0.0.1:${port}`, 'certificate-authority-data': base64(own.cert) },
  };
}

const test = base.extend<{ desk: Desk; mirror: Awaited<ReturnType<typeof startMirror>> }>({
  // eslint-disable-next-line no-empty-pattern -- vitest reads a fixture's dependencies from this pattern
  desk: async ({}, use) => {
    const desk = new Desk();
    await use(desk);
    desk.close();
  },
  mirror: async ({ desk }, use) => use(await startMirror(desk)),
});

const connect = (options: KubeconfigOptions, env: object, podRoot?: string) =>
  withEnvironment(env, () => new KubeApi(new Transport(loadKubeconfig(options, podRoot))));
const ask = (api: KubeApi, timeoutMs?: number) => api.call<any>({ method: 'GET', path: '/me', timeoutMs });
const who = async (api: KubeApi) => (await ask(api)).who;
const asUser = (desk: Desk, cluster: object, user: object) =>
  connect({ kubeconfig: desk.write('config', kubeconfigOf(cluster, user)) }, {});

function askKubectl(desk: Desk, env: object, options = {}) {
  const flags = Object.entries(options).map(([flag, value]) => `--${flag}=${value}`);
  return run(kubectl, ['get', '--raw', '/me', ...flags], { PATH: process.env.PATH, HOME: desk.folder, ...env });
}

/** What the server saw, which must be what it sees of kubectl. */
async function likeKubectl(desk: Desk, env: object, options = {}) {
  const theirs = await askKubectl(desk, env, options);
  expect(theirs.code, theirs.stderr).toBe(0);
  const ours = await ask(connect(options, { HOME: desk.folder, ...env }));
  expect(ours).toEqual(theirs.json);
  return ours;
}

describe('Rollward chooses as kubectl does', () => {
  test('among several files, of which some are missing or empty', async ({ desk, mirror }) => {
    const cluster = { server: mirror.cluster.server, 'certificate-authority': '../ca.crt' };
    desk.write('ca.crt', own.cert);
    for (const name of ['a', 'b']) desk.write(`${name}/token`, `of-${name}\n`);
    const a = desk.write('a/config', { ...kubeconfigOf(cluster, { tokenFile: 'token' }), 'current-context': '' });
    const second = kubeconfigOf({ server: mirror.plain }, { token: 'loses', as: 'loses' });
    second.users.push({ name: 'b', user: { tokenFile: 'token' } });
    second.contexts.push({ name: 'b', context: { cluster: 'main', user: 'b' } });
    const b = desk.write('b/config', { ...second, 'current-context': 'b' });
    const c = desk.write('.kube/config', kubeconfigOf(mirror.cluster, { token: 'of-c' }, 'c'));
    const KUBECONFIG = [join(desk.folder, 'missing'), '', desk.write('empty', ''), a, b, c, a].join(':');

    expect((await likeKubectl(desk, { KUBECONFIG })).who).toBe('Bearer of-b');
    expect(await likeKubectl(desk, { KUBECONFIG }, { context: 'main' })).toMatchObject({ who: 'Bearer of-a', as: {} });
    expect((await likeKubectl(desk, { KUBECONFIG }, { kubeconfig: c })).who).toBe('Bearer of-c');
    expect((await likeKubectl(desk, { KUBECONFIG: '' })).who).toBe('Bearer of-c');
  });

  const exec = { apiVersion: EXEC_V1, command: './bin/plugin', interactiveMode: 'Never' };
  test.for<[string, object, string]>([
    ['a tokenFile before a token', { token: 'inline', tokenFile: 'token' }, 'Bearer filed'],
    ['a token before a plugin', { token: 'inline', exec }, 'Bearer inline'],
    ['a plugin beside the file', { exec }, 'Bearer issued'],
    ['a password', { username: 'me', password: SECRET }, `Basic ${base64(`me:${SECRET}`)}`],
    ['certificate files', { 'client-certificate': 'crt', 'client-key': 'key' }, 'alice'],
    [
      'certificate data before a plugin',
      { 'client-certificate-data': base64(bob.cert), 'client-key-data': base64(bob.private), exec },
      'bob',
    ],
  ])('%s', async ([, user, expected], { desk, mirror }) => {
    for (const [name, content] of Object.entries({ token: 'filed\n', crt: alice.cert, key: alice.private }))
      desk.write(name, content);
    desk.plugin();
    desk.issue({ token: 'issued' });
    const KUBECONFIG = desk.write('config', kubeconfigOf(mirror.cluster, user));
    expect((await likeKubectl(desk, { KUBECONFIG })).who).toBe(expected);
  });

  test('in impersonating, and in sending no credentials over plain HTTP', async ({ desk, mirror }) => {
    const user = {
      token: SECRET,
      as: 'zoë',
      'as-uid': '7',
      'as-groups': ['a', 'b'],
      'as-user-extra': { 'acme.io/team': ['shop', 'blog'] },
    };
    const seen = await likeKubectl(desk, {
      KUBECONFIG: desk.write('config', kubeconfigOf({ server: mirror.plain }, user)),
    });
    expect([seen.who, Object.keys(seen.as).length]).toEqual(['nobody', 4]);
  });

  test('in what it tells a plugin', async ({ desk, mirror }) => {
    const extensions = [{ name: 'client.authentication.k8s.io/exec', extension: { audience: 'shop' } }];
    const plugin = desk.plugin(
      `echo '{"apiVersion":"${EXEC_V1}","kind":"ExecCredential","status":{"token":"'"$1-$ROLE"'"}}'`,
    );
    const user = {
      exec: { ...plugin, args: ['one'], env: [{ name: 'ROLE', value: 'two' }], provideClusterInfo: true },
    };
    const KUBECONFIG = desk.write(
      'config',
      kubeconfigOf({ ...mirror.cluster, 'tls-server-name': NAME, extensions }, user),
    );
    expect((await likeKubectl(desk, { KUBECONFIG })).who).toBe('Bearer one-two');
    expect(desk.runs).toEqual([desk.runs[0], desk.runs[0]]);
  });

  test.for(['proxy-url', 'socks5', 'HTTPS_PROXY', 'IPv6'])(
    'in going through a proxy: %s',
    async (way, { desk, mirror }) => {
      const proxy = await desk.tunnelTo(mirror.port, way === 'socks5' ? way : 'http');
      const host = way === 'IPv6' ? '[::1]:6443' : `${NAME}:6443`;
      const cluster = {
        ...mirror.cluster,
        server: `https://${host}`,
        ...(way !== 'HTTPS_PROXY' && { 'proxy-url': proxy.url }),
      };
      const variables = way === 'HTTPS_PROXY' ? { HTTPS_PROXY: `me:${SECRET}@${proxy.address}` } : { NO_PROXY: '*' };
      const env = { KUBECONFIG: desk.write('config', kubeconfigOf(cluster, { token: 't' })), ...variables };
      await likeKubectl(desk, env);
      const api = connect({}, env);
      for (let request = 0; request < 5; request++) await ask(api);
      // One tunnel for kubectl, and one for each of our two clients.
      expect(proxy.asked).toEqual(
        Array(3).fill(way === 'HTTPS_PROXY' ? `${host} Basic ${base64(`me:${SECRET}`)}` : host),
      );
    },
  );

  test.for<[string, object, object]>([
    [
      'both a certificate authority and insecure-skip-tls-verify',
      { 'insecure-skip-tls-verify': true },
      { token: SECRET },
    ],
    ['proxy-url is not the URL of a proxy', { 'proxy-url': `ftp://me:${SECRET}@127.0.0.1` }, { token: SECRET }],
    ['a client certificate and no key', {}, { 'client-certificate-data': base64(alice.cert) }],
    ['authority both as a file and as data', { 'certificate-authority': 'config' }, { token: SECRET }],
    [
      'key both as a file and as data',
      {},
      {
        'client-certificate': 'config',
        'client-certificate-data': base64(alice.cert),
        'client-key-data': base64(alice.private),
      },
    ],
    ['is not text', {}, { 'client-key': [SECRET] }],
    ['but no "as"', {}, { token: SECRET, 'as-groups': ['admins'] }],
    ['both a token and a username', {}, { token: SECRET, username: 'me' }],
    ['auth-provider "gcp" is not supported', {}, { 'auth-provider': { name: 'gcp' } }],
    ['v1alpha1" is not supported', {}, { exec: { ...exec, apiVersion: `${EXEC_V1}alpha1` } }],
    ['users[0].user.token: this is not valid', {}, { token: [SECRET] }],
    ['needs a terminal', {}, { exec: { ...exec, interactiveMode: 'Always' } }],
    ['missing, which the connection to Kubernetes needs: ENOENT', {}, { tokenFile: 'missing' }],
    ['altnames', { 'tls-server-name': 'other.invalid' }, { token: SECRET }],
  ])('in refusing: %s', async ([cause, cluster, user], { desk, mirror }) => {
    const KUBECONFIG = desk.write('config', kubeconfigOf({ ...mirror.cluster, ...cluster }, user));
    expect((await askKubectl(desk, { KUBECONFIG })).code).toBe(1);
    const attempt = async () => connect({}, { KUBECONFIG }).text({ method: 'GET', path: '/me' });
    const message = await attempt().catch(String);
    expect(message).toContain(cause);
    expect(message).not.toContain(SECRET);
  });

  test('in refusing a name twice in one file', async ({ desk, mirror }) => {
    const config = kubeconfigOf(mirror.cluster, { token: 'first' });
    config.users.push({ name: 'main', user: { token: 'second' } });
    const KUBECONFIG = desk.write('config', config);
    expect((await askKubectl(desk, { KUBECONFIG })).code).toBe(1);
    expect(() => connect({}, { KUBECONFIG })).toThrow(/config:\d+: users: the name "main" is used twice/);
  });
});

test.for<[string, string, boolean]>([
  ['api.example.com', 'example.com', false],
  ['example.com', ' other.org , EXAMPLE.com', false],
  ['badexample.com', 'example.com', true],
  ['example.com', '.example.com', true],
  ['api.example.com', '*.example.com', false],
  ['example.com:6443', 'example.com:443', true],
  ['example.com', 'example.com:443', false],
  ['example.com', '*', false],
  ['10.96.0.1', '10.96.0.0/12', false],
  ['10.112.0.1', '10.96.0.0/12,0.1,10.0.0.0/99', true],
  ['[fd00::1]', 'fd00::/8', false],
  ['[fd00::1]:6443', '[fd00:0::1]:6443', false],
  ['localhost', '', false],
  ['127.0.0.2', '', false],
  ['[::1]', '', false],
])('for %s with no_proxy "%s", the proxy is used: %s', ([host, no_proxy, used]) => {
  expect(proxyFor(`https://${host}`, undefined, { https_proxy: 'proxy:3128', no_proxy })?.host).toBe(
    used ? 'proxy:3128' : undefined,
  );
});

test('a proxy that never answers is named', async ({ desk, mirror }) => {
  const address = `127.0.0.1:${await desk.listen(createServer())}`;
  const api = asUser(desk, { ...mirror.cluster, 'proxy-url': `http://me:${SECRET}@${address}` }, {});
  await expect(ask(api, 100)).rejects.toThrow(`through the proxy ${address}: no answer`);
});

describe('a credential plugin', () => {
  const many = (api: KubeApi) =>
    Promise.all(Array.from({ length: 20 }, () => who(api))).then((all) => [...new Set(all)]);

  test('runs once for many requests, and again only after a 401', async ({ desk, mirror }) => {
    const api = asUser(desk, mirror.cluster, { exec: desk.plugin() });
    desk.issue({ token: 'one' });
    expect(await many(api)).toEqual(['Bearer one']);
    desk.issue({ token: 'two' });
    expect([await many(api), desk.runs.length]).toEqual([['Bearer one'], 1]);
    mirror.revoked.add('Bearer one');
    expect([await many(api), desk.runs.length]).toEqual([['Bearer two'], 2]);
    mirror.revoked.add('Bearer two');
    await expect(ask(api)).rejects.toThrow('rejects the credentials');
  });

  test('runs again when its certificate has expired, and the new one is presented', async ({ desk, mirror }) => {
    const api = asUser(desk, mirror.cluster, { exec: desk.plugin() });
    const issue = ({ cert, private: key }: typeof alice, year: number) =>
      desk.issue({ clientCertificateData: cert, clientKeyData: key, expirationTimestamp: `${year}-01-01T00:00:00Z` });
    issue(alice, 2001);
    expect(await who(api)).toBe('alice');
    issue(bob, 2999);
    expect([await who(api), await who(api), desk.runs.length]).toEqual(['bob', 'bob', 2]);
  });

  test.for([
    [`echo ${SECRET}; echo ${SECRET} >&2; exit 3`, 'failed with exit code 3'],
    [`echo ${SECRET}`, 'did not print an ExecCredential'],
    [`echo '{"apiVersion":"${EXEC_V1}","status":{}}'`, 'gave neither a token nor a certificate'],
    [`yes ${SECRET}`, 'printed more than 1 MiB'],
  ])('that runs `%s` is named, and not quoted', async ([script, cause], { desk, mirror }) => {
    const api = asUser(desk, mirror.cluster, { exec: { ...desk.plugin(script), args: [SECRET] } });
    await expect(ask(api)).rejects.toMatchObject({
      message: `The kubeconfig's credential plugin ${desk.folder}/bin/plugin ${cause}.`,
    });
    expect(desk.runs).toHaveLength(1);
  });

  test('that is missing is named, with its hint', async ({ desk, mirror }) => {
    const exec = { apiVersion: EXEC_V1, command: 'no-such-plugin', installHint: 'Ask the platform team.' };
    const thrown = await ask(asUser(desk, mirror.cluster, { exec })).catch((error: unknown) => error);
    expect(thrown.toFinding()).toMatchObject({
      message: expect.stringContaining('no-such-plugin was not found'),
      remedy: exec.installHint,
    });
  });

  test('that hangs holds up no timer and no cancellation, and times out', async ({ desk, mirror }) => {
    const exec = desk.plugin('echo $$ >pid; sleep 60');
    const stop = new AbortController();
    const waiting = ask(asUser(desk, mirror.cluster, { exec }).until(stop.signal));
    await eventually('it runs', () => desk.runs.length > 0 && existsSync(join(desk.folder, 'pid')) && desk.read('pid'));
    stop.abort(new Error('cancelled'));
    await expect(waiting).rejects.toThrow('cancelled');
    process.kill(-Number(desk.read('pid')));

    const command = join(desk.folder, exec.command);
    await expect(runPlugin({ ...exec, command } as any, undefined, 200)).rejects.toThrow('gave no answer in 0.2s');
  });
});

test('a fault is named by its file and line, and not quoted', ({ desk, mirror }) => {
  const load = (content: string | object) => () => connect({ kubeconfig: desk.write('config', content) }, {});
  const twice = load(`users:\n- name: me\n  user:\n    token: ${SECRET}\n    token: ${SECRET}\n`);
  expect(twice).toThrow(/config:5: /);
  expect(twice).not.toThrow(SECRET);
  const config = kubeconfigOf(mirror.cluster, {});
  expect(load({ ...config, users: null })).toThrow(/config:\d+: context "main": the kubeconfig has no user "main"/);
  expect(load({ ...config, clusters: [] })).toThrow('the kubeconfig has no cluster "main"');
  expect(load(kubeconfigOf({}, {}))).toThrow('its server is missing');
  expect(load(kubeconfigOf({ server: `https://me:${SECRET}@127.0.0.1` }, {}))).toThrow('has credentials in its URL');
});

test('a context with no user still trusts its certificate authority', async ({ desk, mirror }) => {
  const config = { ...kubeconfigOf(mirror.cluster, {}), contexts: [{ name: 'main', context: { cluster: 'main' } }] };
  expect(await who(connect({ kubeconfig: desk.write('config', config) }, {}))).toBe('nobody');
});

test('a token outlasts a file that is empty or missing for a moment', async ({ desk, mirror }) => {
  const file = desk.write('token', '\n');
  const api = asUser(desk, mirror.cluster, { tokenFile: 'token' });
  await expect(ask(api)).rejects.toThrow('token, which the connection to Kubernetes needs: it is empty');
  desk.write('token', 'one');
  expect(await who(api)).toBe('Bearer one');
  // A 401 has the file read at once. With no token at all, the mirror would answer.
  mirror.revoked.add('Bearer one');
  for (const spoil of [() => desk.write('token', ''), () => rmSync(file)]) {
    spoil();
    await expect(ask(api)).rejects.toThrow('rejects the credentials');
  }
});

describe('an OIDC token', () => {
  const withOidc = (config: object) => ({ 'auth-provider': { name: 'oidc', config } });

  test('that has expired is refreshed once for many requests, and saved for the next program', async ({
    desk,
    mirror,
  }) => {
    const provider = await startProvider(desk, own);
    const api = asUser(desk, mirror.cluster, withOidc(provider.settings));
    const seen = await Promise.all(Array.from({ length: 20 }, () => who(api)));
    expect([...new Set([...seen, await who(api)])]).toEqual([`Bearer ${provider.issued[0]}`]);

    const next = await likeKubectl(desk, { KUBECONFIG: join(desk.folder, 'config') });
    expect([next.who, provider.issued.length]).toEqual([seen[0], 1]);
    expect(desk.read('config')).toContain('refresh-token: "refresh-1"');
  });

  test('is saved with no other change to the file', async ({ desk, mirror }) => {
    const { settings, issued } = await startProvider(desk, own);
    const fileWith = (tokens: object) => {
      const config = kubeconfigOf(mirror.cluster, withOidc({ ...settings, ...tokens }));
      config.users.push({ name: 'refresh-0', user: withOidc({ 'id-token': 'other', 'refresh-token': 'refresh-00' }) });
      return JSON.stringify(config);
    };
    await ask(connect({ kubeconfig: desk.write('config', fileWith({})) }, {}));
    expect(desk.read('config')).toBe(fileWith({ 'id-token': issued[0], 'refresh-token': 'refresh-1' }));
  });

  test('whose provider breaks off in mid-answer is an error to wait out', async ({ desk, mirror }) => {
    const { settings } = await startProvider(desk, own);
    const broken = https.createServer({ cert: own.cert, key: own.private }, ({ socket }) => {
      socket.write('HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n1\r\n{\r\nnot a chunk');
    });
    const user = withOidc({ ...settings, 'idp-issuer-url': `https://127.0.0.1:${await desk.listen(broken)}` });
    await expect(ask(asUser(desk, mirror.cluster, user))).rejects.toMatchObject({ isTransient: true });
  });

  test.for([true, false])(
    'is refreshed each time that it expires (new refresh tokens: %s)',
    async (rotates, { desk, mirror }) => {
      // Five seconds from its end, a token counts as expired.
      const provider = await startProvider(desk, own, { rotates, lifeSeconds: 5 });
      const api = asUser(desk, mirror.cluster, withOidc(provider.settings));
      rmSync(join(desk.folder, 'config'));
      const seen = [await who(api), await who(api), await who(api)];
      expect(seen).toEqual(provider.issued.map((token) => `Bearer ${token}`));
    },
  );

  test('is sent as it is while it lasts, or if it cannot be refreshed', async ({ desk, mirror }) => {
    const { settings, issued } = await startProvider(desk, own);
    for (const config of [{ ...settings, 'id-token': jwt({ exp: 2 ** 32 }) }, { 'id-token': settings['id-token'] }])
      expect(await who(asUser(desk, mirror.cluster, withOidc(config)))).toBe(`Bearer ${config['id-token']}`);
    expect(issued).toEqual([]);
  });

  test.for<[string, object]>([
    ['400', { 'refresh-token': SECRET }],
    ['400', { 'client-secret': SECRET }],
    ['DEPTH_ZERO_SELF_SIGNED_CERT', { 'idp-certificate-authority-data': '' }],
    ['OAUTH_HTTP_REQUEST_FORBIDDEN', { 'idp-issuer-url': 'http://127.0.0.1:1' }],
  ])('that is not refreshed says %s, and quotes nothing', async ([cause, change], { desk, mirror }) => {
    const { settings } = await startProvider(desk, own);
    await expect(ask(asUser(desk, mirror.cluster, withOidc({ ...settings, ...change })))).rejects.toMatchObject({
      message: `The kubeconfig's OIDC token could not be refreshed (${cause}).`,
      isTransient: true,
    });
  });
});

test('in a pod, it takes the account, on an IPv6 address too, and follows its token', async ({ desk }) => {
  const mirror = await startMirror(desk, '::1');
  const env = { HOME: desk.folder, KUBERNETES_SERVICE_HOST: '::1', KUBERNETES_SERVICE_PORT: String(mirror.port) };
  expect(() => connect({}, env, desk.folder)).toThrow('No Kubernetes cluster is configured');
  const account = 'var/run/secrets/kubernetes.io/serviceaccount';
  desk.write(`${account}/ca.crt`, own.cert);
  desk.write(`${account}/token`, 'one');
  const api = connect({}, env, desk.folder);
  expect(await who(api)).toBe('Bearer one');

  desk.write(`${account}/token`, 'two');
  mirror.revoked.add('Bearer one');
  expect(await who(api)).toBe('Bearer two');
  desk.write(`${account}/token`, 'three');
  await eventually('it follows with no 401', async () => (await who(api)) === 'Bearer three');

  expect(connect({}, { ...env, KUBERNETES_SERVICE_PORT: '8080' }, desk.folder).server).toBe('https://[::1]:8080');
  expect(() => connect({ context: 'prod' }, env, desk.folder)).toThrow('has no context "prod"');
  desk.write('.kube/config', kubeconfigOf({ server: mirror.plain }, {}));
  expect(connect({}, env, desk.folder).server).toBe(mirror.plain);
});
