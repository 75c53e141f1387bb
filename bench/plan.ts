import { execFile } from 'node:child_process';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { ROLLWARD } from '../src/sandbox/command.js';
import { startControlPlane } from '../src/sandbox/control-plane.js';
import { inPool, poolNode } from '../test/support/pool.js';
import { manifestOf, ONE_PER_NODE } from '../test/support/workloads.js';
import type { Row } from './figures.js';

const PODS_A_NODE = 5;
const requests = { resources: { requests: { cpu: '100m', memory: '64Mi' } } };

async function seconds(program: string, args: string[]) {
  const started = performance.now();
  await promisify(execFile)(program, args, { maxBuffer: 2 ** 30 });
  return (performance.now() - started) / 1000;
}

/** A workload with requests and anti-affinity, so that every node and every pod has to be read and weighed. */
export async function plan(runs: number): Promise<Row[]> {
  const folder = await mkdtemp(join(tmpdir(), 'rollward-'));
  const cluster = await startControlPlane({ folder, requestsPerSecond: 500 });
  const { api, kubeconfig, kubectl } = cluster;
  let nodes = 0;
  const growTo = (size: number) =>
    Promise.all(
      Array.from({ length: 10 }, async () => {
        while (nodes < size) {
          const { metadata } = await api.create(poolNode('big', nodes++));
          for (let index = 0; index < PODS_A_NODE; index++) {
            const spec = { nodeName: metadata.name, containers: [{ name: 'other', image: 'other', ...requests }] };
            await api.create({
              apiVersion: 'v1',
              kind: 'Pod',
              metadata: { name: `${metadata.name}-${index}`, namespace: 'kube-public', labels: { app: 'other' } },
              spec,
            } as any);
          }
        }
      }),
    );
  const measure = async () => {
    await sleep(5000);
    const times = { ours: [] as number[], theirs: [] as number[] };
    for (let run = 0; run < runs; run++) {
      times.ours.push(
        await seconds(process.execPath, [
          ROLLWARD,
          'plan',
          'deploy/web',
          '--image',
          'web:v2',
          '--kubeconfig',
          kubeconfig,
        ]),
      );
      times.theirs.push(
        await seconds(kubectl, [
          'get',
          'nodes,pods',
          '--all-namespaces',
          '-o',
          'name',
          '--kubeconfig',
          kubeconfig,
          `--cache-dir=${folder}`,
        ]),
      );
    }
    return times;
  };
  try {
    await growTo(250);
    const manifest = manifestOf('Deployment', {
      replicas: 50,
      container: requests,
      podSpec: { ...inPool('big'), affinity: ONE_PER_NODE },
    });
    await api.create({ ...manifest, metadata: { name: 'web', namespace: 'default' } });
    const small = await measure();
    await growTo(1000);
    const large = await measure();
    return [
      {
        work: '`plan`, 1,000 nodes and 5,000 pods',
        unit: 's',
        ...large,
        peer: '`kubectl get nodes,pods`',
        limit: { median: 2 },
      },
      {
        work: '`plan`, the same',
        unit: 's',
        ours: large.ours,
        theirs: small.ours,
        peer: 'a quarter of that cluster',
        limit: { ratio: 4 },
      },
    ];
  } finally {
    await cluster.stop();
    await rm(folder, { recursive: true });
  }
}
