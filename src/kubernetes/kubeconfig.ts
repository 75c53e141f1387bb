// What is written by hand here and in access/ is what the client library gets wrong. For each such piece,
// test/unit/client-library.test.ts has a test that fails once the library is right.
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import type { Cluster } from '@kubernetes/client-node';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { invalidInput, problem } from '../model/findings.js';
import { type Entry, readKubeconfigFile } from './access/kubeconfig-file.js';
import { proxyFor } from './access/proxy.js';
import { type Identity, identityOf, tokenFileOf } from './access/user.js';

export interface KubeconfigOptions {
  kubeconfig?: string;
  context?: string;
}

export interface Connection {
  /** A pod's own account has none. */
  context?: string;
  cluster: Cluster;
  /** The one that kubectl and Helm act in by default. */
  namespace?: string;
  proxy?: URL;
  identity: Identity;
}

const HOW_TO_GET_ONE = 'Pass --kubeconfig or set KUBECONFIG. For a local cluster, run: rollward dev --sandbox';

/** Chooses as kubectl does. The library's `loadFromDefault` refuses a missing file, and a name that two files have. */
export function loadKubeconfig({ kubeconfig, context: wanted }: KubeconfigOptions, podRoot = ''): Connection {
  const { KUBECONFIG, HOME = homedir() } = process.env;
  const paths = kubeconfig ? [kubeconfig] : KUBECONFIG ? KUBECONFIG.split(delimiter) : [join(HOME, '.kube', 'config')];
  const files = paths.flatMap((path) => readKubeconfigFile(path) ?? []);
  if (kubeconfig && files.length === 0)
    throw problem('ClusterUnreachable', `The kubeconfig ${kubeconfig} does not exist.`, HOW_TO_GET_ONE);
  const entries = files.flatMap((file) => file.entries);
  const names = [...new Set(entries.filter(({ kind }) => kind === 'context').map(({ name }) => name))].join(', ');

  const chosen = wanted || files.find((file) => file.currentContext)?.currentContext;
  if (!chosen) {
    const account = podAccount(podRoot);
    if (account) return account;
    throw names
      ? problem('ClusterUnreachable', 'The kubeconfig has no current context.', `Pass --context with one of: ${names}.`)
      : problem('ClusterUnreachable', 'No Kubernetes cluster is configured.', HOW_TO_GET_ONE);
  }
  const context = entries.find(({ kind, name }) => kind === 'context' && name === chosen);
  if (!context) {
    const message = `${wanted ? '--context' : 'current-context'}: the kubeconfig has no context "${chosen}".`;
    throw invalidInput(message, names ? `It has: ${names}.` : HOW_TO_GET_ONE);
  }
  const named = (kind: Entry['kind'], name = ''): Entry => {
    const entry = entries.find((candidate) => candidate.kind === kind && candidate.name === name);
    if (!entry) throw context.fault(`the kubeconfig has no ${kind} "${name}"`, 'Add it, or the file that has it.');
    return entry;
  };

  const parts = context.config.getContextObject(chosen);
  const clusterEntry = named('cluster', parts?.cluster);
  const cluster = clusterOf(clusterEntry);
  const identity = parts?.user ? identityOf(named('user', parts.user), cluster, clusterEntry) : {};
  return {
    context: chosen,
    cluster,
    namespace: parts?.namespace,
    proxy: proxyFor(cluster.server, cluster.proxyUrl),
    // Like kubectl, send no credentials in clear text. What serves plain HTTP, such as `kubectl proxy`, has its own.
    identity: /^https:/i.test(cluster.server) ? identity : { impersonation: identity.impersonation },
  };
}

function clusterOf(entry: Entry): Cluster {
  const cluster = entry.config.getCluster(entry.name);
  const given = cluster?.server ?? '';
  const server = (given.includes('://') ? given : `http://${given}`).replace(/\/+$/, '');
  const url = URL.parse(server);
  if (!cluster || !url || !['http:', 'https:'].includes(url.protocol))
    throw entry.fault('its server is missing, or is not a URL', 'Give one such as https://host:6443.');
  // The server's address appears in messages and logs.
  if (url.username || url.password)
    throw entry.fault('its server has credentials in its URL', 'Move them to the user.');
  if (cluster.caFile && cluster.caData)
    throw entry.fault('it has a certificate authority both as a file and as data', 'Remove one.');
  if ((cluster.caFile || cluster.caData) && cluster.skipTLSVerify && url.protocol === 'https:')
    throw entry.fault('it has both a certificate authority and insecure-skip-tls-verify', 'Remove one.');
  return { ...cluster, server };
}

function podAccount(root: string): Connection | undefined {
  if (!process.env.KUBERNETES_SERVICE_HOST || !process.env.KUBERNETES_SERVICE_PORT) return undefined;
  const config = new KubeConfig();
  config.loadFromCluster(root);
  const [found, user] = [config.getCurrentCluster(), config.getCurrentUser()];
  if (!found || !user || !existsSync(tokenFileOf(user) ?? '')) return undefined;
  // On ports 80, 8001 and 8080 the library would send the token over plain HTTP.
  const cluster = { ...found, server: found.server.replace(/^http:/, 'https:') };
  const { namespace } = config.getContextObject(config.getCurrentContext()) ?? {};
  return { cluster, namespace, proxy: proxyFor(cluster.server), identity: { user } };
}
