import { createHash, timingSafeEqual } from 'node:crypto';
import { createServer, type IncomingMessage, type Server } from 'node:http';
import { z } from 'zod';
import { Problem } from '../../model/findings.js';
import { parseJson } from '../../model/json.js';
import { fromJson, toJson } from './json-payload.js';
import type { Keyring } from './keyring.js';

export interface CodecServerSettings {
  keys: Keyring;
  /** The web pages that may call it. */
  origins: string[];
  token?: string;
  largestBodyBytes: number;
}

type Answer = [status: number, body?: string | object, headers?: Record<string, string>];

const bodySchema = z.object({
  payloads: z
    .array(z.object({ metadata: z.record(z.string(), z.base64()).nullish(), data: z.base64().nullish() }))
    .default([]),
});

/** Temporal's codec protocol, for its CLI and web UI. */
export function createCodecServer(settings: CodecServerSettings): Server {
  return createServer((request, response) => {
    const { origin } = request.headers;
    const allowed = origin !== undefined && settings.origins.includes(origin);
    const cors = allowed && { 'access-control-allow-origin': origin, 'access-control-allow-credentials': 'true' };
    // Leaving the CORS headers out would not stop a page whose name has been pointed at this address.
    const answering: Promise<Answer> =
      origin === undefined || allowed
        ? answer(request, settings)
        : Promise.resolve([403, 'This origin is not allowed. Name it with --origin.']);
    answering.then(
      ([status, body = '', headers]) => {
        const isText = typeof body === 'string';
        const type = isText ? 'text/plain; charset=utf-8' : 'application/json';
        response.writeHead(status, { 'content-type': type, 'cache-control': 'no-store', ...cors, ...headers });
        response.end(isText ? body : JSON.stringify(body));
      },
      // The caller went away in the middle of its request.
      () => response.destroy(),
    );
  });
}

async function answer(request: IncomingMessage, settings: CodecServerSettings): Promise<Answer> {
  const { keys, token, largestBodyBytes } = settings;
  // An endpoint may end in the namespace.
  const action = /\/(encode|decode)$/.exec(request.url?.split('?')[0] ?? '')?.[1];
  if (!action) return [404, 'There are only /encode and /decode.'];
  if (request.method === 'OPTIONS') {
    const headers = 'authorization, content-type, x-namespace';
    return [204, '', { 'access-control-allow-methods': 'POST', 'access-control-allow-headers': headers }];
  }
  if (request.method !== 'POST') return [405, 'Use POST.', { allow: 'POST, OPTIONS' }];
  if (token !== undefined && !isSame(request.headers.authorization ?? '', `Bearer ${token}`))
    return [401, 'The token is missing or wrong. Send "Bearer TOKEN".', { 'www-authenticate': 'Bearer' }];

  const body = await readBody(request, largestBodyBytes);
  if (!body) return [413, `The body is over ${largestBodyBytes} bytes. Raise --max-body.`];
  const payloads = bodySchema.safeParse(parseJson(body.toString())).data?.payloads.map(fromJson);
  if (!payloads) return [400, 'Expected {"payloads": [{"metadata": {...}, "data": "..."}]}, with values in base64.'];
  try {
    const changed = await (action === 'encode' ? keys.encode(payloads) : keys.decode(payloads));
    return [200, { payloads: changed.map(toJson) }];
  } catch (thrown) {
    if (thrown instanceof Problem) return [422, thrown.message];
    throw thrown;
  }
}

function isSame(given: string, wanted: string): boolean {
  const hash = (text: string): Buffer => createHash('sha256').update(text).digest();
  return timingSafeEqual(hash(given), hash(wanted));
}

/** What is past the limit is read and dropped, so that the caller gets the answer and not a broken pipe. */
async function readBody(request: IncomingMessage, limit: number): Promise<Buffer | undefined> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of request as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size <= limit) chunks.push(chunk);
  }
  return size <= limit ? Buffer.concat(chunks) : undefined;
}
