// Pods that are ready at once, and a worker whose writes of a size are slow: any replacement would serve before it is stopped.
import { expect } from 'vitest';
import { inform } from '../../src/kubernetes/informer.js';
import { eventually } from './eventually.js';
import { isWrite, type Seen } from './proxy.js';
import { viewOf } from './referee.js';
import { serviceOf } from './traffic.js';
import type { WorkloadOptions } from './workloads.js';
import type { World } from './world.js';

export const [OLD, NEW] = ['web:v1-ready-in-0ms', 'web:v2-ready-in-0ms'];
export const drain = '300ms';
export const STAND_IN = 'rollward/stand-in-v1';

export async function racing(world: World, kind = 'Deployment', options: WorkloadOptions = {}, delayMs = 400) {
  const [target, proxy] = await Promise.all([
    world.workload(kind, { image: OLD, replicas: 2, ...options }),
    world.startProxy(),
    world.create(serviceOf()),
  ]);
  const sizes = new Map<string, number>();
  // Only a write that lowers a size is held up.
  proxy.rule((seen, _, forward) => {
    const size = isWrite(seen) && seen.method === 'PUT' ? JSON.parse(seen.body).spec?.replicas : undefined;
    if (size === undefined || delayMs === 0) return false;
    if (size >= (sizes.get(seen.url) ?? options.replicas ?? 2)) {
      sizes.set(seen.url, size);
      return false;
    }
    setTimeout(() => void forward().then((status) => status === 200 && sizes.set(seen.url, size)), delayMs);
    return true;
  });

  const served = new Set<string>();
  const stoppedUndrained = new Set<string>();
  const onChange = (pod, deleted = false) => {
    const { name, labels, deletionTimestamp } = pod.metadata;
    if (viewOf(pod).ready) served.add(name);
    if ((deleted || deletionTimestamp) && served.has(name) && !labels['rollward/draining']) stoppedUndrained.add(name);
  };
  const stop = new AbortController();
  world.atEnd(() => stop.abort());
  const onList = (pods) => pods.forEach((pod) => onChange(pod));
  void inform(world.api, { kind: 'Pod', namespace: world.namespace }, { onList, onChange }, stop.signal);
  await eventually('the pods are watched', () => served.size > 0);

  async function expectDrained(pods: Record<string, number>) {
    await world.expectPods(pods);
    expect([...stoppedUndrained]).toEqual([]);
    await world.expectNothingLeftBehind();
  }
  return { target, proxy, expectDrained };
}

/** Matches the write that gives a ReplicaSet of this image its own template back, after one that asks for stand-ins. */
export function restoring(image: string) {
  let isMarked = false;
  return ({ method, url, body }: Seen) => {
    if (method !== 'PUT' || !url.includes('/replicasets/') || !body.includes(`"image":"${image}"`)) return false;
    isMarked ||= body.includes('"nodeSelector"');
    return isMarked && !body.includes('"nodeSelector"');
  };
}
