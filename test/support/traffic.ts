import { Agent, request } from 'node:http';
import { join } from 'node:path';
import { readFileSync } from 'node:fs';
import getPort from 'get-port';
import { parse } from 'yaml';
import type { KubeApi } from '../../src/kubernetes/api.js';
import { GATEWAY, startGateway } from '../../src/sandbox/gateway/index.js';
import { eventually } from './eventually.js';

export const serviceOf = (name = 'web', port: object = {}) => ({
  apiVersion: 'v1',
  kind: 'Service',
  metadata: { name },
  spec: { selector: { app: name }, ports: [{ name: 'main', port: 80, ...port }] },
});

export const routeOf = (rules: object[] = [{ backendRefs: [{ name: 'web', port: 80 }] }], kind = 'HTTPRoute') => ({
  apiVersion: 'gateway.networking.k8s.io/v1',
  kind,
  metadata: { name: 'web' },
  spec: { parentRefs: [{ name: GATEWAY }], rules },
});

/** A Traefik of its own for one namespace of a sandbox. */
export async function gatewayFor(
  site: { api: KubeApi; kubeconfig: string; folder: string },
  namespace: string,
  lagMs: number,
) {
  const { api, kubeconfig, folder } = site;
  const { server } = parse(readFileSync(kubeconfig, 'utf8')).clusters[0].cluster;
  const access = { server, certificate: join(folder, 'apiserver.crt'), key: join(folder, 'apiserver.key') };
  const port = await getPort({ host: '127.0.0.1' });
  return startGateway({ api, kubeconfig, folder, access, namespace, lagMs, port });
}

const agent = new Agent({ keepAlive: true });

/** One request, with no retry. Gives the image that answered, or else what went wrong. */
export function ask(url: string, headers = {}) {
  return new Promise<string>((resolve) => {
    const sent = request(url, { agent, headers }, (response) => {
      let body = '';
      response.on('data', (chunk) => (body += chunk));
      response.on('error', () => resolve('lost: cut off'));
      response.on('end', () =>
        resolve(response.statusCode === 200 ? body.trim() : `lost: ${response.statusCode} ${body.trim()}`),
      );
    });
    sent.on('error', ({ message }) => resolve(`lost: ${message}`)).end();
  });
}

export const isLost = (answer: string) => answer.startsWith('lost');

export function untilServed(url: string) {
  return eventually('the gateway serves', async () => !isLost(await ask(url)));
}

/** The percentage of so many requests, one after another, that an image answers. */
export async function shareOf(url: string, image: string, requests = 200, headers = {}) {
  let answered = 0;
  for (let sent = 0; sent < requests; sent++) if ((await ask(url, headers)) === image) answered++;
  return (100 * answered) / requests;
}

/** Steady load, whether or not earlier requests have been answered. */
export function startLoad(url: string, perSecond = 15) {
  const answers: Promise<{ at: number; answer: string }>[] = [];
  const timer = setInterval(() => {
    const at = Date.now();
    answers.push(ask(url).then((answer) => ({ at, answer })));
  }, 1000 / perSecond);
  return async () => {
    clearInterval(timer);
    const all = await Promise.all(answers);
    return { all, lost: all.filter(({ answer }) => isLost(answer)) };
  };
}
