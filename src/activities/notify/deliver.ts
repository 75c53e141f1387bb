import { type IncomingMessage, type OutgoingHttpHeaders, request as plainRequest } from 'node:http';
import { request as secureRequest } from 'node:https';
import { unescape } from 'node:querystring';
import { Context as ActivityContext } from '@temporalio/activity';
import { Webhook } from 'standardwebhooks';
import { agentFor } from '../../kubernetes/access/agent.js';
import { proxyFor } from '../../kubernetes/access/proxy.js';
import { formatDuration } from '../../model/duration.js';
import type { Notification, Refusal } from '../../model/notifications.js';
import { messageOf } from '../../model/wording.js';
import type { WorkerConfig } from '../../model/worker-config.js';
import { requestFor } from '../../planning/notifications/formats.js';
import { retryAfterIn } from '../../planning/notifications/queue.js';
import { BadFile, type Endpoint, endpointOf } from './receiver-files.js';

const TIMEOUT_MS = 15_000;

/** One attempt. Returns nothing if the receiver has taken the notification. */
export async function deliver(
  config: WorkerConfig,
  name: string,
  notification: Notification,
): Promise<Refusal | undefined> {
  const { cancellationSignal, log } = ActivityContext.current();
  const refusal = await send(config, name, notification, cancellationSignal).catch((thrown: unknown) => {
    cancellationSignal.throwIfAborted();
    return { why: `was not asked, because of a fault in Rollward (${messageOf(thrown)})` };
  });
  if (refusal) log.warn(`Notification ${notification.id} was not delivered: receiver ${name} ${refusal.why}.`);
  return refusal;
}

export async function send(
  { notifications = [], consoleUrl }: WorkerConfig,
  name: string,
  notification: Notification,
  cancellation: AbortSignal,
  timeoutMs = TIMEOUT_MS,
): Promise<Refusal | undefined> {
  const receiver = notifications.find((each) => each.name === name);
  // Another worker may have it, or it may be put back.
  if (!receiver) return { why: "is not in the worker's configuration" };
  const { body, contentType } = requestFor(notification, receiver.format, consoleUrl);
  const timeout = AbortSignal.timeout(timeoutMs);
  try {
    const endpoint = await endpointOf(receiver);
    const headers = { 'content-type': contentType, ...webhookHeaders(notification.id, body, endpoint.secrets) };
    return refusalIn(await post(endpoint, headers, body, AbortSignal.any([cancellation, timeout])));
  } catch (thrown) {
    cancellation.throwIfAborted();
    if (thrown instanceof BadFile) return { why: `was not asked, because its ${thrown.message}` };
    if (timeout.aborted) return { why: `did not answer in ${formatDuration(timeoutMs)}` };
    // An error's message would name the host.
    return { why: `cannot be reached: ${(thrown as NodeJS.ErrnoException).code ?? 'unknown error'}` };
  }
}

/** Each attempt is signed with its own time, since a receiver refuses an old one as a replay. */
function webhookHeaders(id: string, body: string, secrets: string[]): OutgoingHttpHeaders {
  const now = new Date();
  const signatures = secrets.map((secret) => new Webhook(secret).sign(id, now, body));
  return {
    'user-agent': 'rollward',
    'webhook-id': id,
    'webhook-timestamp': Math.floor(now.getTime() / 1000),
    ...(signatures.length > 0 && { 'webhook-signature': signatures.join(' ') }),
  };
}

/** Not through `fetch`, which takes neither a CA nor a proxy. The answer's body is not read. */
async function post(
  { url, ca }: Endpoint,
  headers: OutgoingHttpHeaders,
  body: string,
  signal: AbortSignal,
): Promise<IncomingMessage> {
  const agent = agentFor(url.href, proxyFor(url.href));
  const request = url.protocol === 'https:' ? secureRequest : plainRequest;
  // Node would throw on a password that has a bare percent sign.
  const auth = url.username || url.password ? unescape(`${url.username}:${url.password}`) : undefined;
  const address = `${url.origin}${url.pathname}${url.search}`;
  try {
    return await new Promise((resolve, reject) => {
      request(address, { method: 'POST', headers, auth, ca, agent, signal }, resolve).on('error', reject).end(body);
      // A request that still waits for a proxy's tunnel does not notice the signal.
      signal.addEventListener('abort', () => reject(new Error('Aborted.')));
    });
  } finally {
    agent.destroy();
  }
}

function refusalIn({ statusCode: status = 0, headers }: IncomingMessage): Refusal | undefined {
  if (status >= 200 && status < 300) return undefined;
  // Following it would send a signed message to an address that nobody has configured.
  const redirect = status >= 300 && status < 400 ? ', a redirect, which is not followed' : '';
  const retryAfterMs = retryAfterIn(headers['retry-after'], Date.now());
  return { why: `answered ${status}${redirect}`, status, retryAfterMs };
}
