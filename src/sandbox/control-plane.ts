import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import getPort from 'get-port';
import { KubeApi } from '../kubernetes/api.js';
import type { Problem } from '../model/findings.js';
import { type Access, HOST, kubeconfigFor } from './access.js';
import { type Child, startChild, untilUp } from './child.js';
import { findPrograms, KUBERNETES, KUBERNETES_VERSION } from './programs.js';
import { findServers, minorOf, releaseOf } from './releases.js';

export interface ControlPlaneOptions {
  folder: string;
  /** Such as `1.23`. By default, the newest. */
  version?: string;
  /** For the controller manager and the scheduler. By default they keep their own limits. */
  requestsPerSecond?: number;
  /** Without it, watches come from etcd, and can be resumed with no gap after a restart of the API server. */
  watchCache?: boolean;
}

export interface ControlPlane extends Child {
  api: KubeApi;
  kubeconfig: string;
  kubectl: string;
  release: string;
  access: Access;
  /** Kills the API server, and resolves when another answers on its port. */
  restartApiServer(): Promise<void>;
}

/** Without the node lifecycle controller, which would evict every pod from nodes that send no heartbeats. */
const CONTROLLERS =
  'deployment,replicaset,replicationcontroller,statefulset,daemonset,job,garbagecollector,resourcequota,disruption,namespace,endpointslice,clusterrole-aggregation,persistentvolume-binder,pvc-protection,pv-protection,serviceaccount';

/** Real etcd, API server, controller manager and scheduler, on free loopback ports. */
export async function startControlPlane(options: ControlPlaneOptions): Promise<ControlPlane> {
  const { folder, version, requestsPerSecond, watchCache = true } = options;
  const release = releaseOf(version ?? KUBERNETES_VERSION);
  const programs = { ...(await findPrograms(KUBERNETES)), ...(version !== undefined && (await findServers(release))) };
  // Older servers also listen without TLS, on a fixed port, and some on every address.
  const closedUpTo = (minor: number, flag: string): Record<string, number> =>
    minorOf(release) <= minor ? { [flag]: 0 } : {};
  const freePort = (): Promise<number> => getPort({ host: HOST });
  const [etcd, peer, port] = [
    `http://${HOST}:${await freePort()}`,
    `http://${HOST}:${await freePort()}`,
    await freePort(),
  ];
  const { kubeconfig, tokens, signingKey, access } = await writeCredentials(folder, port);

  const children: Child[] = [];
  let onDeath: (reason: Problem) => void;
  const died = new Promise<Problem>((resolve) => (onDeath = resolve));
  const start = (name: keyof typeof programs, flags: Record<string, string | number | boolean>): Child => {
    const args = Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`);
    const child = startChild(programs[name], args, join(folder, `${name}.log`));
    children.push(child);
    void child.died.then(onDeath);
    return child;
  };
  const stop = async (): Promise<void> => {
    await Promise.all(children.map((child) => child.stop()));
  };

  try {
    start('etcd', {
      'data-dir': join(folder, 'etcd'),
      // Its data is thrown away with the sandbox.
      'unsafe-no-fsync': true,
      'listen-client-urls': etcd,
      'advertise-client-urls': etcd,
      'listen-peer-urls': peer,
      'initial-advertise-peer-urls': peer,
      'initial-cluster': `default=${peer}`,
    });
    const apiServerFlags = {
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
      'disable-admission-plugins': 'TaintNodesByCondition',
      'kubelet-client-certificate': access.certificate,
      'kubelet-client-key': access.key,
      'watch-cache': watchCache,
      ...closedUpTo(20, 'insecure-port'),
    };
    let apiServer = start('kube-apiserver', apiServerFlags);
    const api = KubeApi.connect({ kubeconfig });
    const answers = async (): Promise<void> => {
      await api.call({ method: 'GET', path: '/api/v1/namespaces/default' });
      await api.call({
        method: 'GET',
        path: '/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/system:basic-user',
      });
    };
    await untilUp('The API server', children, answers);
    const restartApiServer = async (): Promise<void> => {
      await apiServer.stop();
      apiServer = start('kube-apiserver', apiServerFlags);
      await untilUp('The API server', children, answers);
    };

    const limits = requestsPerSecond && { 'kube-api-qps': requestsPerSecond, 'kube-api-burst': requestsPerSecond * 2 };
    const common = { kubeconfig, 'leader-elect': false, 'secure-port': 0, ...limits };
    // Before 1.21, a pod is refused until its account has a Secret with a token.
    const controllers: Record<string, string> =
      minorOf(release) > 20
        ? { controllers: CONTROLLERS }
        : { controllers: `${CONTROLLERS},serviceaccount-token`, 'service-account-private-key-file': signingKey };
    start('kube-controller-manager', { ...common, ...controllers, ...closedUpTo(21, 'port') });
    start('kube-scheduler', { ...common, ...closedUpTo(22, 'port') });
    // This controller fills in the roles, and so shows that the controller manager is at work.
    await untilUp('The controller manager', children, async () => {
      const path = '/apis/rbac.authorization.k8s.io/v1/clusterroles/view';
      if (!(await api.call<{ rules?: unknown[] | null }>({ method: 'GET', path })).rules?.length)
        throw new Error('not yet');
    });
    return { api, kubeconfig, kubectl: programs.kubectl, release, access, died, stop, restartApiServer };
  } catch (thrown) {
    await stop();
    throw thrown;
  }
}

async function writeCredentials(
  folder: string,
  port: number,
): Promise<Record<'kubeconfig' | 'tokens' | 'signingKey', string> & { access: Access }> {
  const token = randomUUID();
  const write = async (name: string, content: string | Buffer): Promise<string> => {
    await writeFile(join(folder, name), content, { mode: 0o600 });
    return join(folder, name);
  };
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const access = {
    server: `https://${HOST}:${port}`,
    certificate: join(folder, 'apiserver.crt'),
    key: join(folder, 'apiserver.key'),
    schedulerToken: randomUUID(),
  };
  const users = [`${token},admin,admin,system:masters`, `${access.schedulerToken},system:kube-scheduler,scheduler`];
  return {
    access,
    kubeconfig: await write('kubeconfig', kubeconfigFor(access, 'admin', token)),
    tokens: await write('tokens.csv', `${users.join('\n')}\n`),
    signingKey: await write('service-account.key', privateKey.export({ type: 'sec1', format: 'pem' })),
  };
}
