import { test as base } from 'vitest';
import { stringify } from 'yaml';
import { KubeApi } from '../../src/kubernetes/api.js';
import { OLDER_CLUSTER } from './older-cluster.js';
import { readyIn } from './referee.js';
import { servers, World, withWorld } from './world.js';

export const schedulerImage = (version: string) => `registry.k8s.io/kube-scheduler:v${version}`;
const CONFIG_PATH = '/etc/scheduler/config.yaml';
const RBAC = 'rbac.authorization.k8s.io';

async function inOlderWorld(needs: 'cluster' | 'worker', use: (world: World) => Promise<void>) {
  const response = await fetch(`${servers.older}/${needs}`);
  const kubeconfig = await response.text();
  if (!response.ok) throw new Error(kubeconfig);
  const world = new World({
    api: KubeApi.connect({ kubeconfig }),
    kubeconfig,
    cluster: OLDER_CLUSTER,
    servesConfigs: false,
  });
  await withWorld(world, use);
  await fetch(`${servers.older}/done`);
}

/** Both are on Kubernetes 1.23. `world` is served by a worker, and `quietWorld` does not start one. */
export const test = base.extend<{ world: World; quietWorld: World }>({
  /* eslint-disable no-empty-pattern -- vitest reads a fixture's dependencies from this pattern */
  world: ({}, use) => inOlderWorld('worker', use),
  quietWorld: ({}, use) => inOlderWorld('cluster', use),
  /* eslint-enable no-empty-pattern */
});

export interface FileOptions {
  apiVersion?: string;
  /** Merged into the only profile, whose `schedulerName` is the test's namespace. */
  profile?: object;
  leaderElection?: object;
  [key: string]: unknown;
}

/** Its Lease is `scheduler` in the test's namespace, which `expectNothingLeftBehind` would count. */
export function schedulerFile({ namespace }: World, options: FileOptions = {}) {
  const { apiVersion = 'v1beta2', profile, leaderElection, ...rest } = options;
  return stringify({
    apiVersion: `kubescheduler.config.k8s.io/${apiVersion}`,
    kind: 'KubeSchedulerConfiguration',
    leaderElection: {
      leaderElect: true,
      resourceLock: 'leases',
      resourceNamespace: namespace,
      resourceName: 'scheduler',
      // A leader that cannot renew in time exits, so these leave room for a busy machine.
      leaseDuration: '5s',
      renewDeadline: '4s',
      retryPeriod: '500ms',
      ...leaderElection,
    },
    profiles: [{ schedulerName: namespace, ...profile }],
    ...rest,
  });
}

export interface SchedulerOptions {
  /** Of the Deployment and its ConfigMap, and the value of the label `scheduler`. */
  name?: string;
  image?: string;
  file?: string;
  /** Besides `--config`. */
  flags?: string[];
  replicas?: number;
  /** Merged into the container. */
  container?: object;
  /** Whether to wait for its pods to be ready. */
  wait?: boolean;
}

/** Deploys a real scheduler with the rights that Kubernetes gives its own. */
export async function deployScheduler(world: World, options: SchedulerOptions = {}) {
  const { name = 'scheduler', image = schedulerImage('1.22.4'), file = schedulerFile(world) } = options;
  const { flags = [], replicas = 1, wait = true } = options;
  const readyBefore = readyIn(await world.referee.now(), image);
  await Promise.all([
    createAccount(world, name),
    world.create({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name }, data: { 'config.yaml': file } }),
  ]);
  const container = {
    name: 'kube-scheduler',
    image,
    command: ['kube-scheduler', `--config=${CONFIG_PATH}`, ...flags],
    readinessProbe: { httpGet: { path: '/healthz', port: 10259, scheme: 'HTTPS' }, timeoutSeconds: 5 },
    volumeMounts: [{ name: 'config', mountPath: '/etc/scheduler' }],
    ...options.container,
  };
  const spec = {
    serviceAccountName: name,
    // Without leader election, 1.22 ignores SIGTERM.
    terminationGracePeriodSeconds: 2,
    containers: [container],
    volumes: [{ name: 'config', configMap: { name } }],
  };
  // The referee follows the pods of the app `web`.
  const labels = { app: 'web', scheduler: name };
  await world.deploy({
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name },
    spec: { replicas, selector: { matchLabels: labels }, template: { metadata: { labels }, spec } },
  });
  if (wait) {
    await world.referee.until('the schedulers are ready', (now) => readyIn(now, image) >= readyBefore + replicas);
  }
  return { target: `deployment/${name}`, selector: `scheduler=${name}`, schedulerName: world.namespace };
}

async function createAccount(world: World, name: string) {
  const { namespace, api } = world;
  const post = (path: string, body: object) => api.call({ method: 'POST', path: `/apis/${RBAC}/v1/${path}`, body });
  const binding = (kind: string, role: string) => ({
    metadata: { name: `${namespace}-${name}-${role}` },
    roleRef: { apiGroup: RBAC, kind, name: role },
    subjects: [{ kind: 'ServiceAccount', name, namespace }],
  });
  const locks = { apiGroups: ['', 'coordination.k8s.io'], resources: ['leases', 'endpoints', 'configmaps'] };
  const rules = [{ ...locks, verbs: ['get', 'create', 'update'] }];
  await Promise.all([
    world.create({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name } }),
    post('clusterrolebindings', binding('ClusterRole', 'system:kube-scheduler')),
    post('clusterrolebindings', binding('ClusterRole', 'system:volume-scheduler')),
    post('namespaces/kube-system/rolebindings', binding('Role', 'extension-apiserver-authentication-reader')),
    post(`namespaces/${namespace}/roles`, { metadata: { name }, rules }),
    post(`namespaces/${namespace}/rolebindings`, binding('Role', name)),
  ]);
}
