import { Duplex } from 'node:stream';
import { text } from 'node:stream/consumers';
import { type ClientOptions, WebSocket } from 'ws';
import { ApiError } from './api-error.js';
import { explain, type Transport } from './transport.js';

const PROTOCOL = 'v4.channel.k8s.io';
const HANDSHAKE_MS = 10_000;
const DATA = 0;
const PORT_BYTES = 2;

/** The client library's own port-forward has no timeout, and loses the API server's reason for a refusal. */
export async function portForward(transport: Transport, podPath: string, port: number): Promise<Duplex> {
  const { url, options } = await transport.prepare({ path: `${podPath}/portforward`, query: { ports: String(port) } });
  const socket = new WebSocket(url, PROTOCOL, { ...(options as ClientOptions), handshakeTimeout: HANDSHAKE_MS });
  const stream = dataChannel(socket);
  return new Promise((resolve, reject) => {
    socket.on('open', () => resolve(stream));
    socket.on('error', ({ message }) => reject(new ApiError(0, `The port-forward failed: ${message}`)));
    socket.on('unexpected-response', (_request, response) => {
      const status = response.statusCode ?? 0;
      text(response)
        .then((body) => reject(new ApiError(status, explain(status, body))), reject)
        .finally(() => socket.terminate());
    });
  });
}

/** Each message starts with the number of its channel, and each channel starts with the number of the port. */
function dataChannel(socket: WebSocket): Duplex {
  const stream = new Duplex({
    read: () => undefined,
    write: (bytes: Buffer, _encoding, done) => socket.send(Buffer.concat([Buffer.of(DATA), bytes]), done),
    destroy(error, done) {
      socket.terminate();
      done(error);
    },
  });
  // An error may come before the caller listens. It then finds the error in `errored`.
  stream.on('error', () => undefined);
  const opened = new Set<number | undefined>();
  socket.on('message', (message: Buffer) => {
    const channel = message[0];
    const bytes = message.subarray(opened.has(channel) ? 1 : 1 + PORT_BYTES);
    opened.add(channel);
    if (bytes.length === 0) return;
    if (channel === DATA) stream.push(bytes);
    else stream.destroy(new Error(bytes.toString()));
  });
  socket.on('close', () => stream.push(null));
  return stream;
}
