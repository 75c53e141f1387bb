import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Container } from '../model/kubernetes.js';
import { messageOf } from '../model/wording.js';
import { HOST } from './access.js';

export type Probe = NonNullable<Container['readinessProbe']>;

export interface Probed {
  container: Container;
  ports: ReadonlyMap<number, number>;
  signal: AbortSignal;
}

/** Until its first success, a probe is tried this often, so that a healthy pod is not kept waiting. */
const EAGER_MS = 200;

/** Yields `undefined` for each success, and the cause for each failure beyond the threshold. Ends with the signal. */
export async function* verdicts(probe: Probe, probed: Probed): AsyncGenerator<string | undefined> {
  const { initialDelaySeconds = 0, periodSeconds = 10, failureThreshold = 3 } = probe;
  const pause = (ms: number): Promise<boolean> => sleep(ms, true, { signal: probed.signal }).catch(() => false);
  let passed = false;
  let failingSince: number | undefined;
  for (let ms = initialDelaySeconds * 1000; await pause(ms); ms = passed ? periodSeconds * 1000 : EAGER_MS) {
    const failure = await attempt(probe, probed).then(() => undefined, messageOf);
    if (probed.signal.aborted) return;
    passed ||= failure === undefined;
    failingSince = failure === undefined ? undefined : (failingSince ?? Date.now());
    const allowedMs = (failureThreshold - (passed ? 1 : 0)) * periodSeconds * 1000;
    if (failingSince === undefined || Date.now() - failingSince >= allowedMs) yield failure;
  }
}

/** Only the process's own ports are ever dialled. A probe of another kind, such as `exec`, passes. */
async function attempt({ httpGet, tcpSocket, timeoutSeconds = 1 }: Probe, { container, ports }: Probed): Promise<void> {
  const wanted = (httpGet ?? tcpSocket)?.port;
  if (wanted === undefined) return;
  const port = ports.get(container.ports?.find(({ name }) => name === wanted)?.containerPort ?? Number(wanted));
  if (port === undefined) throw new Error(`dial tcp :${wanted}: connect: connection refused`);
  const signal = AbortSignal.timeout(timeoutSeconds * 1000);
  if (!httpGet) {
    const socket = connect({ host: HOST, port });
    await once(socket, 'connect', { signal }).finally(() => socket.destroy());
    return;
  }
  // Like a kubelet, it does not check the certificate.
  const options = { host: HOST, port, path: httpGet.path, signal, agent: false, rejectUnauthorized: false };
  const status = await new Promise<number>((resolve, reject) => {
    (httpGet.scheme === 'HTTPS' ? https : http)
      .get(options, (response) => resolve(response.destroy().statusCode ?? 0))
      .on('error', reject);
  });
  if (status >= 400) throw new Error(`HTTP probe failed with statuscode: ${status}`);
}
