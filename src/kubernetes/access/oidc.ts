import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import https from 'node:https';
import { dirname, resolve } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { bufferFromFileOrString } from '@kubernetes/client-node/dist/config.js';
import { OpenIDConnectAuth } from '@kubernetes/client-node/dist/oidc_auth.js';
import { type CustomFetch, customFetch, discovery, refreshTokenGrant } from 'openid-client';
import { agentFor } from './agent.js';
import { CredentialError, type Issued } from './issued.js';
import { proxyFor } from './proxy.js';

/** The `config` of a kubeconfig's `auth-provider`. */
type Settings = Record<string, string | null | undefined>;

/** So that a token does not expire on its way to the API server. */
const EARLY_MS = 10_000;
/** In YAML or in JSON. */
const TOKEN_FIELD = /(\b(?:id|refresh)-token"?:\s*)["']?([^\s"',}]+)["']?/g;

/** Refreshes the token in `settings` if it has expired. The client library's own refresh throws before it asks. */
export async function idToken(settings: Settings, kubeconfig: string): Promise<Issued> {
  const { 'idp-issuer-url': issuer, 'client-id': clientId, 'refresh-token': refreshToken } = settings;
  const token = settings['id-token'] ?? '';
  if (!issuer || !clientId || !refreshToken) return { token, expiresAt: Infinity };
  const issued = (jwt: string): Issued => ({
    token: jwt,
    expiresAt: OpenIDConnectAuth.expirationFromToken(jwt) * 1000 - EARLY_MS,
  });
  try {
    if (Date.now() < issued(token).expiresAt) return issued(token);
    const { 'idp-certificate-authority': caFile, 'idp-certificate-authority-data': caData } = settings;
    const ca = bufferFromFileOrString(caFile ? resolve(dirname(kubeconfig), caFile) : '', caData ?? '');
    const options = { [customFetch]: fetchTrusting(ca ?? undefined) };
    const secret = settings['client-secret'] || undefined;
    const provider = await discovery(new URL(issuer), clientId, secret, undefined, options);
    const granted = await refreshTokenGrant(provider, refreshToken);
    const { id_token: next, refresh_token: nextRefresh = refreshToken } = granted;
    if (!next) throw Object.assign(new Error(), { code: 'no id_token' });
    Object.assign(settings, { 'id-token': next, 'refresh-token': nextRefresh });
    saveTokens(kubeconfig, { [token]: next, [refreshToken]: nextRefresh });
    return issued(next);
  } catch (thrown) {
    // Only codes are shown, since a provider's own words may quote a token.
    const { status, code, cause } = thrown as { status?: number; code?: string; cause?: { code?: string } };
    throw new CredentialError(
      `The kubeconfig's OIDC token could not be refreshed (${status ?? code ?? cause?.code ?? 'no usable answer'}).`,
      'Check that idp-issuer-url can be reached. If the login has ended, log in again and restart Rollward.',
    );
  }
}

/** Node's own `fetch` takes neither a certificate authority nor a proxy. */
function fetchTrusting(ca: Buffer | undefined): CustomFetch {
  return async (url, { body, ...options }) => {
    const request = https.request(url, { ...options, ca, agent: agentFor(url, proxyFor(url)) });
    // An error after the headers would otherwise be uncaught. Reading the body reports it.
    request.on('error', () => undefined).end((body as URLSearchParams | undefined)?.toString());
    const [response] = (await once(request, 'response', { signal: options.signal })) as [IncomingMessage];
    const headers = { 'content-type': response.headers['content-type'] ?? '' };
    return new Response(await buffer(response), { status: response.statusCode, headers });
  };
}

/** Saves new tokens for the next program, as kubectl does: many providers accept a refresh token only once. */
function saveTokens(kubeconfig: string, successors: Partial<Record<string, string>>): void {
  try {
    const before = readFileSync(kubeconfig, 'utf8');
    const after = before.replace(TOKEN_FIELD, (all, key: string, old: string) =>
      successors[old] ? key + JSON.stringify(successors[old]) : all,
    );
    if (after !== before) writeFileSync(kubeconfig, after);
  } catch {
    // The file is read-only, as a mounted Secret is. This process still has the tokens.
  }
}
