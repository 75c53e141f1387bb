import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import type { RequestListener } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, type TestContext, test } from 'vitest';
import { probe } from '../../src/activities/rollout/checks/http.js';
import { askPrometheus } from '../../src/activities/rollout/checks/prometheus.js';
import { readWorkerConfig } from '../../src/cli/files/worker-config.js';
import { NO_CONFIG, parseWorkerConfig } from '../../src/model/worker-config.js';
import { allowedUrl } from '../../src/planning/checks/http.js';
import { judgeJob } from '../../src/planning/checks/job.js';
import { fillQuery, fillUrl } from '../../src/planning/checks/placeholders.js';
import { judgeAnswer } from '../../src/planning/checks/prometheus.js';
import { NO_EVIDENCE } from '../../src/planning/diagnosis/evidence.js';
import { refusal } from '../support/manifests.js';
import { obedient, startWeb } from '../support/web.js';

const SECRET = 'hunter2';
const allowing = (...allowedHosts: string[]) =>
  parseWorkerConfig({ version: 1, http: { allowedHosts, timeout: '2s' } });

async function serve({ onTestFinished }: TestContext, listener: RequestListener = obedient) {
  const web = await startWeb(listener);
  onTestFinished(web.close);
  return web;
}

describe('placeholders', () => {
  const subject = { namespace: 'shop', workload: 'a.b', pods: ['a.b-1', 'a.b-2'] };

  test.for([
    ['m{a="{{workload}}", b=~"{{workload}}-.*"}', String.raw`m{a="a.b", b=~"a\\.b-.*"}`],
    ['m{a!~`{{pods}}`}', 'm{a!~`(?:a\\.b-1|a\\.b-2)`}'],
    [`m # it's {{unused}}\n{a="#\\"{{namespace}}"}`, `m # it's {{unused}}\n{a="#\\"shop"}`],
  ])('are escaped for their place in %s', ([query, filled]) => {
    expect(fillQuery(query!, subject)).toBe(filled);
  });

  test.for([
    ['{{workload}}_errors', 'outside a string'],
    ['m{pod="{{pods}}"}', 'Use =~'],
    ['m{a="{{args.name}}"}', 'They are {{namespace}}'],
  ])('are refused in %s', ([query, why]) => {
    expect(refusal(() => fillQuery(query!, subject))).toContain(why);
  });

  test('cannot change the shape of a URL', () => {
    expect(fillUrl('/{{workload}}?p={{pods}}', { ...subject, workload: 'a/?#@' })).toBe('/a%2F%3F%23%40?p=a.b-1,a.b-2');
  });
});

test.for<[number, string]>([
  [0.9, 'failed'],
  [1, 'passed'],
  [2, 'passed'],
  [2.1, 'failed'],
])('a value of %d against 1 to 2 has %s', ([value, verdict]) => {
  expect(judgeAnswer({ kind: 'value', value }, { server: 'main', min: 1, max: 2 })).toMatchObject({ value, verdict });
});

describe("the worker's configuration", () => {
  const main = (server: object) => ({ version: 1, prometheus: { main: { url: 'http://127.0.0.1', ...server } } });

  test.for<[object, string]>([
    [{}, 'version is missing'],
    [{ version: 2 }, 'Give version: 1'],
    [{ version: 1, promethus: {} }, 'Did you mean prometheus?'],
    [main({ bearer_token: SECRET }), 'Did you mean bearerToken?'],
    [main({ bearerToken: `${SECRET}\n` }), 'bearerToken is not valid'],
    [main({ basicAuth: `me:${SECRET}` }), 'basicAuth is not valid'],
    [main({ url: `http://me:${SECRET}@127.0.0.1` }), 'no user, password'],
    [main({ bearerToken: SECRET, headers: { Authorization: SECRET } }), 'Give one of them'],
    [main({ basicAuth: { username: 'me' } }), 'needs one password'],
    [{ version: 1, http: { allowedHosts: ['http://127.0.0.1'] } }, 'no scheme'],
    [{ version: 1, http: { allowedHosts: ['*'] } }, '*.DOMAIN'],
  ])('refuses %j, and quotes no credential', ([config, why]) => {
    const said = refusal(() => parseWorkerConfig(config));
    expect(said).toContain(why);
    expect(said).not.toContain(SECRET);
  });

  test('has a token file beside it read at each use', async (context) => {
    const web = await serve(context);
    const folder = mkdtempSync(join(tmpdir(), 'rollward-'));
    context.onTestFinished(() => rmSync(folder, { recursive: true }));
    const [config, token] = [join(folder, 'config.yaml'), join(folder, 'token')];
    writeFileSync(config, JSON.stringify(main({ url: `${web.url}/under/`, bearerTokenFile: 'token' })));
    await expect(readWorkerConfig({ config })).rejects.toThrow(`Cannot read ${token}`);

    writeFileSync(token, 'first\n');
    const server = (await readWorkerConfig({ config }))!.prometheus!.main!;
    await askPrometheus(server, 'up');
    writeFileSync(token, 'second');
    await askPrometheus(server, 'up');
    expect(web.requests.map(({ url, headers }) => `${url} ${headers.authorization}`)).toEqual([
      '/under/api/v1/query Bearer first',
      '/under/api/v1/query Bearer second',
    ]);
  });

  test('in the examples is valid', async () => {
    expect((await readWorkerConfig({ config: 'examples/worker-config.yaml' }))?.prometheus?.main?.timeout).toBe(5000);
  });
});

describe('asking Prometheus', () => {
  test('sends its credentials to that server, and never after a redirect', async (context) => {
    const other = await serve(context);
    const web = await serve(context, (_, response) => response.writeHead(307, { location: other.url }).end());
    const server = { url: web.url, basicAuth: { username: 'me', password: SECRET }, headers: { 'X-Org': 'shop' } };

    expect(await askPrometheus(server, 'up')).toEqual({
      kind: 'unavailable',
      why: expect.stringContaining('redirect'),
    });
    expect(web.requests[0]?.headers).toMatchObject({ authorization: `Basic ${btoa(`me:${SECRET}`)}`, 'x-org': 'shop' });
    expect(other.requests).toEqual([]);
  });

  test.for<[string, RequestListener]>([
    ['answered with status 500', (_, response) => response.writeHead(500).end(SECRET)],
    ['did not answer as a Prometheus server does', (_, response) => response.end(SECRET)],
    ['answered with more than 1 MiB', (_, response) => response.end(SECRET.repeat(1e6))],
    ['did not answer in 2s', (_, response) => response.write('{')],
    ['cannot be reached: ECONNRESET', (request) => request.socket.destroy()],
  ])('says only that it %s', async ([why, listener], context) => {
    const { url } = await serve(context, listener);
    expect(await askPrometheus({ url, timeout: 2000 }, 'up')).toEqual({ kind: 'unavailable', why });
  });
});

describe('an http check', () => {
  test.for<[string, number | undefined, string, number | null]>([
    ['/status/204', undefined, 'passed', 204],
    ['/status/204', 200, 'failed', 204],
    ['/status/404', 404, 'passed', 404],
    ['/go?to=/status/500', undefined, 'failed', 500],
    ['/go?to=/status/500', 302, 'passed', 302],
    ['/go', undefined, 'inconclusive', null],
  ])('of %s that expects %s has %s', async ([path, status, verdict, value], context) => {
    const { url, host } = await serve(context);
    expect(await probe({ url: url + path, status }, allowing(host))).toMatchObject({ verdict, value });
  });

  test('with no answer is inconclusive', async (context) => {
    const { url, host } = await serve(context, (request) => request.socket.destroy());
    expect((await probe({ url }, allowing(host))).verdict).toBe('inconclusive');
  });

  test('may reach only the hosts that a rule names', async (context) => {
    const { url, host } = await serve(context);
    const named = url.replace('127.0.0.1', 'web.shop.localhost');
    for (const rule of [host, '127.0.0.1']) expect(allowedUrl(url, allowing(rule)).host).toBe(host);
    for (const rule of ['*.shop.localhost', 'WEB.shop.localhost'])
      expect(allowedUrl(named, allowing(rule)).origin).toBe(named);
    for (const rule of ['*.hop.localhost', 'shop.localhost', '*.web.shop.localhost', 'web.shop.localhost:1'])
      expect(refusal(() => allowedUrl(named, allowing(rule)))).toContain('does not allow');
    expect(refusal(() => allowedUrl(url, NO_CONFIG))).toContain('does not allow');
    expect(refusal(() => allowedUrl(`http://me:${SECRET}@${host}`, allowing(host)))).toContain('holds a user');
  });
});

describe('the pod of a job', () => {
  const NOW = Date.parse('2026-01-01T01:00:00Z');
  const container = (phase: string, state: object) => ({
    phase,
    containerStatuses: [{ name: 'lifecycle', image: 'web:v2', restartCount: 0, state }],
  });
  const running = (startedAt: string) => container('Running', { running: { startedAt } });
  const unscheduled = { phase: 'Pending', conditions: [{ type: 'PodScheduled', status: 'False', message: 'full' }] };

  test.for<[string, object, number, string | undefined]>([
    ['has just started', running('2026-01-01T00:59:59Z'), 1, undefined],
    ['runs for too long', running('2026-01-01T00:49:00Z'), 11, 'failed'],
    ['was slow to start', running('2026-01-01T00:59:00Z'), 11, 'inconclusive'],
    ['waits for a node', unscheduled, 1, undefined],
    ['never gets a node', unscheduled, 11, 'inconclusive'],
    ['has a bad image', container('Pending', { waiting: { reason: 'InvalidImageName' } }), 1, 'failed'],
    ['is evicted', { ...container('Failed', { terminated: { exitCode: 137 } }), reason: 'Evicted' }, 1, 'inconclusive'],
  ])('that %s', ([, status, minutes, verdict]) => {
    const pod = { apiVersion: 'v1', kind: 'Pod', metadata: { name: 'p' }, spec: { containers: [] }, status };
    const clock = { now: NOW, elapsedMs: minutes * 60_000, progressDeadlineMs: 600_000 };
    expect(judgeJob(pod, { command: ['true'] }, clock, NO_EVIDENCE)?.verdict).toBe(verdict);
  });
});
