import { expect } from 'vitest';
import { pathOf } from '../../src/kubernetes/resources.js';
import { eventually } from './eventually.js';
import { inPool } from './pool.js';
import { readyIn } from './referee.js';
import { manifestOf, V1, type WorkloadOptions } from './workloads.js';
import type { World } from './world.js';

/** A DaemonSet's size is that of the test's own pool of nodes. */
export function setManifest(world: World, kind: string, options: WorkloadOptions = {}) {
  world.inPlaceKinds.add(kind).add('ControllerRevision');
  if (kind === 'StatefulSet') return manifestOf(kind, { ...options, spec: { serviceName: 'web', ...options.spec } });
  const manifest = manifestOf(kind, { ...options, podSpec: { ...inPool(world.namespace), ...options.podSpec } });
  delete manifest.spec.replicas;
  return manifest;
}

/** Creates a StatefulSet, or a DaemonSet and its nodes, waits for the pods, and gives its TARGET. */
export async function deploySet(world: World, kind: string, options: WorkloadOptions = {}) {
  const { replicas = 3, image = V1 } = options;
  if (kind === 'DaemonSet') await world.addNodes(...Array.from({ length: replicas }, () => ({})));
  await world.deploy(setManifest(world, kind, options));
  await world.referee.until('the first pods are ready', (moment) => readyIn(moment, image) === replicas);
  await world.referee.reset();
  return `${kind === 'DaemonSet' ? 'ds' : 'sts'}/web`;
}

/** The ordinals' names, or the nodes, in the order in which they got a pod of this image. */
export async function arrivals(world: World, image: string) {
  const pods = (await world.referee.moments()).flatMap((moment) => moment.pods.filter((pod) => pod.image === image));
  return [...new Set(pods.flatMap(({ name, node }) => (/^web-\d{1,2}$/.test(name) ? name : (node ?? []))))];
}

export async function expectSetToEnd(world: World, kind: string, pods: Record<string, number>, floor: number) {
  await world.expectPods(pods);
  expect((await world.referee.extremes()).leastReady, 'least ready pods').toBeGreaterThanOrEqual(floor);
  await world.expectNothingLeftBehind();
  const { type, rollingUpdate } = (await world.get(kind)).spec.updateStrategy;
  expect([type, rollingUpdate.partition ?? 0]).toEqual(['RollingUpdate', 0]);
}

/** What the node controller does when a kubelet falls silent. */
export async function loseNode(world: World, node: string) {
  const status = { conditions: [{ type: 'Ready', status: 'Unknown', message: 'Kubelet stopped posting.' }] };
  await world.api.call({ method: 'PATCH', path: `${pathOf('Node', undefined, node)}/status`, body: { status } });
  for (const pod of (await world.list('Pod')).filter(({ spec }) => spec.nodeName === node)) {
    const conditions = pod.status.conditions.map((c) => (c.type === 'Ready' ? { ...c, status: 'False' } : c));
    const path = `${pathOf('Pod', world.namespace, pod.metadata.name)}/status`;
    await world.api.call({ method: 'PATCH', path, body: { status: { conditions } } });
  }
}

/** Deletes a node, and then its pods, as the pod collector would. */
export async function removeNode(world: World, node: string) {
  await world.api.call({ method: 'DELETE', path: pathOf('Node', undefined, node) });
  await eventually('its pods have gone', async () => {
    const pods = (await world.list('Pod')).filter(({ spec }) => spec.nodeName === node);
    for (const { metadata } of pods) await deletePod(world, metadata.name, { gracePeriodSeconds: 0 });
    return pods.length === 0;
  });
}

export function deletePod(world: World, name: string, body = {}) {
  return world.api.call({ method: 'DELETE', path: pathOf('Pod', world.namespace, name), body });
}
