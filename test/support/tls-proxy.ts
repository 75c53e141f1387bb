import { once } from 'node:events';
import { connect, createSecureServer, type Http2Session } from 'node:http2';
import type { AddressInfo } from 'node:net';
import { generate } from 'selfsigned';

export const SERVER_NAME = 'temporal.test';

/** A CA, with a server's certificate and a client's. */
export async function makeCertificates(name: string) {
  const make = (value: string, extensions: any[], ca?: { private: string; cert: string }) =>
    generate([{ name: 'commonName', value }], {
      keyType: 'ec',
      algorithm: 'sha256',
      extensions,
      ca: ca && { key: ca.private, cert: ca.cert },
    });
  const ca = await make(name, [{ name: 'basicConstraints', cA: true, critical: true }]);
  const server = await make(SERVER_NAME, [{ name: 'subjectAltName', altNames: [{ type: 2, value: SERVER_NAME }] }], ca);
  const client = await make('rollward', [{ name: 'extKeyUsage', clientAuth: true }], ca);
  return { ca, server, client };
}

/** Passes gRPC on to Temporal only over TLS, with a client certificate of this CA and with this API key. */
export async function startTlsProxy(
  upstream: string,
  { ca, server }: Awaited<ReturnType<typeof makeCertificates>>,
  apiKey: string,
) {
  const ignore = () => undefined;
  const temporal = connect(`http://${upstream}`).on('error', ignore);
  const sessions = new Set<Http2Session>([temporal]);
  const proxy = createSecureServer({
    key: server.private,
    cert: server.cert,
    ca: ca.cert,
    requestCert: true,
    rejectUnauthorized: true,
  });
  proxy.on('session', (session) => sessions.add(session));
  proxy.on('stream', (stream, headers) => {
    stream.on('error', ignore);
    const { authorization, ...passed } = headers;
    // Temporal's own authorizer asks no rights for this call, so a key without them fails only later.
    const isOpen = authorization && headers[':path']?.endsWith('/GetSystemInfo');
    if (!isOpen && authorization !== `Bearer ${apiKey}`) {
      // As careless gateways do, it quotes what it was sent.
      const status = { 'grpc-status': authorization ? 7 : 16, 'grpc-message': `not accepted: ${authorization}` };
      stream.respond({ ':status': 200, 'content-type': 'application/grpc', ...status }, { endStream: true });
      stream.resume();
      return;
    }
    const call = temporal.request({ ...passed, ':scheme': 'http' }).on('error', () => stream.destroy());
    let trailers = {};
    call.on('trailers', (received) => (trailers = received));
    call.on('response', (response) => {
      if (stream.destroyed) return;
      const isWhole = 'grpc-status' in response;
      stream.respond(response, { endStream: isWhole, waitForTrailers: !isWhole });
      if (isWhole) call.resume();
      else call.pipe(stream.on('wantTrailers', () => stream.sendTrailers(trailers)));
    });
    stream.on('close', () => call.destroy()).pipe(call);
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  return {
    address: `127.0.0.1:${(proxy.address() as AddressInfo).port}`,
    close() {
      proxy.close();
      for (const session of sessions) session.destroy();
    },
  };
}
