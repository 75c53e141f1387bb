// A real Traefik in front of the sandbox's pods.
import { mkdtemp, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import getPort from 'get-port';
import type { KubeApi } from '../../kubernetes/api.js';
import { unless } from '../../kubernetes/api-error.js';
import { problem } from '../../model/findings.js';
import { HOST } from '../access.js';
import { type Child, startChild, untilUp } from '../child.js';
import { installPrograms, TRAEFIK } from '../programs.js';
import { startApiProxy, type Upstream } from './api-proxy.js';
import { GROUP, serveGatewayKinds } from './definitions.js';
import { servePods } from './pod-servers.js';

export interface GatewayOptions {
  api: KubeApi;
  kubeconfig: string;
  access: Upstream;
  folder: string;
  port: number;
  /** It then serves this namespace alone. Otherwise the Gateway is in `default`, and takes the routes of all. */
  namespace?: string;
  /** How late it hears of each change. */
  lagMs?: number;
}

export interface Gateway extends Child {
  url: string;
  /** The pods' counters of requests, in Prometheus' text format. */
  metrics(): string[];
}

/** The name of the Gateway, for a route's `parentRefs`. */
export const GATEWAY = 'sandbox';

export async function startGateway(options: GatewayOptions): Promise<Gateway> {
  const { api, access, port, namespace, lagMs = 0 } = options;
  if (process.platform !== 'linux')
    throw problem(
      'SetupFailed',
      'The sandbox gives each pod a loopback address, which only Linux allows.',
      'Leave --gateway out.',
    );
  const [{ traefik }, folder] = await Promise.all([
    installPrograms(TRAEFIK),
    mkdtemp(join(options.folder, 'gateway-')),
    serveGatewayKinds(api),
  ]);
  const path = await createGateway(api, namespace ?? 'default', port);

  const stopping = new AbortController();
  const ports = { http: await getPort({ host: HOST }), h2c: await getPort({ host: HOST }) };
  const metrics = servePods(api, namespace, ports, stopping.signal);
  const proxy = await startApiProxy(access, ports, lagMs, stopping.signal);
  const [kubeconfig, tls] = [join(folder, 'kubeconfig'), join(folder, 'tls.yaml')];
  await writeFile(kubeconfig, (await readFile(options.kubeconfig, 'utf8')).replace(access.server, proxy), {
    mode: 0o600,
  });
  // Without a certificate, Traefik makes a key at each change of its routing.
  const defaultCertificate = { certFile: access.certificate, keyFile: access.key };
  await writeFile(tls, JSON.stringify({ tls: { stores: { default: { defaultCertificate } } } }));

  const flags = {
    'global.checkNewVersion': false,
    'global.sendAnonymousUsage': false,
    'entryPoints.web.address': `${HOST}:${port}`,
    'providers.kubernetesGateway': true,
    ...(namespace && { 'providers.kubernetesGateway.namespaces': namespace }),
    'providers.providersThrottleDuration': '0s',
    'providers.file.filename': tls,
  };
  const args = Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`);
  // With no other variables, since inside a pod Traefik would prefer that pod's cluster.
  const child = startChild(traefik, args, join(folder, 'log'), { env: { KUBECONFIG: kubeconfig } });
  const stop = async (): Promise<void> => {
    await child.stop();
    stopping.abort();
  };
  await untilUp('Traefik', [child], async () => {
    if (!(await api.call<{ status?: unknown }>({ method: 'GET', path })).status)
      throw new Error('It has not reported yet.');
  }).catch(async (thrown: unknown) => {
    await stop();
    throw thrown;
  });
  return { url: `http://${HOST}:${port}`, metrics, died: child.died, stop };
}

/** Returns the Gateway's path. */
async function createGateway(api: KubeApi, namespace: string, port: number): Promise<string> {
  const create = (path: string, kind: string, spec: object): Promise<unknown> =>
    unless(
      [409],
      api.call({ method: 'POST', path, body: { apiVersion: `${GROUP}/v1`, kind, metadata: { name: GATEWAY }, spec } }),
    );
  const gateways = `/apis/${GROUP}/v1/namespaces/${namespace}/gateways`;
  await create(`/apis/${GROUP}/v1/gatewayclasses`, 'GatewayClass', { controllerName: 'traefik.io/gateway-controller' });
  const listeners = [{ name: 'web', protocol: 'HTTP', port, allowedRoutes: { namespaces: { from: 'All' } } }];
  await create(gateways, 'Gateway', { gatewayClassName: GATEWAY, listeners });
  return `${gateways}/${GATEWAY}`;
}
