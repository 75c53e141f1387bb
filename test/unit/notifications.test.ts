import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { once } from 'node:events';
import { createServer as createPlainServer } from 'node:http';
import { createServer } from 'node:https';
import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import fc from 'fast-check';
import { generate } from 'selfsigned';
import { Webhook } from 'standardwebhooks';
import { afterAll, describe, expect, test, vi } from 'vitest';
import { send } from '../../src/activities/notify/deliver.js';
import { masked } from '../../src/activities/notify/post.js';
import { readWorkerConfig } from '../../src/cli/files/worker-config.js';
import { error, findingsOf } from '../../src/model/findings.js';
import type { Notification } from '../../src/model/notifications.js';
import type { Receiver } from '../../src/model/receivers.js';
import { endingOf } from '../../src/planning/notifications/events.js';
import { requestFor } from '../../src/planning/notifications/formats.js';
import { emptyQueue, retryAfterIn, withAdded, withRefusal } from '../../src/planning/notifications/queue.js';
import { type SharedGate, settled, withNews } from '../../src/planning/notifications/shared-gates.js';
import { notificationOf } from '../support/notifications.js';
import { newSecret, startReceiver } from '../support/receiver.js';

const folder = mkdtempSync(join(tmpdir(), 'rollward-notifications-'));
afterAll(() => rmSync(folder, { recursive: true }));

function file(content: string | Buffer) {
  const path = join(folder, crypto.randomUUID());
  writeFileSync(path, content);
  return path;
}

const CONSOLE = 'https://rollward.example.com';
const [MINUTE, DAY] = [60_000, 86_400_000];
const bodyOf = (notification: Notification, format: Receiver['format']) =>
  JSON.parse(requestFor(notification, format, CONSOLE).body);
const nodesIn = (node: any): any[] =>
  typeof node === 'object' && node ? [node, ...Object.values(node).flatMap(nodesIn)] : [];

/** Has `text` wherever a user can put some. */
const saying = (text: string, times = 1) =>
  notificationOf(
    {
      event: 'gate-waiting',
      message: text,
      gate: { name: text, deadline: null, approvers: { users: [text], groups: [], count: 1 } },
      causes: Array(times).fill({ code: 'CrashLoop', message: text, remedy: text }),
      change: { images: Array(times).fill({ container: text, from: text, to: text }), fields: [text], more: 0 },
    },
    { actor: text, reason: text, target: text, workflowId: text },
  );

describe('the formats', () => {
  const approvers = { users: [], groups: ['sre'], count: 2 };
  const waiting = notificationOf({ event: 'gate-waiting', gate: { name: 'qa', deadline: null, approvers } });

  test.for(['slack', 'teams'] as const)('%s says the change, who asked, who may approve, and what next', (format) => {
    const body = requestFor(waiting, format, CONSOLE).body;
    for (const part of [
      'deployment/web in shop on cluster default waits for approval at gate qa',
      'Image of web: web:v1 → web:v2',
      'Asked by: ci (a fix)',
      'Approvers: 2 of group sre. They approve in the console.',
      `Time: ${waiting.at}`,
      'rollward status run-1',
      `${CONSOLE}/run?id=rollout%2Fdefault%2Fshop%2Fdeployment%2Fweb`,
    ])
      expect(body).toContain(part);
    expect(body).not.toContain('rollward approve');
  });

  test('a CloudEvent is the one that the docs show', () => {
    const [, documented] = /```json\n(.*?)```/s.exec(readFileSync('docs/reference/notifications.md', 'utf8'))!;
    const expected = JSON.parse(documented!);
    const gate = { name: 'qa', deadline: null };
    const notification = notificationOf({ event: 'gate-waiting', gate, id: expected.id, at: expected.time });
    notification.story.runId = expected.data.runId;
    expect(bodyOf(notification, undefined)).toEqual(expected);
  });

  test('an approval tells a verified person from a claim', () => {
    const said = (approval) => requestFor(notificationOf({ event: 'approved', approval }), 'slack').body;
    expect(said({ actor: 'on-call' })).toContain('Approved by: on-call, not verified');
    expect(said({ actor: 'boss', verified: { name: 'on-call' } })).toContain('Approved by: on-call, verified');
  });

  test('an ending does not say how to end a hold', () => {
    const findings = [error('StageFailed', 'It failed.', 'Retry it.'), error('ImagePull', 'No image.', 'Push it.')];
    const [ending] = endingOf({ findings } as any, { started: true, names: [] }, 'aborted', '');
    expect(ending!.causes.map(({ remedy }) => remedy)).toEqual(['Push it.', '']);
  });

  const HOSTILE = "<!channel> <@U1> @here <at>all</at> *b* [a](http://x.test) <http://x.test|a> {{DATE(x)}} '\nforged";

  test("users' text adds no mention, markup or line to a Slack message", () => {
    const message = bodyOf(saying(HOSTILE), 'slack');
    const texts = nodesIn(message).filter(({ text }) => typeof text === 'string');
    const [link, ...others] = texts.filter(({ type }) => type === 'mrkdwn');
    expect([link.text, link.verbatim, others]).toEqual([expect.stringMatching(/^<[^<>|]+\|[\w ]+>$/), true, []]);
    for (const { text } of texts.filter((each) => each !== link)) expect(text).not.toMatch(/[<>]|\nforged/);
    expect(message).toMatchObject({ mrkdwn: false, text: expect.stringContaining('&lt;!channel&gt;') });
  });

  test("users' text is only in a Teams card's text runs, with no tag or function", () => {
    const texts = nodesIn(bodyOf(saying(HOSTILE), 'teams')).filter(({ text }) => text !== undefined);
    expect(new Set(texts.map(({ type }) => type))).toEqual(new Set(['TextRun']));
    for (const { text } of texts) expect(text).not.toMatch(/<\/?at>|\{\{|\n/);
  });

  test("users' text stays one word of a command", () => {
    const { commands } = bodyOf(notificationOf({ event: 'held', failedStages: ["a'; rm x"] }), 'cloudevents').data;
    expect(commands[0]).toBe(`rollward pipeline retry run-1 'a'\\''; rm x'`);
  });

  test('a long name and long causes leave room in Slack for the event, who asked and the change', () => {
    const causes = Array(3).fill({ code: 'CrashLoop', message: 'm'.repeat(600), remedy: 'r'.repeat(600) });
    const { blocks } = bodyOf(notificationOf({ event: 'held', causes }, { target: 'w'.repeat(200) }), 'slack');
    expect(JSON.stringify(blocks)).toMatch(/is held.*Asked by: ci.*web:v2/);
  });

  test('no text takes a message past the limits of Slack or Teams', () => {
    const piece = fc.constantFrom('&', '<a', '"', '語', '🚀', '\u0000', 'word ');
    const property = fc.property(piece, fc.integer({ min: 1, max: 1000 }), (unit, length) => {
      const notification = saying(unit.repeat(length), 5);
      notification.story.workflowId = unit.repeat(Math.min(length, 250));
      for (const { type, text, elements } of bodyOf(notification, 'slack').blocks) {
        const words: string = (text ?? elements[0]).text;
        expect(words.length).toBeLessThanOrEqual(type === 'header' ? 150 : 3000);
        expect(words).not.toMatch(/&(?!(amp|lt|gt);)|\p{Surrogate}/u);
      }
      expect(Buffer.byteLength(requestFor(notification, 'teams', CONSOLE).body, 'utf16le')).toBeLessThan(28_000);
    });
    fc.assert(property, { seed: 1, numRuns: 60 });
  });

  test("a cause keeps neither the API server's quotations nor an address's credentials", () => {
    const message = 'admission webhook "policy.test" denied the request: token s3cr3t is revoked';
    const causes = [{ code: 'AdmissionDenied', message, remedy: 'Change what the API server objects to.' }] as const;
    const safe = masked(notificationOf({ causes: [...causes] }, { reason: 'see https://ci:s3cr3t@ci.test/7' }), []);
    expect(JSON.stringify(safe)).not.toContain('s3cr3t');
    expect([safe.causes[0]!.message, safe.story.reason]).toEqual([
      'admission webhook "policy.test" denied the request: (masked)',
      'see https://(masked)@ci.test/7',
    ]);
  });
});

describe("a gate of a release's workloads", () => {
  const run = (name: string) => ({ ...notificationOf().story, workflowId: name, runId: name });
  const release = { ...run('shop'), change: null };
  /** Each word is `EVENT:WORKLOAD`, with a gate's name and a group of approvers if need be, or `later`. */
  const heard = (words: string) => {
    let [gates, now]: [SharedGate[], number] = [[], 0];
    const passed = words.split(' ').flatMap((word, id) => {
      const [event, workload = '', name = 'qa', group] = word.split(':');
      const approvers = group ? { users: [], groups: [group], count: 1 } : undefined;
      const gate = event === 'held' ? undefined : { name: name.replace('=', ':'), deadline: null, approvers };
      const news = { id: `${id}`, event: event!.replace('waits', 'gate-waiting') as any, stage: run(workload), gate };
      const next =
        event === 'later' ? settled(gates, (now += MINUTE)) : withNews(gates, notificationOf(news, { release }), now);
      gates = next.gates;
      return next.passed;
    });
    expect(new Set(passed.map(({ id }) => id)).size).toBe(passed.length);
    return passed.map(({ event, stage }) => `${event.replace('gate-waiting', 'waits')}:${stage!.runId}`).join(' ');
  };

  test.for([
    ['waits:a later waits:b approved:b approved:a later', 'waits:a approved:b'],
    ['waits:a approved:a later waits:b approved:b', 'waits:a approved:a waits:b approved:b'],
    ['waits:a waits:b waits:c approved:a later later approved:b approved:c', 'waits:a approved:a waits:b approved:b'],
    ['waits:a waits:b approved:a waits:c approved:b later', 'waits:a approved:a waits:c'],
    ['waits:a held:a waits:a2', 'waits:a held:a waits:a2'],
    ['waits:a waits:b:other', 'waits:a waits:b'],
    ['waits:a:qa:sre waits:b:qa:dba waits:c:qa:dba', 'waits:a waits:b'],
    ['waits:a:policy=shop waits:b:policy=shop', 'waits:a waits:b'],
  ] as const)('is told once for each approval that it needs: %s', ([words, expected]) => {
    expect(heard(words)).toBe(expected);
  });
});

describe('the retries', () => {
  test.for([0, 20_000])('come in each of the first ten minutes, and last three days, at %i ms a try', (tryMs) => {
    const times: number[] = [];
    let queue = withAdded(emptyQueue('ops'), notificationOf({ at: new Date(0).toISOString() }), 0);
    while (queue.notifications.length > 0) {
      times.push(queue.dueAt);
      queue = withRefusal(queue, { why: 'answered 500', status: 500 }, queue.dueAt + tryMs);
    }
    const gapsUntil = (end: number) => times.slice(1).flatMap((time, i) => (times[i]! < end ? time - times[i]! : []));
    expect(Math.max(...gapsUntil(10 * MINUTE))).toBeLessThan(MINUTE);
    expect(Math.max(...gapsUntil(Infinity))).toBeLessThanOrEqual(10 * MINUTE + tryMs);
    expect([Math.round(times.at(-1)! / DAY), times.length < 600, queue.lost]).toEqual([3, true, 1]);
  });

  test('begin again for a new notification', () => {
    const old = withRefusal(withAdded(emptyQueue('ops'), notificationOf(), 0), { why: '' }, DAY);
    const added = withAdded(old, notificationOf(), DAY + 1);
    expect([added.dueAt, withRefusal(added, { why: '' }, DAY + 1).dueAt]).toEqual([DAY + 1, DAY + 1001]);
  });

  test.for([
    ['120', 120_000],
    ['Sun, 06 Nov 1994 08:49:37 GMT', 37_000],
    ['Sunday, 06-Nov-94 08:49:37 GMT', 37_000],
    ['Sun Nov  6 08:49:37 1994', 37_000],
    ['Sat, 05 Nov 1994 08:49:37 GMT', undefined],
    ['99999999999', 3 * DAY],
    ['-5', undefined],
    ['0', undefined],
    ['soon', undefined],
  ] as const)('read Retry-After: %s', ([header, milliseconds]) => {
    expect(retryAfterIn(header, Date.parse('1994-11-06T08:49:00Z'))).toBe(milliseconds);
  });
});

describe('an attempt', () => {
  const attempt = (receiver: Partial<Receiver>, timeoutMs?: number) =>
    send(
      { version: 1, notifications: [{ name: 'ops', ...receiver }] },
      'ops',
      saying('語'),
      new AbortController().signal,
      timeoutMs,
    );

  test('is signed with each secret, from files as Windows saves them', async ({ onTestFinished }) => {
    const receiver = await startReceiver();
    onTestFinished(receiver.close);
    const secrets = [newSecret(), newSecret()];
    const secretFile = file(Buffer.from(`\ufeff${secrets.join('\r\n')}\r\n`, 'utf16le'));
    expect(await attempt({ urlFile: file(`\ufeff${receiver.url}\r\n`), secretFile })).toBeUndefined();

    const { body, headers } = receiver.requests[0]!;
    expect(headers['content-type']).toBe('application/cloudevents+json; charset=utf-8');
    for (const secret of secrets)
      expect(new Webhook(secret).verify(body, headers)).toMatchObject({ id: headers['webhook-id'] });
    expect(() => new Webhook(newSecret()).verify(body, headers)).toThrow('No matching signature');
  });

  test('says why it failed, without the address or the answer', async ({ onTestFinished }) => {
    const [receiver, other] = [await startReceiver(), await startReceiver()];
    onTestFinished(receiver.close);
    const answered = (answer, timeoutMs?: number) => {
      receiver.answer = () => answer;
      return attempt({ url: receiver.url }, timeoutMs);
    };
    expect(await answered([503, { 'retry-after': '7' }])).toEqual({
      why: 'answered 503',
      status: 503,
      retryAfterMs: 7000,
    });
    expect((await answered([307, { location: other.url }]))!.why).toBe(
      'answered 307, a redirect, which is not followed',
    );
    expect(other.requests).toEqual([]);
    expect(await answered('nothing', 100)).toEqual({ why: 'did not answer in 100ms' });
    other.close();
    expect(await attempt({ url: other.url })).toEqual({ why: 'cannot be reached: ECONNREFUSED' });
    expect(await attempt({ url: receiver.url, secretFile: join(folder, 'gone') })).toEqual({
      why: 'was not asked, because its secretFile cannot be read (ENOENT)',
    });
  });

  test("goes through the environment's proxy, with the address's password", async ({ onTestFinished }) => {
    const receiver = await startReceiver();
    const asked: unknown[] = [];
    const proxy = createPlainServer().listen(0, '127.0.0.1');
    proxy.on('connect', ({ url }, socket) => {
      asked.push(url);
      socket.write('HTTP/1.1 200 OK\r\n\r\n');
      pipeline(socket, connect(Number(new URL(receiver.url).port), '127.0.0.1'), socket, () => undefined);
    });
    await once(proxy, 'listening');
    vi.stubEnv('HTTP_PROXY', `http://127.0.0.1:${(proxy.address() as any).port}`);
    vi.stubEnv('NO_PROXY', 'other.test');
    onTestFinished(() => {
      vi.unstubAllEnvs();
      proxy.close();
      receiver.close();
    });

    expect(await attempt({ url: 'http://ops:s3%40cr%t@receiver.test:8080/' })).toBeUndefined();
    expect(asked).toEqual(['receiver.test:8080']);
    expect(receiver.requests[0]!.headers.authorization).toBe(`Basic ${btoa('ops:s3@cr%t')}`);
  });

  test('trusts a certificate only with its caFile', async ({ onTestFinished }) => {
    const extensions = [{ name: 'subjectAltName' as const, altNames: [{ type: 7 as const, ip: '127.0.0.1' }] }];
    const { cert, private: key } = await generate(undefined, { keyType: 'ec', algorithm: 'sha256', extensions });
    const server = createServer({ cert, key }, (_, response) => response.end()).listen(0, '127.0.0.1');
    onTestFinished(() => void server.close());
    await once(server, 'listening');
    const url = `https://127.0.0.1:${(server.address() as any).port}/`;
    expect(await attempt({ url })).toEqual({ why: 'cannot be reached: DEPTH_ZERO_SELF_SIGNED_CERT' });
    expect(await attempt({ url, caFile: file(cert) })).toBeUndefined();
  });
});

describe("the worker's configuration", () => {
  const SECRET = 'https://hooks.example.com/s3cr3t';
  const OPS = { name: 'ops', url: SECRET };

  test('of the example is valid', async () => {
    const { notifications } = (await readWorkerConfig({ config: 'examples/notifications.yaml' }))!;
    expect(notifications).toMatchObject([{ name: 'events' }, { on: expect.arrayContaining(['held']) }]);
  });

  test.for([
    [SECRET, 'notifications is not valid. Give a list of receivers.'],
    [[SECRET], 'notifications[0] is not valid. Give a map with a name and a url.'],
    [[{ url: SECRET }], 'notifications[0].name is missing.'],
    [[{ name: 'ops' }], 'notifications[0] is not valid. Give either url or urlFile.'],
    [[{ ...OPS, urlFile: 'url' }], 'notifications[0] is not valid. Give either url or urlFile.'],
    [[OPS, OPS], 'notifications[1].name is not valid. Give a name of its own'],
    [[{ ...OPS, url: 'hooks.example.com/s3cr3t' }], 'notifications[0].url is not valid. Give an http or https URL'],
    [[{ ...OPS, format: 'discord' }], 'notifications[0].format is not valid. Give one of cloudevents, slack, teams.'],
    [[{ ...OPS, on: ['rolledback'] }], 'notifications[0].on[0] is not valid. Give one of started, gate-waiting'],
    [[{ ...OPS, on: [] }], 'notifications[0].on is not valid. Give at least one, or leave the field out'],
    [[{ ...OPS, namespaces: ['shop-*'] }], "notifications[0].namespaces[0] is not valid. Give a namespace's name"],
    [[{ ...OPS, namespace: 'shop' }], 'Unknown field "notifications[0].namespace". Did you mean namespaces?'],
    [[{ name: 'ops', [`url:${SECRET}`]: null }], 'Unknown field "notifications[0].url…".'],
    [[{ name: 'ops', urlFile: SECRET }], 'notifications[0].urlFile cannot be read (ENOENT).'],
    [[{ name: 'ops', urlFile: file(`url: ${SECRET}`) }], 'notifications[0].urlFile does not hold a URL.'],
    [[{ ...OPS, secretFile: file('whsec_s3cr3t') }], 'notifications[0].secretFile does not hold whsec_'],
    [[{ ...OPS, secretFile: file('') }], 'notifications[0].secretFile does not hold whsec_'],
    [[{ ...OPS, caFile: file('s3cr3t') }], 'notifications[0].caFile does not hold a certificate.'],
  ] as const)('is refused with the field and the fix, and no secret: %#', async ([notifications, expected]) => {
    const config = file(JSON.stringify({ version: 1, notifications }));
    const findings = await readWorkerConfig({ config }).then(() => [], findingsOf);
    const said = findings.map(({ message, remedy }) => `${message} ${remedy}`).join('\n');
    expect(said).toContain(expected);
    expect(said).not.toContain('s3cr3t');
  });
});
