import { generateKeyPairSync } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll, describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { readConsoleConfig } from '../../src/cli/files/console-config.js';
import { RIGHTS } from '../../src/console/api.js';
import { ALL_RIGHTS, may, rightsOf } from '../../src/console/server/access.js';
import { Cache } from '../../src/console/server/cache.js';
import { checkHost } from '../../src/console/server/config.js';
import { Feeds } from '../../src/console/server/feed.js';
import { timelineOf } from '../../src/console/server/history.js';
import { type Actor, isUndoable, offersFor, viewFor } from '../../src/console/server/offers.js';
import { historyQuery, statisticsQuery } from '../../src/console/server/queries.js';
import { error, findingsOf } from '../../src/model/findings.js';
import { eventually } from '../support/eventually.js';

describe('the configuration', () => {
  const folder = mkdtempSync(join(tmpdir(), 'rollward-console-'));
  afterAll(() => rmSync(folder, { recursive: true }));
  const keys = generateKeyPairSync('ed25519');
  const pem = keys.privateKey.export({ type: 'pkcs8', format: 'pem' }).toString();
  const oidc = { issuer: 'https://accounts.example.com', clientId: 'rollward', clientSecretFile: 'secret' };
  const grant = { groups: ['sre'], namespaces: ['*'], allow: ['steer'] };
  const GOOD = { version: 1, url: 'https://rollward.example.com/', oidc, access: [grant], signingKeyFile: 'key' };

  function read(changes: object, files = {}, saved = (text: string) => text) {
    const own = mkdtempSync(join(folder, 'case-'));
    const all = { 'console.yaml': stringify({ ...GOOD, ...changes }), secret: 'hush-hush\n', key: pem, ...files };
    for (const [name, text] of Object.entries(all)) writeFileSync(join(own, name), saved(text));
    return readConsoleConfig(join(own, 'console.yaml'));
  }

  test('is the same as Windows saves it', async () => {
    const config = await read({}, {}, (text) => `\uFEFF${text.replaceAll('\n', '\r\n')}`);
    expect(config).toMatchObject({ origin: 'https://rollward.example.com', provider: { clientSecret: 'hush-hush' } });
    expect(config!.signingKey!.equals(keys.privateKey)).toBe(true);
  });

  test.for<[object, string, object?]>([
    [{ version: 2 }, 'Give version: 1'],
    [{ oidc: undefined }, 'oidc is missing'],
    [{ access: [] }, 'access is not valid'],
    [{ url: 'http://rollward.example.com' }, 'https address'],
    [{ url: 'https://example.com/rollward' }, 'with no path'],
    [{ url: 'https://user:hush-hush@example.com' }, 'url'],
    [{ oidc: { ...oidc, issuer: 'http://accounts.example.com' } }, 'oidc.issuer'],
    [{ oidc: { ...oidc, clientSecret: 'hush-hush' } }, 'clientSecretFile'],
    [{ oidc: { ...oidc, clientSecretFile: 'hush-hush' } }, 'Cannot read oidc.clientSecretFile'],
    [{ access: [{ ...grant, allow: ['admin'] }] }, 'one of view, steer, approve'],
    [{ access: [{ ...grant, namespaces: ['shop-*'] }] }, 'access[0].namespaces[0]'],
    [{ access: [{ ...grant, namespaces: undefined }] }, 'access[0].namespaces is missing'],
    [{ sessionLifetime: 'a day' }, 'sessionLifetime'],
    [{}, 'does not hold one line', { secret: '\n' }],
    [{}, 'openssl genpkey', { key: keys.publicKey.export({ type: 'spki', format: 'pem' }) }],
  ])('%j is refused with "%s", and no secret', async ([changes, words, files]) => {
    const findings = JSON.stringify(await read(changes, files).catch(findingsOf));
    expect(findings).toContain(words);
    expect(findings).toContain('console.yaml');
    expect(findings).not.toContain('hush-hush');
  });

  test('is needed on any address but loopback', async () => {
    for (const host of ['127.0.0.1', 'localhost', '::1']) checkHost(host, undefined);
    for (const host of ['0.0.0.0', '::', '192.0.2.1', 'localhost.example', '0'])
      expect(() => checkHost(host, undefined)).toThrow('no OIDC provider');
    const config = await read({});
    checkHost('0.0.0.0', config);
    expect(() => checkHost('', config)).toThrow('--host is empty');
  });
});

test('a right holds just if each namespace has a grant of it to a group of the person', () => {
  const some = <T>(values: readonly T[], minLength = 1) => fc.subarray([...values], { minLength });
  const grant = fc.record({ groups: some(['a', 'b', 'c']), namespaces: some(['x', 'y', '*']), allow: some(RIGHTS) });
  const cases = [
    fc.array(grant, { maxLength: 3 }),
    some(['a', 'b', '*'], 0),
    some(['x', 'y', 'z'], 0),
    fc.constantFrom(...RIGHTS),
  ] as const;
  const property = fc.property(...cases, (access, groups, namespaces, right) => {
    const covers = (namespace: string) =>
      access.some(
        (each) =>
          groups.some((group) => each.groups.includes(group)) &&
          (each.namespaces.includes(namespace) || each.namespaces.includes('*')) &&
          (right === 'view' || each.allow.includes(right)),
      );
    const expected = namespaces.length > 0 ? namespaces.every(covers) : covers('any other');
    expect(may(rightsOf(groups, access), right, namespaces)).toBe(expected);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

describe('an approval at a gate with approvers', () => {
  const person = { issuer: 'provider', subject: 'one', name: 'one', groups: ['sre'] };
  const sre: Actor = { name: 'one', rights: ALL_RIGHTS, person, verified: true };
  const approvalOf = (actor: Actor, gate = {}) => {
    const approvers = { users: [], groups: ['sre'], count: 2 };
    const change = { images: [{ container: 'web', from: 'web:v1', to: 'web:v2' }], fields: [] };
    const gates = [
      { gate: { name: 'qa', approvers, change: 'a', ...gate }, ref: {}, target: 'deployment/web', change },
    ];
    const facts: any = {
      record: { type: 'rollout', change },
      status: { findings: [] },
      own: {},
      namespaces: ['shop'],
      gates,
    };
    return offersFor(facts, actor)[0]!.action;
  };

  test.for<[Partial<Actor>, string]>([
    [{ person: undefined, verified: false }, 'A printed link verifies nobody'],
    [{ person: { ...person, groups: [] } }, 'you are not among them'],
    [{ verified: false }, 'no signingKeyFile'],
    [{ rights: { ...ALL_RIGHTS, approve: ['blog'] } }, 'may not approve in namespace shop'],
  ])('is denied with %j', ([changes, why]) => expect(approvalOf({ ...sre, ...changes }).denied).toContain(why));

  test('says whether it opens the gate, and counts a person once', () => {
    expect(approvalOf(sre)).toMatchObject({
      denied: null,
      effect: expect.stringMatching(/with web:v2.*waits for 1 more/),
    });
    expect(approvalOf(sre, { approvedBy: [{ ...person, subject: 'two' }] }).effect).toMatch(/^Gate qa opens/);
    expect(approvalOf(sre, { approvedBy: [person] }).denied).toBe('You have approved this already.');
  });

  test("is bound to the gate's change", () => {
    expect(approvalOf(sre, { change: 'b' }).seen).not.toBe(approvalOf(sre).seen);
  });
});

test("only those who may steer a run see a container's output and the API server's words", () => {
  const refusal = 'admission webhook "policy.example" denied the request: hush-hush is too short';
  const findings = [
    { ...error('CrashLoop', 'Pod web-1 keeps exiting.', 'Read its log.', ['exit code 1']), log: ['hush-hush'] },
    error('Unexpected', refusal, 'Change what the API server objects to.'),
  ];
  const stages = [{ name: 'web', cluster: 'eu', needs: [], wave: 2, waitingFor: 'resume', message: refusal }];
  const status = { message: refusal, findings, stages, journal: [{ message: refusal }], held: true };
  const facts: any = { record: { type: 'pipeline' }, status, own: {}, namespaces: ['shop'], gates: [] };
  const seenBy = (steer: string[]) => viewFor(facts, { name: '', verified: false, rights: { ...ALL_RIGHTS, steer } });

  expect(seenBy(['shop']).status).toMatchObject({ message: refusal, findings, stages });
  expect(JSON.stringify(seenBy(['blog']))).not.toContain('hush-hush');
  expect(seenBy(['blog']).status).toMatchObject({
    held: true,
    findings: [{ message: 'Pod web-1 keeps exiting.', remedy: 'Read its log.', evidence: ['exit code 1'] }, {}],
    stages: [{ ...stages[0], message: expect.stringContaining('denied the request') }],
  });
});

test('a target with no namespace or cluster is looked for in all of them', () => {
  const everywhere = { target: 'deployment/web', namespace: undefined, cluster: undefined };
  expect(historyQuery({ target: ['deploy/web'], namespace: [''] }).filter).toMatchObject(everywhere);
  expect(statisticsQuery({ target: ['deploy/web'], cluster: ['eu'] })).toMatchObject({ ...everywhere, cluster: 'eu' });
});

test('a version that served and was rolled back is among the versions over time', () => {
  const at = (second: number) => new Date(second * 1000).toISOString();
  const side = (image: string, ready: number) => ({ images: [image], replicas: ready, ready });
  const samples = [0, 1, 2, 0].map((ready, n) => ({ at: at(n), old: side('v1', 3 - ready), new: side('v2', ready) }));
  const timeline = timelineOf([{ samples, outcome: 'rolled-back', endedAt: at(4) } as any]);
  expect(timeline.map(({ at, state, versions }) => [at, state, versions.flatMap(({ images }) => images)])).toEqual([
    [at(0), 'rolling', ['v1']],
    [at(1), 'rolling', ['v1', 'v2']],
    [at(3), 'rolling', ['v1']],
    [at(4), 'settled', ['v1']],
  ]);
});

test.for<[string, object, boolean]>([
  ['a new image', {}, true],
  ['a restart', { change: { images: [], fields: ['spec.template.metadata.annotations'] } }, true],
  ['a change of size', { change: { images: [], fields: ['spec.replicas'] } }, false],
  ['a first version', { change: { images: [{ from: null, to: 'web:v1' }], fields: [] } }, false],
  ['a failure', { outcome: 'rolled-back' }, false],
  ['a dry run', { dryRun: true }, false],
  ['a stage', { parentId: 'release/default/shop/shop' }, false],
  ['a bare controller', { target: 'replicaset/web' }, false],
  ['a first release', { type: 'release', release: { previous: null } }, false],
])('whether %s can be undone', ([, changes, expected]) => {
  const change = { images: [{ from: 'web:v1', to: 'web:v2' }], fields: [] };
  const record: any = { type: 'rollout', outcome: 'succeeded', target: 'deployment/web', parentId: null, change };
  expect(isUndoable({ ...record, ...changes })).toBe(expected);
});

test('a cache drops what was used least lately, reads again for a new stamp, and keeps no failure', async () => {
  const cache = new Cache<string>(250);
  const reads: string[] = [];
  const get = (key: string, stamp = '') =>
    cache.get(key, stamp, () => (reads.push(key), Promise.resolve('x'.repeat(100))));
  await Promise.all([get('a'), get('a')]);
  for (const key of 'bacab') await get(key);
  await get('b', 'later');
  await expect(cache.get('d', '', () => Promise.reject(new Error('down')))).rejects.toThrow('down');
  await get('d');
  expect(reads.join('')).toBe('abcbbd');
});

test('a feed keeps its last value through a fault, and stops with its last watcher', async () => {
  const feeds = new Feeds<number>();
  let [opened, reads] = [0, 0];
  const open = () => (opened++, () => (++reads === 2 ? Promise.reject(new Error('down')) : Promise.resolve(reads)));
  await feeds.watch('key', open, async (feed) => {
    await feeds.watch('key', open, () => feed.next(60_000));
    const { readAt } = feed.pulse;
    await feed.next(60_000);
    expect([opened, feed.viewFor('all', Number).toString(), feed.pulse]).toMatchObject([
      1,
      '1',
      { readAt, fault: { message: expect.stringContaining('down') } },
    ]);
    await feed.next(60_000);
    expect([feed.viewFor('all', Number).toString(), feed.pulse.fault]).toEqual(['3', null]);
  });
  await eventually(
    'it has stopped',
    async () => (await feeds.watch('key', open, () => Promise.resolve()), opened === 2),
  );
});
