import http from 'node:http';
import https from 'node:https';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseJson, valueAt } from '../model/json.js';
import { messageOf } from '../model/wording.js';
import { agentFor, verificationFor } from './access/agent.js';
import { Credentials } from './access/credentials.js';
import { ApiError, hasStatus } from './api-error.js';
import type { Connection } from './kubeconfig.js';
import { SharedReads } from './shared-reads.js';

export interface Call {
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  path: string;
  query?: Record<string, string | undefined>;
  body?: unknown;
  /** The form of the answer, where it is not the object itself. */
  accept?: string;
  timeoutMs?: number;
  signal?: AbortSignal;
}

interface Prepared {
  url: URL;
  options: Omit<https.RequestOptions, 'headers'> & { headers: Record<string, string | string[]> };
  renew(): Promise<boolean>;
}

/** The API server allows a write 34 s, and a webhook that it then ignores may use 30 of them. */
const TIMEOUT_MS = 40_000;
/** Enough to ride out a blip. Anything longer goes to Temporal's retries, where people can see it. */
const RETRY_DELAYS_MS = [50, 250, 1000];
const LONGEST_RETRY_AFTER_MS = 30_000;

/**
 * Raw JSON over kept-alive connections. The client library opens a connection for each request, has no timeouts, and
 * drops fields that it does not know.
 */
export class Transport {
  readonly server: string;
  readonly shared = new SharedReads();
  readonly #connection: Connection;
  readonly #credentials: Credentials;
  readonly #options: https.RequestOptions;

  constructor(connection: Connection) {
    this.#connection = connection;
    const { cluster, proxy, identity } = connection;
    this.server = cluster.server;
    this.#credentials = new Credentials(cluster, identity);
    this.#options = { agent: agentFor(cluster.server, proxy), ...verificationFor(cluster) };
  }

  /** The same server, with this token as the only credential. */
  withToken(token: string): Transport {
    return new Transport({ ...this.#connection, identity: { user: { name: 'token', token } } });
  }

  /** The URL and the request options of a call, credentials included. A WebSocket takes them too. */
  async prepare({ path, query = {}, signal }: Pick<Call, 'path' | 'query' | 'signal'>): Promise<Prepared> {
    const url = new URL(this.server + path);
    for (const [key, value] of Object.entries(query)) if (value) url.searchParams.set(key, value);
    const presented = await unlessAborted(this.#credentials.present(), signal);
    // The API server records the user agent as the field manager.
    const headers = { ...presented.headers, 'user-agent': 'rollward' };
    const options = { ...this.#options, ...presented.options, headers };
    return { url, options, renew: () => unlessAborted(presented.renew(), signal) };
  }

  /** Repeating a write is safe, since each one is conditional: the repeat of one that arrived gets a conflict. */
  async json<T>(call: Call): Promise<T> {
    for (let attempt = 0; ; attempt++) {
      const started = Date.now();
      try {
        return await this.stream(call, async (response) => JSON.parse(await text(response)) as T);
      } catch (thrown) {
        const delay = RETRY_DELAYS_MS[attempt];
        const timedOut = Date.now() - started >= (call.timeoutMs ?? TIMEOUT_MS) - 10;
        const blip =
          thrown instanceof ApiError && (thrown.status === 0 || thrown.status === 429 || thrown.status >= 500);
        if (!blip || timedOut || delay === undefined) throw thrown;
        const askedMs = Math.min(thrown.retryAfterMs, LONGEST_RETRY_AFTER_MS);
        await sleep(Math.max(delay, askedMs), undefined, { signal: call.signal });
      }
    }
  }

  async stream<T>(call: Call, read: (response: http.IncomingMessage) => Promise<T>): Promise<T> {
    const prepared = await this.prepare(call);
    try {
      return await this.#send(call, prepared, read);
    } catch (thrown) {
      // Nothing was done for a request that got a 401, so any can be repeated.
      if (!hasStatus(thrown, 401) || !(await prepared.renew())) throw thrown;
      return this.#send(call, await this.prepare(call), read);
    }
  }

  async #send<T>(call: Call, prepared: Prepared, read: (response: http.IncomingMessage) => Promise<T>): Promise<T> {
    const timeoutMs = call.timeoutMs ?? TIMEOUT_MS;
    let timer: NodeJS.Timeout | undefined;
    try {
      const answered = new Promise<http.IncomingMessage>((resolve, reject) => {
        const request = open(call, prepared).on('response', resolve).on('error', reject);
        timer = setTimeout(() => {
          const silence = new Error(`no answer in ${timeoutMs / 1000}s`);
          request.destroy(silence);
          // A request that still waits for a proxy's tunnel reports neither this nor an abort.
          reject(silence);
        }, timeoutMs);
      });
      const response = await unlessAborted(answered, call.signal);
      const status = response.statusCode ?? 0;
      if (status < 300) return await read(response);
      const retryAfterMs = Number(response.headers['retry-after']) * 1000 || 0;
      throw new ApiError(status, explain(status, await text(response)), retryAfterMs);
    } catch (thrown) {
      call.signal?.throwIfAborted();
      if (thrown instanceof ApiError) throw thrown;
      const cause = thrown instanceof SyntaxError ? 'its answer is not JSON' : messageOf(thrown) || 'connection failed';
      const { proxy } = this.#connection;
      const route = proxy ? ` through the proxy ${proxy.host}` : '';
      throw new ApiError(0, `Cannot reach the Kubernetes API server at ${this.server}${route}: ${cause}.`);
    } finally {
      clearTimeout(timer);
    }
  }
}

function open(
  { method, body, signal, accept = 'application/json' }: Call,
  { url, options }: Prepared,
): http.ClientRequest {
  const payload = body === undefined ? undefined : JSON.stringify(body);
  const headers = {
    ...options.headers,
    accept,
    ...(payload !== undefined && {
      'content-type': method === 'PATCH' ? 'application/merge-patch+json' : 'application/json',
      'content-length': Buffer.byteLength(payload),
    }),
  };
  // As bytes, or Node would write the headers in the body's encoding.
  return (url.protocol === 'https:' ? https : http)
    .request(url, { ...options, method, signal, headers })
    .end(payload && Buffer.from(payload));
}

/** Rejects when `signal` aborts. `work` goes on, since other callers may share it. */
export function unlessAborted<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  if (!signal) return work;
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason as Error);
    if (signal.aborted) abort();
    signal.addEventListener('abort', abort);
    work.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort));
  });
}

export function explain(status: number, body: string): string {
  const message = valueAt(parseJson(body), ['message']);
  // A proxy or load balancer answers in its own format.
  if (typeof message !== 'string')
    return `The Kubernetes API server answered ${status} ${http.STATUS_CODES[status] ?? ''}.`;
  return status === 401 ? 'The Kubernetes API server rejects the credentials (401).' : message;
}
