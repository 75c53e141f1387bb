import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { installPrograms } from '../src/sandbox/programs.js';
import { run } from '../test/support/programs.js';
import { manifestOf } from '../test/support/workloads.js';
import { createDeployments, nextImage, type Shape } from './fleet.js';
import type { Lab } from './lab.js';
import type { Side } from './trial.js';

export interface Sides {
  peer: string;
  ours: Side;
  theirs: Side;
}

async function rollAll(lab: Lab, image: string, inputs: object[]) {
  const workflowIds = inputs.map((_, index) => `${image}/${index}`);
  const options = { taskQueue: 'rollward', workflowTaskTimeout: '2s' } as const;
  await Promise.all(
    workflowIds.map((workflowId, index) =>
      lab.client.workflow.execute('rollout', { ...options, workflowId, args: [inputs[index]] }),
    ),
  );
  return { workflowIds };
}

export async function deploymentSides(lab: Lab, count: number, shape: Shape): Promise<Sides> {
  const deployments = await createDeployments(lab, count, shape);
  return {
    peer: 'Deployment controller',
    ours: (image) =>
      rollAll(
        lab,
        image,
        deployments.map(({ target }) => ({ target, image })),
      ),
    async theirs(image) {
      const patches = deployments.map(({ path, container }) => {
        const body = { spec: { template: { spec: { containers: [{ ...container, image }] } } } };
        return lab.api.call({ method: 'PATCH', path, body });
      });
      await Promise.all(patches);
      return {};
    },
  };
}

/** The last release that has `rolling-update`. */
const OLD_KUBECTL = { folder: 'kubectl-1.17.2', programs: ['kubectl'], condaPackages: ['kubernetes-client=1.17.2'] };
/** Its own rate limit binds: any interval from 50 to 400 ms takes the same time, and 1 ms takes longer. */
const FASTEST = ['--update-period=1ms', '--poll-interval=100ms'];

/** Both sides get the manifest of a second controller, which spares kubectl a relabelling and a rename. */
export async function controllerSides(lab: Lab, _count: number, { replicas, readyIn }: Shape): Promise<Sides> {
  const { kubectl } = await installPrograms(OLD_KUBECTL);
  let name = '';
  const succeed = (image: string) => {
    const from = name;
    name = image.replace(':', '-');
    const manifest = manifestOf('ReplicationController', {
      name,
      image,
      replicas,
      labels: { name: 'rc', version: name },
    });
    return { from, manifest: { ...manifest, metadata: { name, namespace: 'default' } } };
  };
  const first = nextImage(readyIn);
  await Promise.all([lab.whenReady(first, replicas), lab.api.create(succeed(first).manifest)]);
  return {
    peer: 'kubectl 1.17 `rolling-update`',
    ours(image) {
      const { from, manifest } = succeed(image);
      return rollAll(lab, image, [{ target: `rc/${from}`, manifest }]);
    },
    async theirs(image) {
      const { from, manifest } = succeed(image);
      const file = join(lab.folder, 'controller.json');
      await writeFile(file, JSON.stringify(manifest));
      // Its start-up is not counted, as that of a Temporal client is not.
      const created = lab.when(({ metadata }) => metadata.name === name);
      const flags = ['--validate=false', `--cache-dir=${join(lab.folder, 'kubectl')}`, ...FASTEST];
      const { code, stderr } = await run(kubectl!, ['rolling-update', from, name, '-f', file, ...flags], lab.env);
      if (code !== 0) throw new Error(stderr);
      return { startedAt: await created };
    },
  };
}
