import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import getPort from 'get-port';
import { dump } from 'js-yaml';
import { KubeApi } from '../kubernetes/api.js';
import type { Problem } from '../model/findings.js';
import { type Child, startChild, untilUp } from './child.js';
import { findPrograms, KUBERNETES } from './programs.js';

export interface ControlPlaneOptions {
  folder: string;
  /** For the controller manager and the scheduler. By default they keep their own limits. */
  requestsPerSecond?: number;
}

export interface ControlPlane extends Child {
  api: KubeApi;
  kubeconfig: string;
  kubectl: string;
}

const HOST = '127.0.0.1';

/** Without the node lifecycle controller, which would evict every pod from nodes that send no heartbeats. */
const CONTROLLERS =
  'deployment,replicaset,replicationcontroller,statefulset,daemonset,job,garbagecollector,resourcequota,disruption,namespace,endpointslice,clusterrole-aggregation,persistentvolume-binder';

/** Real etcd, API server, controller manager and scheduler, on free loopback ports. */
export async function startControlPlane({ folder, requestsPerSecond }: ControlPlaneOptions): Promise<ControlPlane> {
  const programs = await findPrograms(KUBERNETES);
  const freePort = (): Promise<number> => getPort({ host: HOST });
  const [etcd, peer, port] = [
    `http://${HOST}:${await freePort()}`,
    `http://${HOST}:${await freePort()}`,
    await freePort(),
  ];
  const { kubeconfig, tokens, signingKey } = await writeCredentials(folder, port);

  const children: Child[] = [];
  const start = (name: keyof typeof programs, flags: Record<string, string | number | boolean>): void => {
    const args = Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`);
    children.push(startChild(programs[name], args, join(folder, `${name}.log`)));
  };
  const stop = async (): Promise<void> => {
    await Promise.all(children.map((child) => child.stop()));
  };

  try {
    start('etcd', {
      'data-dir': join(folder, 'etcd'),
      'listen-client-urls': etcd,
      'advertise-client-urls': etcd,
      'listen-peer-urls': peer,
      'initial-advertise-peer-urls': peer,
      'initial-cluster': `default=${peer}`,
    });
    start('kube-apiserver', {
      'etcd-servers': etcd,
      'cert-dir': folder,
      'bind-address': HOST,
      'secure-port': port,
      'advertise-address': HOST,
      'endpoint-reconciler-type': 'none',
      'token-auth-file': tokens,
      'authorization-mode': 'RBAC',
      'service-cluster-ip-range': '10.0.0.0/16',
      'service-account-issuer': `https://${HOST}`,
      'service-account-key-file': signingKey,
      'service-account-signing-key-file': signingKey,
      'disable-admission-plugins': 'ServiceAccount,TaintNodesByCondition',
    });
    const api = KubeApi.connect({ kubeconfig });
    await untilUp('The API server', children, async () => {
      await api.call({ method: 'GET', path: '/api/v1/namespaces/default' });
      await api.call({
        method: 'GET',
        path: '/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/system:basic-user',
      });
    });

    const limits = requestsPerSecond && { 'kube-api-qps': requestsPerSecond, 'kube-api-burst': requestsPerSecond * 2 };
    const common = { kubeconfig, 'leader-elect': false, 'secure-port': 0, ...limits };
    start('kube-controller-manager', { ...common, controllers: CONTROLLERS });
    start('kube-scheduler', common);
    // This controller fills in the roles, and so shows that the controller manager is at work.
    await untilUp('The controller manager', children, async () => {
      const path = '/apis/rbac.authorization.k8s.io/v1/clusterroles/view';
      if (!(await api.call<{ rules?: unknown[] | null }>({ method: 'GET', path })).rules?.length)
        throw new Error('not yet');
    });
    const died: Promise<Problem> = Promise.race(children.map((child) => child.died));
    return { api, kubeconfig, kubectl: programs.kubectl, died, stop };
  } catch (thrown) {
    await stop();
    throw thrown;
  }
}

async function writeCredentials(
  folder: string,
  port: number,
): Promise<Record<'kubeconfig' | 'tokens' | 'signingKey', string>> {
  const token = randomUUID();
  const write = async (name: string, content: string | Buffer): Promise<string> => {
    await writeFile(join(folder, name), content, { mode: 0o600 });
    return join(folder, name);
  };
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const cluster = { server: `https://${HOST}:${port}`, 'certificate-authority': join(folder, 'apiserver.crt') };
  const config = {
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': 'sandbox',
    clusters: [{ name: 'sandbox', cluster }],
    users: [{ name: 'admin', user: { token } }],
    contexts: [{ name: 'sandbox', context: { cluster: 'sandbox', user: 'admin' } }],
  };
  return {
    kubeconfig: await write('kubeconfig', dump(config)),
    tokens: await write('tokens.csv', `${token},admin,admin,system:masters\n`),
    signingKey: await write('service-account.key', privateKey.export({ type: 'sec1', format: 'pem' })),
  };
}
