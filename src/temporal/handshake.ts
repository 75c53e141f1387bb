import { connect as connectHttp2 } from 'node:http2';
import { isIP } from 'node:net';
import { type ConnectionOptions, checkServerIdentity, connect } from 'node:tls';
import type { TemporalSettings } from './settings.js';

export interface Handshake {
  /** This side had accepted the server's certificate. */
  secured: boolean;
  /** `ready`: the server went on to speak HTTP/2. */
  end: 'ready' | 'silent' | 'closed' | NodeJS.ErrnoException;
}

const TIMEOUT_MS = 1500;

/** Tries TLS by itself, because gRPC hides why a connection failed. It sends no request and no API key. */
export async function tryHandshake({ address, tls }: TemporalSettings['connection']): Promise<Handshake> {
  const url = new URL(`temporal://${address}`);
  const host = url.hostname.replace(/^\[|\]$/g, '');
  const { serverNameOverride: name = host, serverRootCACertificate, clientCertPair } = (tls !== true && tls) || {};
  const pem = (bytes?: Uint8Array): Buffer | undefined => bytes && Buffer.from(bytes);
  const options: ConnectionOptions = {
    host,
    port: Number(url.port || 7233),
    servername: isIP(name) ? undefined : name,
    checkServerIdentity: (_, certificate) => checkServerIdentity(name, certificate),
    ALPNProtocols: ['h2'],
    ca: pem(serverRootCACertificate),
    cert: pem(clientCertPair?.crt),
    key: pem(clientCertPair?.key),
  };
  return new Promise((resolve) => {
    let secured = false;
    const socket = connect(options);
    const session = connectHttp2('https://temporal', { createConnection: () => socket });
    const finish = (end: Handshake['end']): void => {
      resolve({ secured, end });
      clearTimeout(timer);
      session.destroy();
      socket.destroy();
    };
    const timer = setTimeout(finish, TIMEOUT_MS, 'silent');
    socket.on('secureConnect', () => (secured = true)).on('error', finish);
    // Under TLS 1.3 a server judges the client's certificate only after the client has finished.
    session.on('remoteSettings', () => finish('ready'));
    session.on('error', finish).on('close', () => finish('closed'));
  });
}
