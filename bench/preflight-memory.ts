import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { inPool, poolNode } from '../test/support/pool.js';
import { answer, startProxy } from '../test/support/proxy.js';
import { manifestOf, ONE_PER_NODE } from '../test/support/workloads.js';
import type { Row } from './figures.js';
import type { Lab } from './lab.js';
import { startTappedWorker } from './tapped-worker.js';

const POD_BYTES = 12_000;
const PODS_A_NODE = 50;
const REPLICAS = 10;

/** Made of many short values that differ, as a real pod is. One long string would cost far less to hold. */
function podOf(index: number) {
  const workload = Math.floor(index / REPLICAS);
  const app = `app-${workload}`;
  const container = (name: string) => ({
    name,
    image: `${name}:${workload}`,
    ports: [{ containerPort: 8080, protocol: 'TCP' }],
    resources: { requests: { cpu: `${1 + (workload % 30)}m`, memory: `${16 + (workload % 200)}Mi` } },
    env: [] as object[],
  });
  const owned = {};
  const pod = {
    metadata: {
      name: `${app}-${index}`,
      namespace: `team-${workload % 500}`,
      uid: randomUUID(),
      labels: { app, team: `team-${workload % 500}`, 'pod-template-hash': `h${workload}`, version: 'v1' },
      managedFields: [{ manager: 'kube-controller-manager', operation: 'Update', fieldsV1: owned }],
    },
    spec: { nodeName: `big-${Math.floor(index / PODS_A_NODE)}`, containers: [container('app'), container('proxy')] },
    status: { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] },
  };
  for (let bytes = JSON.stringify(pod).length, at = 0; bytes < POD_BYTES; at++) {
    const variable = { name: `SETTING_${at}`, value: `value-${at}-of-${app}` };
    const [key, fields] = [`k:{"name":"${variable.name}"}`, { '.': {}, 'f:name': {}, 'f:value': {} }];
    pod.spec.containers[at % 2]!.env.push(variable);
    owned[key] = fields;
    bytes += JSON.stringify([variable, key, fields]).length - 1;
  }
  return pod;
}

/** A proxy answers the lists of nodes and of every pod itself, page by page. The real API server answers the rest. */
async function peakWith(lab: Lab, pods: number) {
  const proxy = await startProxy(lab.kubeconfig, join(lab.folder, 'crowded'));
  let served = 0;
  proxy.rule(({ url }, response) => {
    const { pathname, searchParams } = new URL(url, 'http://localhost');
    const isPods = pathname === '/api/v1/pods';
    if (!isPods && pathname !== '/api/v1/nodes') return false;
    const [from, all] = [Number(searchParams.get('continue')), isPods ? pods : pods / PODS_A_NODE];
    const to = Math.min(all, from + Number(searchParams.get('limit') ?? all));
    const items = Array.from({ length: to - from }, (_, at) =>
      isPods ? podOf(from + at) : poolNode('big', from + at),
    );
    if (isPods) served += items.length;
    return answer(response, 200, {
      metadata: { resourceVersion: '1', ...(to < all && { continue: String(to) }) },
      items,
    });
  });
  const worker = await startTappedWorker({ ...lab, env: { ...lab.env, KUBECONFIG: proxy.kubeconfig } });
  try {
    const manifest = manifestOf('Deployment', {
      name: 'crowded',
      replicas: 50,
      container: { resources: { requests: { cpu: '100m', memory: '64Mi' } } },
      podSpec: { ...inPool('big'), affinity: ONE_PER_NODE },
    });
    const { outcome, findings } = await lab.client.workflow.execute('rollout', {
      workflowId: randomUUID(),
      taskQueue: 'rollward',
      args: [{ manifest, dryRun: true }],
    });
    if (outcome !== 'unchanged' || served < pods)
      throw new Error(`It read ${served} of ${pods} pods, and ended ${outcome}: ${JSON.stringify(findings)}`);
    return (await worker.read()).peakMegabytes;
  } finally {
    await worker.kill();
    proxy.close();
  }
}

export async function preflightMemory(lab: Lab, runs: number): Promise<Row> {
  const [ours, theirs]: [number[], number[]] = [[], []];
  for (let run = 0; run < runs; run++) {
    ours.push(await peakWith(lab, 50_000));
    theirs.push(await peakWith(lab, 5000));
  }
  const work = "A worker's peak memory, pre-flight of 50,000 pods";
  return { work, unit: 'MB', ours, peer: '5,000 pods', theirs, limit: { worst: 400 } };
}
