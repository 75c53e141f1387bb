// Who gets past the console's door. No request here may reach Temporal, so the console is given no client.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { get } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { PATHS } from '../../src/console/api.js';
import { startConsole } from '../../src/console/server/index.js';
import { personOf } from '../../src/console/server/provider.js';
import { loopbackConsole, oidcConsole, PEOPLE, redeem, Visitor } from '../support/console.js';

const NO_CLIENT: any = {};
const READS = [PATHS.now, `${PATHS.run}?id=web`, PATHS.history, PATHS.statistics, PATHS.versions, '/api/other'];
const statusesOf = (visitor: Visitor) =>
  Promise.all([...READS.map((path) => visitor.fetch(path)), visitor.post(PATHS.act)]).then((answers) => [
    ...new Set(answers.map(({ status }) => status)),
  ]);

async function endOf(events: AsyncGenerator<{ event: string; data: any }>) {
  let last;
  for await (last of events);
  return last;
}

describe('on loopback', { concurrent: false }, () => {
  const pages = mkdtempSync(join(tmpdir(), 'rollward-pages-'));
  let web: Awaited<ReturnType<typeof loopbackConsole>>;
  beforeAll(async () => {
    mkdirSync(join(pages, 'built/assets'), { recursive: true });
    const files = { 'built/index.html': 'the page', 'built/assets/app.js': 'the script', 'beside.txt': 'private' };
    for (const [name, text] of Object.entries(files)) writeFileSync(join(pages, name), text);
    web = await loopbackConsole(NO_CLIENT, join(pages, 'built'));
  });
  afterAll(() => web.stop().finally(() => rmSync(pages, { recursive: true })));

  test('a link works once, sets no cookie, and is followed by another', async () => {
    const link = web.link();
    // A chat's preview of the link does not use it up.
    await fetch(link);
    const visitors = await Promise.all([redeem(link), redeem(link)]);
    const sessions = await Promise.all(visitors.map((each) => each.get(PATHS.session)));
    expect(sessions.sort((a, b) => a.status - b.status)).toMatchObject([
      { status: 200, body: { mode: 'link', verified: false } },
      { status: 401, body: { signIn: 'link' } },
    ]);
    expect(visitors.map(({ cookies }) => cookies.size)).toEqual([0, 0]);
    expect((await (await redeem(/http\S+/.exec(web.log.at(-1)!)![0])).get(PATHS.session)).status).toBe(200);
  });

  test('no route answers without a session, and the token is none', async () => {
    const visitor = new Visitor(web.url);
    expect(await statusesOf(visitor)).toEqual([401]);
    visitor.headers.authorization = `Bearer ${new URL(web.link()).searchParams.get('token')}`;
    expect(await statusesOf(visitor)).toEqual([401]);
    for (const token of [undefined, '', 1, {}]) expect((await visitor.post(PATHS.redeem, { token })).status).toBe(401);
  });

  test.for<Record<string, string>>([
    { origin: 'http://127.0.0.1:1' },
    { origin: 'null' },
    { 'sec-fetch-site': 'same-site' },
    { 'sec-fetch-site': 'cross-site' },
  ])('a request with %j is refused even with a session', async (headers) => {
    const user = await web.visit();
    expect((await user.post(PATHS.logOut, {}, headers)).status).toBe(403);
    expect((await user.fetch(PATHS.session, { headers })).status).toBe(403);
    expect((await user.fetch('/run?id=web', { headers })).status).toBe(200);
    expect((await user.get(PATHS.session)).status).toBe(200);
  });

  test('a change needs an origin and a small body of JSON', async () => {
    const user = await web.visit();
    expect((await user.fetch(PATHS.logOut, { method: 'POST' })).status).toBe(403);
    expect((await user.post(PATHS.act, {}, { 'content-type': 'text/plain' })).body.message).toMatch(/not JSON/);
    const headers = { origin: web.url, 'content-type': 'application/json' };
    expect((await user.fetch(PATHS.act, { method: 'POST', headers, body: '{' })).status).toBe(400);
    expect((await user.post(PATHS.act, { reason: 'x'.repeat(20_000) })).status).toBe(413);
  });

  test.for([
    ['localhost:9000', 200],
    ['rebound.example', 403],
    ['127.0.0.1.example', 403],
  ] as const)('the header Host: %s gets %d', async ([host, status]) => {
    const answered = new Promise((resolve) =>
      get(web.url, { headers: { host } }, (response) => resolve(response.resume().statusCode)),
    );
    expect(await answered).toBe(status);
  });

  test('pages come only from the build, under a policy that allows no other source', async () => {
    const textAt = async (path: string) => (await fetch(`${web.url}${path}`)).text();
    const paths = ['/', '/run?id=a/b.js', '/..%2fbeside.txt', '/assets/app.js', '/assets/gone.js'];
    expect(await Promise.all(paths.map(textAt))).toEqual([
      'the page',
      'the page',
      'the page',
      'the script',
      'There is no such file.',
    ]);
    for (const path of ['/', PATHS.session]) {
      const { headers } = await fetch(`${web.url}${path}`);
      expect(headers.get('content-security-policy')).toMatch(
        /^default-src 'none'; script-src 'self';.*frame-ancestors 'none'/,
      );
      expect(headers.get('cache-control')).toBe('no-store');
    }
  });

  test.for([
    [PATHS.history, 'outcomes=failed', 'Did you mean outcome?'],
    [PATHS.history, 'outcome=fine', 'rolled-back'],
    [PATHS.history, 'since=yesterday', 'since: \\"yesterday\\" is not valid'],
    [PATHS.history, 'since=1d&until=2d', 'since is later than until'],
    [PATHS.history, 'limit=501', 'from 1 to 500'],
    [PATHS.history, 'label=team', 'key=value'],
    [PATHS.history, 'actor=a&actor=b', 'actor is given twice'],
    [PATHS.statistics, 'outcome=failed', 'Unknown field'],
    [PATHS.versions, 'target=release/shop', 'not a workload'],
    [PATHS.run, 'id=web&run=1', 'a run id'],
  ])('%s?%s is refused with its fix', async ([path, query, words]) => {
    const { status, body } = await (await web.visit()).get(path!, query);
    expect([status, JSON.stringify(body)]).toEqual([400, expect.stringContaining(words!)]);
  });

  test('a stream says that Temporal cannot be read, and ends at log-out', async () => {
    const user = await web.visit();
    const events = user.events(PATHS.now);
    expect((await events.next()).value.data).toMatchObject({
      value: null,
      readAt: null,
      fault: { remedy: expect.stringContaining('doctor') },
    });
    await user.post(PATHS.logOut);
    expect(await endOf(events)).toMatchObject({ event: 'refusal', data: { status: 401 } });
    expect(await statusesOf(user)).toEqual([401]);
  });

  test('a port that is taken stops the start only if it was asked for', async () => {
    const options = { client: NO_CLIENT, host: '127.0.0.1', pages, log: () => undefined };
    await expect(startConsole({ ...options, port: Number(new URL(web.url).port) })).rejects.toThrow('cannot listen');
    const [first, second] = [await startConsole(options), await startConsole(options)];
    await Promise.all([first.stop(), second.stop()]);
    expect(first.url).not.toBe(second.url);
  });
});

describe('with OIDC', { concurrent: false }, () => {
  const people = {
    ...PEOPLE,
    claimant: { email: 'sre-1@example.com', email_verified: false, name: 'sre-1@example.com', groups: 'staff' },
  };
  let web: Awaited<ReturnType<typeof oidcConsole>>;
  beforeAll(async () => void (web = await oidcConsole(NO_CLIENT, { people })));
  afterAll(() => web.stop());
  const arrive = async (visitor: Visitor, callback: string) =>
    (await visitor.fetch(callback)).headers.get('location')!.slice(web.url.length);

  test('a log-in gives the rights of the groups, leads back to its page, and keeps no token', async () => {
    const visitor = new Visitor(web.url);
    const response = await visitor.fetch(await visitor.callbackFor('shop-1', '/run?id=a%2Fb'));
    expect(response.headers.get('location')).toBe(`${web.url}/run?id=a%2Fb`);
    expect(response.headers.getSetCookie().at(-1)).toMatch(
      /^rollward-session=[\w-]{43}; Path=\/; HttpOnly; SameSite=Lax$/,
    );
    const { body } = await visitor.get(PATHS.session);
    const rights = { view: ['shop'], steer: ['shop'], approve: ['shop'] };
    expect(body).toMatchObject({ mode: 'oidc', name: 'shop-1@example.com', verified: true, rights });
    expect(web.provider.secrets).toHaveLength(3);
    for (const secret of web.provider.secrets) expect(JSON.stringify([web.log, body])).not.toContain(secret);
  });

  test('nobody gets anything without a session, or with groups that have no access', async () => {
    const stranger = new Visitor(web.url);
    expect(await statusesOf(stranger)).toEqual([401]);
    expect(await stranger.post(PATHS.redeem, { token: '' })).toMatchObject({ status: 401, body: { signIn: 'oidc' } });
    expect(await statusesOf(await web.visit('outsider'))).toEqual([403]);
    expect(web.log.at(-1)).toContain('No entry of access names a group of their claim groups: [guests]');
  });

  test('an address that is not verified is no identity', async () => {
    const { body } = await (await web.visit('claimant')).get(PATHS.session);
    expect([body.email, body.name, body.groups]).toEqual([undefined, 'sre-1@example.com (claimant)', ['staff']]);
  });

  test("the provider's answer counts once, and only in the browser that asked", async () => {
    const [asker, other] = [new Visitor(web.url), new Visitor(web.url)];
    const [callback, others] = [await asker.callbackFor('sre-1'), new URL(await other.callbackFor('viewer'))];
    expect(await arrive(other, callback)).toBe('/?login=expired');
    others.searchParams.set('code', new URL(callback).searchParams.get('code')!);
    expect(await arrive(other, others.href)).toBe('/?login=refused');
    expect((await other.get(PATHS.session)).status).toBe(401);

    const again = new Visitor(web.url);
    const own = await again.callbackFor('sre-1');
    const copy = new Visitor(web.url);
    for (const [name, value] of again.cookies) copy.cookies.set(name, value);
    expect([await arrive(again, own), await arrive(copy, own)]).toEqual(['/', '/?login=refused']);
  });

  test('a refusal by the provider is logged, and opens no session', async () => {
    const visitor = new Visitor(web.url);
    expect(await arrive(visitor, await visitor.callbackFor('nobody'))).toBe('/?login=refused');
    expect(web.log.at(-1)).toContain('access_denied');
    expect((await visitor.get(PATHS.session)).status).toBe(401);
  });

  test.for(['//elsewhere.example/run', '/\\elsewhere.example', 'javascript:1', PATHS.logIn])(
    'a log-in does not lead to %s',
    async (to) => {
      const visitor = new Visitor(web.url);
      expect(await arrive(visitor, await visitor.callbackFor('viewer', to))).toBe('/');
    },
  );

  test('logging out ends the session for a copy of its cookie too, and no other origin can do it', async () => {
    const [user, copy] = [await web.visit('sre-1'), new Visitor(web.url)];
    copy.cookies.set('rollward-session', user.cookies.get('rollward-session')!);
    expect((await user.post(PATHS.logOut, {}, { origin: web.provider.issuer })).status).toBe(403);
    expect((await copy.get(PATHS.session)).status).toBe(200);
    await user.post(PATHS.logOut);
    expect([user.cookies.has('rollward-session'), await statusesOf(copy)]).toEqual([false, [401]]);
  });

  test('a session expires, and its streams end', async ({ onTestFinished }) => {
    const brief = await oidcConsole(NO_CLIENT, { sessionLifetime: '1s' });
    onTestFinished(brief.stop);
    const user = await brief.visit('viewer');
    expect(user.cookies.has('rollward-session')).toBe(true);
    expect(await endOf(user.events(PATHS.now))).toMatchObject({ event: 'refusal', data: { status: 401 } });
    expect(await statusesOf(user)).toEqual([401]);
  });
});

test.for<[string, Record<string, unknown>[], string, object]>([
  ['a nested claim', [{ realm: { roles: ['sre', 1] } }], 'realm.roles', { groups: ['sre'] }],
  ['a claim with dots', [{ 'https://example.com/groups': ['sre'] }], 'https://example.com/groups', { groups: ['sre'] }],
  ['no claims', [{}], 'groups', { groups: [] }],
  ['a word for true', [{ email: 'a@example.com', email_verified: 'false' }], 'groups', { groups: [] }],
  ["another source's verification", [{ email: 'a@example.com' }, { email_verified: true }], 'groups', { groups: [] }],
])('a person from %s', ([, sources, claim, expected]) => {
  expect(personOf('issuer', 'subject', sources, claim)).toEqual({
    issuer: 'issuer',
    subject: 'subject',
    name: 'subject',
    ...expected,
  });
});
