// Stands between the gateway and the API server, to point endpoints at the pods' servers, and to make routing lag.
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { createServer, request as send } from 'node:https';
import type { AddressInfo } from 'node:net';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { omit } from '../../model/json.js';
import { type Access, HOST } from '../access.js';
import { onLoopback, type Ports } from './pod-servers.js';

/** A list, a watch event, or an EndpointSlice. */
interface Answer {
  items?: Answer[] | null;
  object?: Answer;
  endpoints?: { addresses: string[] }[] | null;
  ports?: { appProtocol?: string; port: number }[] | null;
}

export type Upstream = Pick<Access, 'server' | 'certificate' | 'key'>;

/** It adds no credentials. Resolves with its own address. */
export async function startApiProxy(
  upstream: Upstream,
  ports: Ports,
  lagMs: number,
  signal: AbortSignal,
): Promise<string> {
  const [cert, key] = await Promise.all([readFile(upstream.certificate), readFile(upstream.key)]);

  function redirect(answer: Answer): Answer {
    for (const inner of [...(answer.items ?? []), answer.object ?? []].flat()) redirect(inner);
    for (const endpoint of answer.endpoints ?? []) endpoint.addresses = endpoint.addresses.map(onLoopback);
    for (const port of answer.ports ?? [])
      port.port = port.appProtocol === 'kubernetes.io/h2c' ? ports.h2c : ports.http;
    return answer;
  }

  async function relay(url: string, answer: IncomingMessage, response: ServerResponse): Promise<void> {
    const edit = (json: string): string =>
      url.includes('/endpointslices') ? JSON.stringify(redirect(JSON.parse(json) as Answer)) : json;
    response
      .writeHead(answer.statusCode ?? 502, omit(answer.headers, 'content-length', 'transfer-encoding'))
      .flushHeaders();
    if (!url.includes('watch=true')) return void response.end(edit(await text(answer)));
    for await (const line of createInterface({ input: answer })) {
      const event = `${edit(line)}\n`;
      setTimeout(() => response.write(event), lagMs);
    }
    setTimeout(() => response.end(), lagMs);
  }

  const server = createServer({ cert, key }, (request, response) => {
    const { method, url = '' } = request;
    const headers = { ...omit(request.headers, 'accept-encoding', 'host'), accept: 'application/json' };
    const outgoing = send(upstream.server + url, { method, headers, ca: cert }, (answer) => {
      answer.on('error', () => response.destroy());
      relay(url, answer, response).catch(() => response.destroy());
    });
    request.pipe(outgoing.on('error', () => response.destroy()));
    response.on('close', () => response.writableFinished || outgoing.destroy());
  });
  await once(server.listen(0, HOST), 'listening');
  signal.addEventListener('abort', () => server.close().closeAllConnections());
  return `https://${HOST}:${(server.address() as AddressInfo).port}`;
}
