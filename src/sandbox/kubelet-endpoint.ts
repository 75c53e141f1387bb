import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import type { IncomingMessage } from 'node:http';
import { createServer } from 'node:https';
import { type AddressInfo, connect } from 'node:net';
import { type WebSocket, WebSocketServer } from 'ws';
import type { Pod } from '../model/kubernetes.js';
import { type Access, HOST } from './access.js';
import type { RealContainer } from './real-container.js';
import { simulatedLogs } from './simulated-log.js';
import type { Fleet } from './simulated-pod.js';

export interface KubeletEndpoint {
  port: number;
  close(): void;
}

interface Request {
  action: string;
  pod: Pod | undefined;
  containers: ReadonlyMap<string, RealContainer>;
  container: string;
  query: URLSearchParams;
}

const [DATA, ERRORS] = [0, 1];

/** The part of a kubelet's API to which the API server passes requests for logs and port-forwards. */
export async function startKubeletEndpoint(access: Access, fleet: Fleet): Promise<KubeletEndpoint> {
  const [cert, key] = await Promise.all([readFile(access.certificate), readFile(access.key)]);
  const apiServer = new X509Certificate(cert).fingerprint256;
  const server = createServer({ cert, key, requestCert: true, rejectUnauthorized: false }, (request, response) => {
    const [status, body] = answerLog(parse(request, fleet));
    response.writeHead(status, { 'content-type': 'text/plain' }).end(body);
  });
  // Only the API server may ask, since it is what checks the caller's rights.
  server.prependListener('secureConnection', (socket) => {
    if (socket.getPeerX509Certificate()?.fingerprint256 !== apiServer) socket.destroy();
  });
  const sockets = new WebSocketServer({
    server,
    verifyClient: ({ req }: { req: IncomingMessage }) => parse(req, fleet).action === 'portForward',
  });
  sockets.on('connection', (socket, request) => forward(socket, parse(request, fleet)));
  await once(server.listen(0, HOST), 'listening');
  return {
    port: (server.address() as AddressInfo).port,
    close() {
      for (const socket of sockets.clients) socket.terminate();
      server.close();
      server.closeAllConnections();
    },
  };
}

function parse({ url = '' }: IncomingMessage, { pods }: Fleet): Request {
  const [path = '', search] = url.split('?');
  const [, action = '', namespace, name, container = ''] = path.split('/');
  const found = [...pods.values()].find(
    ({ pod }) => pod.metadata.namespace === namespace && pod.metadata.name === name,
  );
  const containers = found?.real ?? new Map<string, RealContainer>();
  return { action, pod: found?.pod, containers, container, query: new URLSearchParams(search) };
}

function answerLog({ action, pod, containers, container, query }: Request): [number, string | Buffer] {
  if (action !== 'containerLogs') return [404, 'The sandbox serves only logs, and port-forwards over WebSocket.'];
  if (!pod) return [404, 'pod does not exist'];
  const logs = containers.get(container)?.logs ?? simulatedLogs(pod, container);
  const previous = query.get('previous') === 'true';
  const log = previous ? logs.previous : logs.current;
  if (!log && previous) return [400, `previous terminated container "${container}" not found`];
  if (!log) return [400, `container "${container}" is waiting to start`];
  const number = (name: string): number | undefined => (query.has(name) ? Number(query.get(name)) : undefined);
  const since = Date.parse(query.get('sinceTime') ?? '') || Date.now() - (number('sinceSeconds') ?? Infinity) * 1000;
  const timestamps = query.get('timestamps') === 'true';
  return [200, log.read({ since, tailLines: number('tailLines'), limitBytes: number('limitBytes'), timestamps })];
}

/** Each message starts with the number of its channel, and each channel starts with the number of the port. */
function forward(socket: WebSocket, { containers, query }: Request): void {
  const wanted = Number(query.get('port'));
  const send = (channel: number, bytes: Buffer): void => socket.send(Buffer.concat([Buffer.of(channel), bytes]));
  const refuse = (): void => {
    send(ERRORS, Buffer.from(`error forwarding port ${wanted} to pod: connect: connection refused`));
    socket.close();
  };
  socket.on('error', () => socket.terminate());
  for (const channel of [DATA, ERRORS]) send(channel, Buffer.of(wanted & 0xff, wanted >> 8));
  const port = [...containers.values()].map(({ process }) => process?.ports.get(wanted)).find(Boolean);
  if (port === undefined) return refuse();
  const connection = connect({ host: HOST, port });
  connection.on('data', (bytes) => send(DATA, bytes));
  connection.on('error', refuse).on('close', () => socket.close());
  socket.on('message', (message: Buffer) => {
    if (message[0] === DATA) connection.write(message.subarray(1));
  });
  socket.on('close', () => connection.destroy());
}
