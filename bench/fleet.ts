import { pathOfObject } from '../src/kubernetes/api.js';
import { manifestOf, rollingUpdate } from '../test/support/workloads.js';
import type { Lab } from './lab.js';

export interface Shape {
  replicas: number;
  surge: number;
  unavailable: number;
  readyIn: string;
}

let version = 0;

export const nextImage = (readyIn: string) => `web:v${++version}-ready-in-${readyIn}`;

/** Resolves when all their pods are ready. */
export async function createDeployments(lab: Lab, count: number, { replicas, surge, unavailable, readyIn }: Shape) {
  const image = nextImage(readyIn);
  const ready = lab.whenReady(image, count * replicas);
  const names = Array.from({ length: count }, (_, index) => `web-${version}-${index}`);
  const deployments = await Promise.all(
    names.map(async (name) => {
      const spec = rollingUpdate(surge, unavailable);
      const manifest = manifestOf('Deployment', { name, image, replicas, labels: { name }, spec });
      const created = await lab.api.create({ ...manifest, metadata: { name, namespace: 'default' } });
      const [container] = manifest.spec.template.spec.containers;
      return { path: pathOfObject(created), target: `deployment/${name}`, container };
    }),
  );
  await ready;
  return deployments;
}

export async function createDeployment(lab: Lab, shape: Shape) {
  return (await createDeployments(lab, 1, shape))[0]!;
}

/** The pods go in one request, since the garbage collector would take minutes over a thousand. */
export async function clear(lab: Lab) {
  const collections = ['apis/apps/v1/*/deployments', 'apis/apps/v1/*/replicasets', 'api/v1/*/replicationcontrollers'];
  for (const collection of [...collections, 'api/v1/*/pods']) {
    const path = `/${collection.replace('*', 'namespaces/default')}`;
    const body = { gracePeriodSeconds: 0, propagationPolicy: 'Background' };
    await lab.api.call({ method: 'DELETE', path, body, timeoutMs: 120_000 });
  }
}
