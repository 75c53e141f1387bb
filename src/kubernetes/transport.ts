import http from 'node:http';
import https from 'node:https';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { KubeConfig } from '@kubernetes/client-node';
import { isObject } from '../model/json.js';
import { messageOf } from '../model/wording.js';
import { ApiError } from './api-error.js';

export interface Call {
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  path: string;
  query?: Record<string, string | undefined>;
  body?: unknown;
  timeoutMs?: number;
  signal?: AbortSignal;
}

const TIMEOUT_MS = 30_000;
/** Enough to ride out a blip. Anything longer goes to Temporal's retries, where people can see it. */
const RETRY_DELAYS_MS = [50, 250, 1000];
const LONGEST_RETRY_AFTER_MS = 30_000;

/**
 * Raw JSON over kept-alive connections. The client library supplies only the credentials, because it opens a
 * connection for each request, has no timeouts, and drops fields that it does not know.
 */
export class Transport {
  readonly server: string;
  readonly #config: KubeConfig;
  readonly #protocol: typeof http | typeof https;
  readonly #agent: http.Agent;

  constructor(config: KubeConfig) {
    this.#config = config;
    this.server = (config.getCurrentCluster()?.server ?? '').replace(/\/$/, '');
    this.#protocol = this.server.startsWith('http:') ? http : https;
    this.#agent = new this.#protocol.Agent({ keepAlive: true });
  }

  /** The same server, with this token as the only credential. */
  withToken(token: string): Transport {
    const cluster = this.#config.getCurrentCluster();
    const config = new KubeConfig();
    if (cluster) config.loadFromClusterAndUser(cluster, { name: 'token', token });
    return new Transport(config);
  }

  /** What another kind of client, such as a WebSocket, needs to make this call. */
  async prepare({ path, query = {} }: Pick<Call, 'path' | 'query'>, options: https.RequestOptions): Promise<URL> {
    const url = new URL(this.server + path);
    for (const [key, value] of Object.entries(query)) if (value) url.searchParams.set(key, value);
    await this.#config.applyToHTTPSOptions(options);
    return url;
  }

  /** Repeating a write is safe, since each one is conditional: the repeat of one that arrived gets a conflict. */
  async json<T>(call: Call): Promise<T> {
    for (let attempt = 0; ; attempt++) {
      const started = Date.now();
      let retryAfterMs = 0;
      try {
        return await this.stream(
          call,
          async (response) => JSON.parse(await text(response)) as T,
          (ms) => {
            retryAfterMs = ms;
          },
        );
      } catch (thrown) {
        const delay = RETRY_DELAYS_MS[attempt];
        const timedOut = Date.now() - started >= (call.timeoutMs ?? TIMEOUT_MS) - 10;
        const blip =
          thrown instanceof ApiError && (thrown.status === 0 || thrown.status === 429 || thrown.status >= 500);
        if (!blip || timedOut || delay === undefined) throw thrown;
        await sleep(Math.max(delay, Math.min(retryAfterMs, LONGEST_RETRY_AFTER_MS)), undefined, {
          signal: call.signal,
        });
      }
    }
  }

  async stream<T>(
    call: Call,
    read: (response: http.IncomingMessage) => Promise<T>,
    onRetryAfter?: (milliseconds: number) => void,
  ): Promise<T> {
    const timeoutMs = call.timeoutMs ?? TIMEOUT_MS;
    let request: http.ClientRequest | undefined;
    const timer = setTimeout(() => request?.destroy(new Error(`no answer in ${timeoutMs / 1000}s`)), timeoutMs);
    try {
      request = await this.#open(call);
      const response = await new Promise<http.IncomingMessage>((resolve, reject) => {
        request
          ?.on('response', resolve)
          .on('error', reject)
          .end(call.body === undefined ? undefined : JSON.stringify(call.body));
      });
      const status = response.statusCode ?? 0;
      if (status < 300) return await read(response);
      onRetryAfter?.(Number(response.headers['retry-after'] ?? 0) * 1000 || 0);
      throw new ApiError(status, explain(status, await text(response)));
    } catch (thrown) {
      call.signal?.throwIfAborted();
      if (thrown instanceof ApiError) throw thrown;
      const cause = thrown instanceof SyntaxError ? 'its answer is not JSON' : messageOf(thrown) || 'connection failed';
      throw new ApiError(0, `Cannot reach the Kubernetes API server at ${this.server}: ${cause}.`);
    } finally {
      clearTimeout(timer);
    }
  }

  async #open({ method, path, query, body, signal }: Call): Promise<http.ClientRequest> {
    const contentType = method === 'PATCH' ? 'application/merge-patch+json' : 'application/json';
    const options: https.RequestOptions = {
      method,
      signal,
      headers: {
        accept: 'application/json',
        // The API server records this name as the field manager.
        'user-agent': 'rollward',
        ...(body !== undefined && {
          'content-type': contentType,
          'content-length': Buffer.byteLength(JSON.stringify(body)),
        }),
      },
    };
    const url = await this.prepare({ path, query }, options);
    if (!this.#config.getCurrentCluster()?.proxyUrl) options.agent = this.#agent;
    return this.#protocol.request(url, options);
  }
}

export function explain(status: number, body: string): string {
  try {
    const parsed: unknown = JSON.parse(body);
    if (isObject(parsed) && typeof parsed.message === 'string') {
      return status === 401 ? 'The Kubernetes API server rejects the credentials (401).' : parsed.message;
    }
  } catch {
    // A proxy or load balancer answered in its own format.
  }
  return `The Kubernetes API server answered ${status} ${http.STATUS_CODES[status] ?? ''}.`;
}
