import { type Problem, problem } from '../model/findings.js';
import { messageOf } from '../model/wording.js';
import { type Handshake, tryHandshake } from './handshake.js';
import type { TemporalSettings } from './settings.js';

type Cause = [message: string, remedy: string];

const UNKNOWN_CA = /^UNABLE_TO_(GET_ISSUER|VERIFY_LEAF)|SELF_SIGNED|^CERT_SIGNATURE_FAILURE/;
const NOT_TLS = /WRONG_VERSION_NUMBER|PACKET_LENGTH_TOO_LONG/;
const OUT_OF_DATE = /^CERT_(HAS_EXPIRED|NOT_YET_VALID)/;
const CERTIFICATE_ALERT = /ALERT_(\w*CERTIFICATE|UNKNOWN_CA|HANDSHAKE_FAILURE|DECRYPT_ERROR)/;
/** Matched as text, because the worker's native connection gives no gRPC status code. */
const DENIED = /UNAUTHENTICATED|PERMISSION_?DENIED|valid authentication credentials|does not have permission/i;

/** Why a connection failed, as exactly as that can be told. */
export async function connectionFault(settings: TemporalSettings, thrown: unknown): Promise<Problem> {
  const known = denial(settings, thrown) ?? (await tlsFault(settings));
  if (known) return known;
  const remedy = 'Start one with "rollward dev", or set TEMPORAL_ADDRESS to a running server.';
  const evidence = [withoutCredentials(settings, messageOf(thrown)).slice(0, 300)];
  return problem('TemporalUnreachable', `Cannot reach Temporal at ${settings.connection.address}.`, remedy, evidence);
}

/** The server's own words are left out: they may quote what it was sent. */
export function denial({ connection, namespace }: TemporalSettings, thrown: unknown): Problem | undefined {
  if (!DENIED.test(messagesIn(thrown))) return undefined;
  const where = `Temporal at ${connection.address}`;
  const [message, remedy] = connection.apiKey
    ? [`${where} refused the API key for namespace ${namespace}.`, 'Check TEMPORAL_API_KEY, its expiry and its rights.']
    : [
        `${where} refused access to namespace ${namespace}, and no API key was given.`,
        'Set TEMPORAL_API_KEY, or give your client certificate rights there.',
      ];
  return problem('TemporalDenied', message, remedy);
}

function messagesIn(thrown: unknown): string {
  return thrown instanceof Error ? `${thrown.message} ${messagesIn(thrown.cause)}` : '';
}

function withoutCredentials({ connection: { apiKey, metadata } }: TemporalSettings, text: string): string {
  return [apiKey, ...Object.values(metadata ?? {})].reduce<string>(
    (rest, value) => (typeof value === 'string' && value !== '' ? rest.replaceAll(value, '(masked)') : rest),
    text,
  );
}

export async function tlsFault({ connection }: TemporalSettings): Promise<Problem | undefined> {
  // A malformed address makes this reject.
  const handshake = await tryHandshake(connection).catch(() => undefined);
  const cause = handshake && causeOf(connection, handshake);
  if (!cause) return undefined;
  const evidence = connection.tls && handshake.end instanceof Error ? [handshake.end.code ?? ''] : [];
  return problem('TemporalTls', `Temporal at ${connection.address} ${cause[0]}.`, cause[1], evidence);
}

function causeOf({ tls }: TemporalSettings['connection'], { secured, end }: Handshake): Cause | undefined {
  const code = end instanceof Error ? (end.code ?? '') : '';
  const rejection = certificateFault(code);
  const wantsCertificate = CERTIFICATE_ALERT.test(code) || (secured && end !== 'ready' && end !== 'silent');
  if (!tls) {
    const remedy = 'Set TEMPORAL_TLS=true; docs/reference/security.md has the settings.';
    return secured || rejection || wantsCertificate
      ? ['expects TLS, and the connection was plaintext', remedy]
      : undefined;
  }
  if (NOT_TLS.test(code))
    return ['does not speak TLS', 'Check the port, or set TEMPORAL_TLS=false. An API key turns TLS on by itself.'];
  if (!wantsCertificate) return rejection;
  if (tls !== true && tls.clientCertPair)
    return ['refused the client certificate', 'Check that it is in date, and from a CA that the server trusts.'];
  const remedy = 'Set TEMPORAL_TLS_CLIENT_CERT_PATH and TEMPORAL_TLS_CLIENT_KEY_PATH.';
  return ['demands a client certificate, and none was given', remedy];
}

function certificateFault(code: string): Cause | undefined {
  if (UNKNOWN_CA.test(code))
    return ['has a certificate from an unknown CA', "Set TEMPORAL_TLS_SERVER_CA_CERT_PATH to that CA's certificate."];
  if (code === 'ERR_TLS_CERT_ALTNAME_INVALID')
    return ['has a certificate for another server name', 'Set TEMPORAL_TLS_SERVER_NAME to a name in it.'];
  if (OUT_OF_DATE.test(code))
    return ['has a certificate that has expired or is not valid yet', "Renew it, or correct this machine's clock."];
  return undefined;
}
