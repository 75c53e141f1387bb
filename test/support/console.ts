// A console in this process, and visitors who use its API as its pages do.
import { generateKeyPairSync, type KeyObject } from 'node:crypto';
import type { Client } from '@temporalio/client';
import { EventSourceParserStream } from 'eventsource-parser/stream';
import getPort from 'get-port';
import { type ActionKind, type Live, type Now, PATHS, type RunView } from '../../src/console/api.js';
import { PAGES } from '../../src/console/built.js';
import { configOf, type Grant, parseConfigFile } from '../../src/console/server/config.js';
import { startConsole } from '../../src/console/server/index.js';
import type { People } from './oidc-provider.js';

const person = (subject: string, ...groups: string[]) => ({
  [subject]: { email: `${subject}@example.com`, email_verified: true, groups },
});

/** By subject. In a browser, type one into the field "Subject" of the provider's page, and press "Continue". */
export const PEOPLE: People = {
  ...person('sre-1', 'sre'),
  ...person('sre-2', 'sre'),
  ...person('viewer', 'staff'),
  ...person('shop-1', 'shop'),
  ...person('outsider', 'guests'),
};

export const ACCESS: Grant[] = [
  { groups: ['sre'], namespaces: ['*'], allow: ['steer', 'approve'] },
  { groups: ['staff'], namespaces: ['*'], allow: ['view'] },
  { groups: ['shop'], namespaces: ['shop'], allow: ['steer', 'approve'] },
];

/** Open `link()` in a browser, or call `visit()`. Each use of a link makes the next. */
export async function loopbackConsole(client: Client, pages = PAGES) {
  const log: string[] = [];
  const running = await startConsole({ client, host: '127.0.0.1', port: 0, pages, log: (line) => log.push(line) });
  return { ...running, log, visit: () => redeem(running.link()) };
}

export async function redeem(link: string) {
  const { origin, searchParams } = new URL(link);
  const visitor = new Visitor(origin);
  const { body } = await visitor.post(PATHS.redeem, { token: searchParams.get('token') });
  visitor.headers.authorization = `Bearer ${body.key}`;
  return visitor;
}

interface OidcOptions {
  people?: People;
  access?: Grant[];
  /** By default a new one, whose `publicKey` a worker needs. With `null`, the console signs nothing. */
  signingKey?: KeyObject | null;
  sessionLifetime?: string;
}

export async function oidcConsole(client: Client, options: OidcOptions = {}) {
  const keys = generateKeyPairSync('ed25519');
  const { people = PEOPLE, access = ACCESS, signingKey = keys.privateKey, sessionLifetime } = options;
  const port = await getPort({ host: '127.0.0.1' });
  const url = `http://127.0.0.1:${port}`;
  const provider = await (await import('./oidc-provider.js')).startProvider(people, url);
  const { issuer, clientId, clientSecret } = provider;
  const file = parseConfigFile({ version: 1, url, oidc: { issuer, clientId }, access, sessionLifetime });
  const config = configOf(file, { clientSecret, signingKey: signingKey ?? undefined });
  const log: string[] = [];
  const running = await startConsole({
    client,
    host: '127.0.0.1',
    port,
    config,
    pages: PAGES,
    log: (line) => log.push(line),
  });
  return {
    url,
    log,
    provider,
    /** In PEM. */
    publicKey: keys.publicKey.export({ type: 'spki', format: 'pem' }).toString(),
    visit: (subject: string) => logIn(url, subject),
    stop: () => running.stop().finally(provider.stop),
  };
}

export async function logIn(url: string, subject: string) {
  const visitor = new Visitor(url);
  await visitor.fetch(await visitor.callbackFor(subject));
  return visitor;
}

export class Visitor {
  readonly url: string;
  readonly headers: Record<string, string> = {};
  readonly cookies = new Map<string, string>();

  constructor(url: string) {
    this.url = url;
  }

  /** It follows no redirect. */
  async fetch(path: string, init: Omit<RequestInit, 'headers'> & { headers?: Record<string, string> } = {}) {
    const cookie = [...this.cookies].map((pair) => pair.join('=')).join('; ');
    const headers = { cookie, ...this.headers, ...init.headers };
    const response = await fetch(new URL(path, this.url), { redirect: 'manual', ...init, headers });
    for (const line of response.headers.getSetCookie()) {
      const [, name, value] = /^([^=]+)=([^;]*)/.exec(line)!;
      if (value) this.cookies.set(name!, value);
      else this.cookies.delete(name!);
    }
    return response;
  }

  /** Logs in at the provider, and gives the address to which that sends the browser back. */
  async callbackFor(subject: string, to = '/') {
    const follow = async (url: string, init?: { method: string; body: URLSearchParams }) =>
      new URL((await this.fetch(url, init)).headers.get('location')!, new URL(url, this.url)).href;
    const form = await follow(await follow(`${PATHS.logIn}?to=${encodeURIComponent(to)}`));
    return follow(await follow(form, { method: 'POST', body: new URLSearchParams({ subject }) }));
  }

  async get(path: string, query: Record<string, string> | string = '') {
    return answerOf(await this.fetch(`${path}?${new URLSearchParams(query).toString()}`));
  }

  async post(path: string, body: unknown = {}, headers: Record<string, string> = {}) {
    const own = { origin: this.url, 'content-type': 'application/json', ...headers };
    return answerOf(await this.fetch(path, { method: 'POST', body: JSON.stringify(body), headers: own }));
  }

  /** The events of a stream. Leaving the loop closes it. */
  async *events(path: string): AsyncGenerator<{ event: string; data: any }> {
    const response = await this.fetch(path);
    if (!response.ok)
      return yield { event: 'refusal', data: { ...(await answerOf(response)).body, status: response.status } };
    const messages = response.body!.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream());
    for await (const { event, data } of messages) yield { event: event!, data: JSON.parse(data) };
  }

  /** The first value of a stream that is as wanted. A refusal is thrown, with its status first. */
  async until<Value>(path: string, wanted: (value: Value) => unknown): Promise<Value> {
    for await (const { event, data } of this.events(path)) {
      if (event === 'refusal') throw new Error(`${data.status} ${data.message}`);
      const { value } = data as Live<Value>;
      if (value && wanted(value)) return value;
    }
    throw new Error('The stream has ended.');
  }

  now(wanted: (now: Now) => unknown = () => true) {
    return this.until(PATHS.now, wanted);
  }

  run(id: string, wanted: (view: RunView) => unknown = () => true) {
    return this.until(`${PATHS.run}?id=${encodeURIComponent(id)}`, wanted);
  }

  /** The run's page, once it has this action. */
  offered(id: string, kind: ActionKind) {
    return this.run(id, ({ actions }) => actions.some((action) => action.kind === kind));
  }

  /** Confirms an action of that screen. */
  act({ record: { id, runId }, actions }: RunView, kind: ActionKind, reason = 'as planned') {
    return this.post(PATHS.act, { id, runId, kind, reason, seen: actions.find((each) => each.kind === kind)!.seen });
  }
}

async function answerOf(response: Response): Promise<{ status: number; body: any }> {
  return { status: response.status, body: await response.json() };
}
