import { deploySet, setManifest } from './in-place.js';
import { IN_PLACE_KINDS, manifestOf, type WorkloadOptions } from './workloads.js';
import type { World } from './world.js';

/** Creates a workload of any kind, waits for its pods, and gives its TARGET. */
export function deployKind(world: World, kind: string, options: WorkloadOptions = {}) {
  return IN_PLACE_KINDS.includes(kind) ? deploySet(world, kind, options) : world.workload(kind, options);
}

export function manifestOfKind(world: World, kind: string, options: WorkloadOptions = {}) {
  return IN_PLACE_KINDS.includes(kind) ? setManifest(world, kind, options) : manifestOf(kind, options);
}
