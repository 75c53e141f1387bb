import { get, type IncomingMessage } from 'node:http';
import type { Duplex } from 'node:stream';
import { connect } from 'node:tls';
import type { KubeApi } from '../../kubernetes/api.js';
import type { Pod } from '../../model/kubernetes.js';

const TIMEOUT_MS = 10_000;
const LONGEST_ANSWER = 4 * 1024 * 1024;

/** Sends `token`, and nothing else, to the pod. The caller's own credentials go no further than the API server. */
export async function getConfigz(api: KubeApi, pod: Pod, port: number, token: string): Promise<string> {
  const tunnel = await api.portForward(pod, port);
  const signal = AbortSignal.any([AbortSignal.timeout(TIMEOUT_MS), ...(api.signal ? [api.signal] : [])]);
  try {
    const response = await request(tunnel, token, signal);
    if (response.statusCode !== 200) throw new Error(refusal(response.statusCode));
    return await bodyOf(response);
  } catch (thrown) {
    throw tunnel.errored ?? (signal.aborted ? new Error(`no answer in ${TIMEOUT_MS / 1000}s`) : thrown);
  } finally {
    tunnel.destroy();
  }
}

function request(tunnel: Duplex, token: string, signal: AbortSignal): Promise<IncomingMessage> {
  if (tunnel.errored) return Promise.reject(tunnel.errored);
  // A scheduler signs its own certificate. It is the API server that vouches for the other end of the tunnel.
  const createConnection = (): Duplex => connect({ socket: tunnel, rejectUnauthorized: false });
  const headers = { authorization: `Bearer ${token}` };
  return new Promise((resolve, reject) => {
    get({ path: '/configz', headers, createConnection, signal }, resolve).on('error', reject);
  });
}

/** The body is not quoted, since a pod could echo the token in it. */
function refusal(status = 0): string {
  const hint =
    ' It can check a token only with a service account, or with --authentication-kubeconfig and --authorization-kubeconfig.';
  return `the scheduler answered ${status}.${status === 401 || status === 403 ? hint : ''}`;
}

async function bodyOf(response: IncomingMessage): Promise<string> {
  let body = '';
  for await (const chunk of response.setEncoding('utf8')) {
    body += chunk as string;
    if (body.length > LONGEST_ANSWER) throw new Error('the answer is too long to be a configuration');
  }
  return body;
}
