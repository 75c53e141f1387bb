// The console as a client of an OIDC provider. The provider's tokens are dropped once they have said who it is.
import * as oidc from 'openid-client';
import type { Person } from '../../model/approvals.js';
import { problem } from '../../model/findings.js';
import { type JsonObject, valueAt } from '../../model/json.js';
import { messageOf } from '../../model/wording.js';
import type { Provider } from './config.js';

const TIMEOUT_SECONDS = 10;
const USUAL_SCOPES = ['email', 'profile', 'groups'];

/** What ties the provider's answer to the browser that asked. */
export interface Challenge {
  state: string;
  nonce: string;
  verifier: string;
}

export interface ProviderClient {
  begin(): Promise<{ url: URL; challenge: Challenge }>;
  /** Takes the query with which the provider sent the browser back. */
  finish(query: string, challenge: Challenge): Promise<Person>;
}

export async function discover(provider: Provider, redirectUri: string): Promise<ProviderClient> {
  const client = await configure(provider);
  const { scopes_supported: supported, userinfo_endpoint: userInfo } = client.serverMetadata();
  const scopes = provider.scopes ?? USUAL_SCOPES.filter((scope) => supported?.includes(scope) ?? scope !== 'groups');
  return {
    async begin() {
      const [state, nonce, verifier] = [oidc.randomState(), oidc.randomNonce(), oidc.randomPKCECodeVerifier()];
      const url = oidc.buildAuthorizationUrl(client, {
        redirect_uri: redirectUri,
        scope: [...new Set(['openid', ...scopes])].join(' '),
        state,
        nonce,
        code_challenge: await oidc.calculatePKCECodeChallenge(verifier),
        code_challenge_method: 'S256',
      });
      return { url, challenge: { state, nonce, verifier } };
    },
    async finish(query, { state, nonce, verifier }) {
      const checks = { expectedState: state, expectedNonce: nonce, pkceCodeVerifier: verifier };
      const tokens = await oidc.authorizationCodeGrant(client, new URL(`${redirectUri}${query}`), checks);
      const claims = tokens.claims();
      if (!claims) throw new Error('The provider sent no ID token.');
      // Many providers keep all but the subject out of an ID token.
      const isWhole = claims.email !== undefined && claimAt(claims, provider.groupsClaim) !== undefined;
      const more = isWhole || !userInfo ? {} : await oidc.fetchUserInfo(client, tokens.access_token, claims.sub);
      return personOf(claims.iss, claims.sub, [claims, more], provider.groupsClaim);
    },
  };
}

async function configure({ issuer, clientId, clientSecret }: Provider): Promise<oidc.Configuration> {
  const url = new URL(issuer);
  // eslint-disable-next-line @typescript-eslint/no-deprecated -- the configuration allows http only on loopback
  const execute = [oidc.enableNonRepudiationChecks, ...(url.protocol === 'http:' ? [oidc.allowInsecureRequests] : [])];
  const authenticate: oidc.ClientAuth = (server, ...request) => {
    // Basic is the standard's default.
    const takesBasic = server.token_endpoint_auth_methods_supported?.includes('client_secret_basic') ?? true;
    const withSecret = takesBasic ? oidc.ClientSecretBasic : oidc.ClientSecretPost;
    (clientSecret === undefined ? oidc.None() : withSecret(clientSecret))(server, ...request);
  };
  try {
    return await oidc.discovery(url, clientId, undefined, authenticate, { execute, timeout: TIMEOUT_SECONDS });
  } catch (thrown) {
    throw problem(
      'SetupFailed',
      `oidc.issuer: ${issuer} gives no provider's configuration: ${describeFailure(thrown)}`,
      'Give the issuer exactly as /.well-known/openid-configuration spells it. For a private CA, set NODE_EXTRA_CA_CERTS.',
    );
  }
}

/** Only messages and codes: the library's errors also hold the provider's answer, with its tokens. */
export function describeFailure(thrown: unknown): string {
  const { cause, error } = thrown as { cause?: unknown; error?: unknown };
  const details = [typeof error === 'string' && error.slice(0, 100), cause instanceof Error && cause.message];
  return [messageOf(thrown), ...details].filter(Boolean).join(': ');
}

/** A name with dots may be one claim, as a URL is, or a path, as `realm_access.roles` is. */
function claimAt(claims: JsonObject, name: string): unknown {
  return valueAt(claims, [name]) ?? valueAt(claims, name.split('.'));
}

/** Each claim comes from the first source that has it. An address counts only if that same source says it is verified. */
export function personOf(issuer: string, subject: string, sources: JsonObject[], groupsClaim: string): Person {
  const first = (name: string): unknown =>
    sources.map((claims) => claimAt(claims, name)).find((value) => value !== undefined);
  const isText = (value: unknown): value is string => typeof value === 'string' && value !== '';
  const email = sources.map((claims) => claims.email_verified === true && claims.email).find(isText);
  const chosen = [first('preferred_username'), first('name')].find(isText)?.slice(0, 80);
  // People can often choose their own name, so in a record it never stands alone.
  const name = email ?? (chosen === undefined || chosen === subject ? subject : `${chosen} (${subject})`);
  return { issuer, subject, name, ...(email && { email }), groups: [first(groupsClaim)].flat().filter(isText) };
}
