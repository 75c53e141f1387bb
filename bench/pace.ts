import { pathOfObject } from '../src/kubernetes/api.js';
import { startWorkerProcess } from '../src/sandbox/command.js';
import { manifestOf, rollingUpdate } from '../test/support/workloads.js';
import type { Row } from './figures.js';
import type { Lab } from './lab.js';

interface Work {
  replicas: number;
  surge: number;
  unavailable: number;
  readyIn: string;
  ratio: number;
}

let version = 0;

export const nextImage = (readyIn: string) => `web:v${++version}-ready-in-${readyIn}`;

export async function createDeployment(lab: Lab, { replicas, surge, unavailable, readyIn }: Omit<Work, 'ratio'>) {
  const image = nextImage(readyIn);
  const name = `web-${version}`;
  const manifest = manifestOf('Deployment', {
    name,
    image,
    replicas,
    labels: { name },
    spec: rollingUpdate(surge, unavailable),
  });
  const ready = lab.whenReady(image, replicas);
  const deployment = await lab.api.create({ ...manifest, metadata: { name, namespace: 'default' } });
  await ready;
  return {
    path: pathOfObject(deployment),
    target: `deployment/${name}`,
    container: manifest.spec.template.spec.containers[0],
  };
}

/** Rolls one Deployment again and again, in turns by Rollward and by its own controller. */
export async function pace(lab: Lab, runs: number, work: Work): Promise<Row> {
  const worker = await startWorkerProcess(lab.env);
  const { path, target, container } = await createDeployment(lab, work);
  const requests = {
    ours: (image: string) =>
      lab.client.workflow.execute('rollout', {
        workflowId: image,
        taskQueue: 'rollward',
        args: [{ target, image }],
        workflowTaskTimeout: '2s',
      }),
    theirs: (image: string) =>
      lab.api.call({
        method: 'PATCH',
        path,
        body: { spec: { template: { spec: { containers: [{ ...container, image }] } } } },
      }),
  };
  const times = { ours: [] as number[], theirs: [] as number[] };
  for (let run = 0; run < runs; run++) {
    for (const side of run % 2 === 0 ? (['ours', 'theirs'] as const) : (['theirs', 'ours'] as const)) {
      await lab.quiet();
      const image = nextImage(work.readyIn);
      const started = performance.now();
      const [ready] = await Promise.all([lab.whenReady(image, work.replicas), requests[side](image)]);
      times[side].push((ready - started) / 1000);
    }
  }
  await lab.api.call({ method: 'DELETE', path });
  await worker.kill();
  const { replicas, surge, unavailable, readyIn, ratio } = work;
  return {
    work: `${replicas} pods, +${surge}/-${unavailable}, ready in ${readyIn}`,
    unit: 's',
    ...times,
    peer: 'Deployment controller',
    limit: { ratio },
  };
}
