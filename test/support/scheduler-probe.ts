import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { kubeconfigFor, startScheduler, type Trial } from './scheduler-binary.js';

// A real scheduler places one pod, against a stand-in for the API server that only lists two nodes and two pods.
// Each scorer gives one of the nodes 99 or 100, so its best weighted score in the -v=10 log reveals its weight.

const HOSTNAME = 'kubernetes.io/hostname';
const NEEDS = { cpu: '100m', memory: '100Mi' };
const FRIENDS = { matchLabels: { app: 'friend' } };
const IMAGES = [{ names: ['probe:v1'], sizeBytes: 9e9 }];

function node(name: string, room: object, spec: object) {
  const allocatable = { ...room, pods: '10' };
  return { metadata: { name, uid: name, labels: { [HOSTNAME]: name } }, spec, status: { allocatable, images: IMAGES } };
}

const NODES = [
  node('roomy', { cpu: '1000', memory: '1000000Mi' }, { taints: [{ key: 'shy', effect: 'PreferNoSchedule' }] }),
  node('tight', NEEDS, {}),
];

function pods(schedulerName: string) {
  const containers = [{ name: 'main', image: 'probe:v1', resources: { requests: NEEDS } }];
  const preferred = (term: object) => ({ preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 1, ...term }] });
  const affinity = {
    nodeAffinity: preferred({
      preference: { matchExpressions: [{ key: HOSTNAME, operator: 'In', values: ['roomy'] }] },
    }),
    podAffinity: preferred({ podAffinityTerm: { topologyKey: HOSTNAME, labelSelector: FRIENDS } }),
  };
  const topologySpreadConstraints = [
    { maxSkew: 1, topologyKey: HOSTNAME, whenUnsatisfiable: 'ScheduleAnyway', labelSelector: FRIENDS },
  ];
  const pod = (name: string, spec: object) => ({
    metadata: { name, uid: name, namespace: 'default', labels: { app: name } },
    spec: { containers, ...spec },
  });
  return [pod('friend', { nodeName: 'roomy' }), pod('probe', { schedulerName, affinity, topologySpreadConstraints })];
}

/** These give every node 0 here, so their weights cannot be seen. */
export const SILENT_SCORERS = ['VolumeBinding', 'SelectorSpread', 'NodeLabel', 'ServiceAffinity'];

function appliedWeights(log: string) {
  const weights: Record<string, number> = {};
  const note = (plugin: string, score: string) =>
    (weights[plugin] = Math.max(weights[plugin] ?? 0, Math.ceil(Number(score) / 100)));
  for (const [, plugin, score] of log.matchAll(/Plugin scored node for pod.* plugin="(\w+)".* score=(\d+)/g))
    note(plugin!, score!);
  for (const [, plugin, scores] of log.matchAll(/Plugin (\w+) scores on \S+ => (.*)/g))
    for (const [score] of scores!.matchAll(/\d+/g)) note(plugin!, score);
  return Object.fromEntries(Object.entries(weights).filter(([plugin]) => !SILENT_SCORERS.includes(plugin)));
}

export async function probeScheduler(version: string, trial: Trial, schedulerName: string) {
  let settle: (bound: boolean) => void;
  const verdict = new Promise<boolean>((resolve) => (settle = resolve));
  const server = createServer((request, response) => {
    const { pathname, searchParams } = new URL(request.url!, 'http://127.0.0.1');
    response.setHeader('content-type', 'application/json');
    if (searchParams.has('watch')) return response.flushHeaders();
    if (pathname.includes('/pods/probe/')) settle(pathname.endsWith('/binding'));
    const items = { '/api/v1/nodes': NODES, '/api/v1/pods': pods(schedulerName) }[pathname] ?? [];
    const head = pathname === '/api/v1/pods' && { apiVersion: 'v1', kind: 'PodList' };
    response.end(JSON.stringify({ ...head, metadata: { resourceVersion: '1' }, items }));
  });
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
  const folder = mkdtempSync(join(tmpdir(), 'rollward-probe-'));
  try {
    const kubeconfig = join(folder, 'kubeconfig');
    writeFileSync(kubeconfig, kubeconfigFor((server.address() as AddressInfo).port));
    const config = { ...trial.config, leaderElection: { leaderElect: false } };
    const { child, ended, log } = await startScheduler(version, { ...trial, config, kubeconfig, flags: ['-v=10'] });
    const bound = await Promise.race([verdict, ended.then(() => false)]);
    child.kill('SIGKILL');
    await ended;
    return { bound, weights: appliedWeights(log()), log: log() };
  } finally {
    server.closeAllConnections();
    server.close();
    rmSync(folder, { recursive: true });
  }
}
