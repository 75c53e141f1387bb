import https from 'node:https';
import { text } from 'node:stream/consumers';
import { generate } from 'selfsigned';
import type { Desk } from './kubeconfigs.js';

export const certificateFor = (value: string, ...altNames: any[]) =>
  generate([{ name: 'commonName', value }], {
    keyType: 'ec',
    algorithm: 'sha256',
    extensions: [
      { name: 'basicConstraints', cA: true },
      ...(altNames.length ? [{ name: 'subjectAltName' as const, altNames }] : []),
    ],
  });

/** Tests run side by side, so `read` must have finished with the environment when it returns. */
export function withEnvironment<T>(env: object, read: () => T): T {
  const real = process.env;
  process.env = { ...env };
  try {
    return read();
  } finally {
    process.env = real;
  }
}

export const jwt = (claims: object) =>
  [{ alg: 'RS256' }, claims, 'unsigned']
    .map((part) => Buffer.from(JSON.stringify(part)).toString('base64url'))
    .join('.');

/** An OIDC provider, and a kubeconfig's settings for it with a token that has expired. Its refusals quote the request. */
export async function startProvider(
  desk: Desk,
  { cert, private: key }: { cert: string; private: string },
  { rotates = true, lifeSeconds = 3600 } = {},
) {
  const issued: string[] = [];
  const refreshToken = () => `refresh-${rotates ? issued.length : 0}`;
  const answer = (url: string | undefined, body: string): [number, object] => {
    if (url === '/.well-known/openid-configuration') return [200, { issuer, token_endpoint: `${issuer}/token` }];
    const form = new URLSearchParams(body);
    if (form.get('refresh_token') !== refreshToken() || form.get('client_secret') !== 'shared')
      return [400, { error: 'invalid_grant', error_description: body }];
    const iat = Math.floor(Date.now() / 1000);
    issued.push(
      jwt({
        iss: issuer,
        aud: 'kubernetes',
        sub: 'alice',
        iat,
        exp: iat + lifeSeconds,
        jti: refreshToken() + issued.length,
      }),
    );
    const tokens = {
      id_token: issued.at(-1),
      access_token: 'unused',
      ...(rotates && { refresh_token: refreshToken() }),
    };
    return [200, { ...tokens, token_type: 'Bearer', expires_in: lifeSeconds }];
  };
  const server = https.createServer({ cert, key }, (request, response) => {
    void text(request).then((body) => {
      const [status, json] = answer(request.url, body);
      response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(json));
    });
  });
  const issuer = `https://127.0.0.1:${await desk.listen(server)}`;
  const settings = {
    'idp-issuer-url': issuer,
    'idp-certificate-authority-data': Buffer.from(cert).toString('base64'),
    'client-id': 'kubernetes',
    'client-secret': 'shared',
    'id-token': jwt({ exp: 1 }),
    'refresh-token': refreshToken(),
  };
  return { settings, issued };
}
