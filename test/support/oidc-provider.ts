// A real OpenID provider on loopback. Its log-in page asks only for a person's key, and consent is taken as given.
import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import Provider from 'oidc-provider';

/** Claims, by subject. A test may change them between two log-ins. */
export type People = Record<string, Record<string, unknown>>;

const FORM = `<!doctype html><html lang="en"><title>Log in</title>
<form method="post"><label>Subject <input name="subject"></label><button>Continue</button></form>`;
const signingKey = generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey.export({ format: 'jwk' });

export async function startProvider(people: People, consoleUrl: string) {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const issuer = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const [clientId, clientSecret] = ['rollward', randomUUID()];
  const provider = new Provider(issuer, {
    clients: [{ client_id: clientId, client_secret: clientSecret, redirect_uris: [`${consoleUrl}/auth/callback`] }],
    claims: { email: ['email', 'email_verified'], profile: ['name'], groups: ['groups'] },
    findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ ...people[sub], sub }) }),
    // The provider's own pages load a font from elsewhere.
    features: { devInteractions: { enabled: false } },
    renderError: (context, { error }) => void (context.body = error),
    pkce: { required: () => true },
    jwks: { keys: [signingKey] },
    cookies: { keys: [randomUUID()] },
    ttl: { AccessToken: 600, Grant: 600, IdToken: 600, Interaction: 600, Session: 600 },
  });
  /** Every secret that the provider has given out. */
  const secrets: string[] = [clientSecret];
  provider.on('grant.success', ({ body }: any) => secrets.push(body.access_token, body.id_token));

  const serve = provider.callback();
  // eslint-disable-next-line @typescript-eslint/no-misused-promises -- a rejection fails the test
  server.on('request', async (request, response) => {
    if (!request.url!.startsWith('/interaction/')) return serve(request, response);
    if (request.method === 'GET') return void response.setHeader('content-type', 'text/html').end(FORM);
    const accountId = new URLSearchParams(await text(request)).get('subject')!;
    if (!people[accountId]) return provider.interactionFinished(request, response, { error: 'access_denied' });
    const grant = new provider.Grant({ accountId, clientId });
    grant.addOIDCScope(String((await provider.interactionDetails(request, response)).params.scope));
    const result = { login: { accountId }, consent: { grantId: await grant.save() } };
    await provider.interactionFinished(request, response, result);
  });
  const stop = () => {
    server.close().closeAllConnections();
  };
  return { issuer, clientId, clientSecret, secrets, stop };
}
