import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';

/** A small server on loopback that remembers what it was asked. */
export async function startWeb(listener: RequestListener) {
  const requests: { url: string; headers: Record<string, unknown> }[] = [];
  const server = createServer((request, response) => {
    requests.push({ url: request.url!, headers: request.headers });
    listener(request, response);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const host = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  const close = () => {
    server.closeAllConnections();
    server.close();
  };
  return { host, url: `http://${host}`, requests, close };
}

/** `/status/503` answers with that status, and `/go?to=URL` redirects. */
export const obedient: RequestListener = (request, response) => {
  const { pathname, searchParams } = new URL(request.url!, 'http://127.0.0.1');
  if (pathname === '/go') response.writeHead(302, { location: searchParams.get('to') ?? '/go' }).end();
  else response.writeHead(Number(/^\/status\/(\d+)/.exec(pathname)?.[1] ?? 200)).end('a private body');
};
