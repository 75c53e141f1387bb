import { existsSync } from 'node:fs';
import { isIPv6 } from 'node:net';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { invalidInput, problem } from '../model/findings.js';
import { type Fault, faultOfCluster, faultOfUser } from './access/faults.js';
import {
  type Cluster,
  type Entry,
  type KubeconfigFile,
  readKubeconfigFile,
  type User,
} from './access/kubeconfig-file.js';
import { proxyFor } from './access/proxy.js';

export interface KubeconfigOptions {
  kubeconfig?: string;
  context?: string;
}

/** Where the API server is, the way there, and who we are to it. */
export interface Connection {
  server: string;
  proxy?: URL;
  cluster: Cluster;
  user: User;
}

const HOW_TO_GET_ONE = 'Pass --kubeconfig or set KUBECONFIG. For a local cluster, run: rollward dev --sandbox';
const ACCOUNT_FOLDER = '/var/run/secrets/kubernetes.io/serviceaccount';

/**
 * Chooses as kubectl does. The client library's loader does not: it refuses missing files and repeated names, and
 * drops `tokenFile` and most of the impersonation fields.
 */
export function loadKubeconfig(
  options: KubeconfigOptions,
  env = process.env,
  accountFolder = ACCOUNT_FOLDER,
): Connection {
  const files = readFiles(options.kubeconfig, env);
  const contexts = files.flatMap((file) => file.contexts);
  const names = [...new Set(contexts.map(({ name }) => name))].join(', ');
  const chosen = options.context || files.find((file) => file.currentContext)?.currentContext;
  if (!chosen) {
    const inCluster = inClusterAccount(env, accountFolder);
    if (inCluster) return inCluster;
    throw names
      ? problem('ClusterUnreachable', 'The kubeconfig has no current context.', `Pass --context with one of: ${names}.`)
      : problem('ClusterUnreachable', 'No Kubernetes cluster is configured.', HOW_TO_GET_ONE);
  }
  // The first entry of a name wins whole, and none is merged with a later one.
  const context = contexts.find(({ name }) => name === chosen);
  if (!context) {
    throw invalidInput(
      `${options.context ? '--context' : 'current-context'}: the kubeconfig has no context "${chosen}".`,
      names ? `It has: ${names}.` : HOW_TO_GET_ONE,
    );
  }
  const named = <Value>(kind: 'cluster' | 'user', entries: Entry<Value>[]): Entry<Value> => {
    const wanted = context.value[kind] ?? '';
    const entry = entries.find(({ name }) => name === wanted);
    if (entry) return entry;
    throw invalidInput(
      `${context.place}: context "${chosen}": the kubeconfig has no ${kind} "${wanted}".`,
      'Add it, or the file that has it.',
    );
  };

  const cluster = named(
    'cluster',
    files.flatMap((file) => file.clusters),
  );
  const server = withScheme(cluster.value.server ?? '').replace(/\/+$/, '');
  refuse('cluster', cluster, faultOfCluster({ ...cluster.value, server }));
  const user = context.value.user
    ? named(
        'user',
        files.flatMap((file) => file.users),
      )
    : undefined;
  if (user) refuse('user', user, faultOfUser(user.value));
  return {
    server,
    proxy: proxyFor(server, cluster.value['proxy-url'], env),
    cluster: cluster.value,
    user: new URL(server).protocol === 'https:' ? (user?.value ?? {}) : withoutCredentials(user?.value),
  };
}

function readFiles(explicit: string | undefined, env: NodeJS.ProcessEnv): KubeconfigFile[] {
  if (explicit) {
    const file = readKubeconfigFile(explicit);
    if (!file) throw problem('ClusterUnreachable', `The kubeconfig ${explicit} does not exist.`, HOW_TO_GET_ONE);
    return [file];
  }
  const paths = env.KUBECONFIG ? env.KUBECONFIG.split(delimiter) : [join(env.HOME ?? homedir(), '.kube', 'config')];
  return paths.filter(Boolean).flatMap((path) => readKubeconfigFile(path) ?? []);
}

function inClusterAccount(env: NodeJS.ProcessEnv, folder: string): Connection | undefined {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = env;
  const tokenFile = join(folder, 'token');
  if (!host || !port || !existsSync(tokenFile)) return undefined;
  const server = `https://${isIPv6(host) ? `[${host}]` : host}:${port}`;
  const cluster = { 'certificate-authority': join(folder, 'ca.crt') };
  return { server, proxy: proxyFor(server, undefined, env), cluster, user: { tokenFile } };
}

function refuse(kind: string, { place, name }: Entry<unknown>, fault: Fault | undefined): void {
  if (fault) throw invalidInput(`${place}: ${kind} "${name}": ${fault[0]}.`, fault[1]);
}

function withScheme(server: string): string {
  return server === '' || server.includes('://') ? server : `http://${server}`;
}

/** Like kubectl, Rollward sends none in clear text. Whatever serves plain HTTP, such as `kubectl proxy`, has its own. */
function withoutCredentials(user: User = {}): User {
  return Object.fromEntries(Object.entries(user).filter(([field]) => /^as($|-)/.test(field)));
}
