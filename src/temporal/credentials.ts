import { X509Certificate } from 'node:crypto';
import { createSecureContext } from 'node:tls';
import type { ClientConfigProfile, ClientConnectConfig } from '@temporalio/envconfig';
import { messageOf } from '../model/wording.js';

/** Finds what the SDK would pass over in silence, or refuse in words that quote a key. */
export function checkCredentials(profile: ClientConfigProfile, { connectionOptions }: ClientConnectConfig): void {
  const { apiKey = '', grpcMeta = {} } = profile;
  const headers = Object.entries(grpcMeta).map(([name, value]) => [`the header ${name}`, value]);
  for (const [name = '', value = ''] of [['the API key', apiKey], ...headers]) {
    if (/[^ -~]/.test(value)) throw new Error(`${name} has a line break, or another character that cannot be sent.`);
  }
  const { tls } = connectionOptions;
  if (!tls || tls === true) return;
  if (Boolean(profile.tls?.clientCert) !== Boolean(profile.tls?.clientKey))
    throw new Error('a client certificate and its key go together, and only one was given.');
  const { serverRootCACertificate: ca, clientCertPair: pair } = tls;
  if (ca)
    trying("the server's CA is not a certificate in PEM form", () => new X509Certificate(Buffer.from(ca).toString()));
  if (pair)
    trying('the client certificate and key are not a pair in PEM form', () =>
      createSecureContext({ cert: Buffer.from(pair.crt), key: Buffer.from(pair.key) }),
    );
}

function trying(fault: string, attempt: () => unknown): void {
  try {
    attempt();
  } catch (cause) {
    throw new Error(`${fault} (${messageOf(cause)}).`, { cause });
  }
}
