import type { PrometheusServer } from '../../../model/worker-config.js';
import { type Answer, readAnswer } from '../../../planning/checks/prometheus.js';
import { exchange, NoAnswer, readSetting } from './exchange.js';

/** An instant query, of now or of the time `at`. It is posted, since the names of many pods would not fit in a URL. */
export async function askPrometheus(
  server: PrometheusServer,
  query: string,
  signal?: AbortSignal,
  at?: number,
): Promise<Answer> {
  try {
    const authorization = await authorizationFor(server);
    const { status, body } = await exchange({
      url: new URL(`${server.url.replace(/\/+$/, '')}/api/v1/query`),
      form: new URLSearchParams({ query, ...(at !== undefined && { time: String(at / 1000) }) }),
      headers: {
        ...server.headers,
        ...(authorization && { authorization }),
        'content-type': 'application/x-www-form-urlencoded',
      },
      caFile: server.caFile,
      timeout: server.timeout,
      signal,
    });
    return readAnswer(status, body);
  } catch (thrown) {
    if (thrown instanceof NoAnswer) return { kind: 'unavailable', why: thrown.message };
    throw thrown;
  }
}

async function authorizationFor(server: PrometheusServer): Promise<string | undefined> {
  const { bearerToken, bearerTokenFile, basicAuth } = server;
  if (bearerTokenFile) return `Bearer ${await readSetting(bearerTokenFile, 'bearerTokenFile')}`;
  if (!basicAuth) return bearerToken && `Bearer ${bearerToken}`;
  const { username, password = '', passwordFile } = basicAuth;
  const secret = passwordFile ? await readSetting(passwordFile, 'passwordFile') : password;
  return `Basic ${Buffer.from(`${username}:${secret}`).toString('base64')}`;
}
