// Lets simulated pods answer HTTP. Each listens on the loopback twin of its address, as long as its container runs.
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { createServer as createHttp2Server, type Http2ServerRequest, type Http2ServerResponse } from 'node:http2';
import type { Server, Socket } from 'node:net';
import type { KubeApi } from '../../kubernetes/api.js';
import { inform } from '../../kubernetes/informer.js';
import type { Pod } from '../../model/kubernetes.js';
import { behaviourOf } from '../behaviour.js';
import { shutdownMs } from '../pod-life.js';

/** Every pod has the same two, whatever ports it declares. */
export interface Ports {
  http: number;
  h2c: number;
}

/** Any other address becomes one on which nothing listens, so that the gateway never dials off this machine. */
export function onLoopback(address: string): string {
  return address.replace(/^198\.(?=1[89]\.)/, '127.').replace(/^(?!127\.).*/, '127.0.0.0');
}

class PodServer {
  requests = 0;
  errors = 0;
  readonly pod: Pod;
  readonly #servers: Server[];
  readonly #sockets = new Set<Socket>();
  #stopping: NodeJS.Timeout | undefined;

  constructor(pod: Pod, address: string, ports: Ports) {
    this.pod = pod;
    const { image = '' } = pod.spec?.containers[0] ?? {};
    const { failureRate } = behaviourOf(image);
    const answer = (_: IncomingMessage | Http2ServerRequest, response: ServerResponse | Http2ServerResponse): void => {
      // Evenly spaced, so that a test gets exactly its share.
      const fails = Math.floor(++this.requests * failureRate + 0.5) > this.errors;
      if (fails) this.errors++;
      response.statusCode = fails ? 500 : 200;
      response.end(`${image}\n`);
    };
    this.#servers = [
      createServer(answer).listen(ports.http, address),
      createHttp2Server(answer).listen(ports.h2c, address),
    ];
    for (const server of this.#servers)
      server
        .on('error', () => undefined)
        .on('connection', (socket: Socket) =>
          this.#sockets.add(socket.once('close', () => this.#sockets.delete(socket))),
        );
  }

  stopIn(milliseconds: number): void {
    this.#stopping ??= setTimeout(() => this.stop(), milliseconds);
  }

  stop(): void {
    clearTimeout(this.#stopping);
    for (const server of this.#servers) server.close();
    for (const socket of this.#sockets) socket.destroy();
  }
}

/** Serves until `signal` aborts, and returns what gives the pods' counters, in Prometheus' text format. */
export function servePods(
  api: KubeApi,
  namespace: string | undefined,
  ports: Ports,
  signal: AbortSignal,
): () => string[] {
  const servers = new Map<string, PodServer>();
  const onChange = (pod: Pod, deleted: boolean): void => {
    const { uid = '', deletionTimestamp } = pod.metadata;
    const { podIP, containerStatuses } = pod.status ?? {};
    const server = servers.get(uid);
    if (deleted || !podIP || !containerStatuses?.[0]?.state?.running) {
      server?.stop();
      servers.delete(uid);
    } else if (deletionTimestamp) server?.stopIn(shutdownMs(pod));
    else if (!server && !signal.aborted) servers.set(uid, new PodServer(pod, onLoopback(podIP), ports));
  };
  const onList = (pods: Pod[]): void => {
    for (const { pod } of servers.values())
      if (!pods.some(({ metadata }) => metadata.uid === pod.metadata.uid)) onChange(pod, true);
    for (const pod of pods) onChange(pod, false);
  };
  signal.addEventListener('abort', () => onList([]));
  void inform<Pod>(api, { kind: 'Pod', namespace }, { onList, onChange }, signal);
  return () =>
    [...servers.values()].flatMap(({ pod: { metadata }, requests, errors }) => {
      const labels = `namespace="${metadata.namespace ?? ''}",pod="${metadata.name}"`;
      return [
        `http_requests_total{${labels},code="200"} ${requests - errors}`,
        `http_requests_total{${labels},code="500"} ${errors}`,
      ];
    });
}
