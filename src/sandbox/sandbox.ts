import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type ControlPlane, type ControlPlaneOptions, startControlPlane } from './control-plane.js';
import { type KubeletEndpoint, startKubeletEndpoint } from './kubelet-endpoint.js';
import { addNode, runKubelets } from './kubelets.js';
import type { Fleet } from './simulated-pod.js';

export interface Sandbox extends ControlPlane {
  /** Deleted when the sandbox stops. */
  folder: string;
}

const NODES = ['node-1', 'node-2', 'node-3'];

/** A throwaway cluster in which everything is real except the kubelets. */
export async function startSandbox(options: Omit<ControlPlaneOptions, 'folder'> = {}): Promise<Sandbox> {
  const folder = await mkdtemp(join(tmpdir(), 'rollward-'));
  const stopping = new AbortController();
  let controlPlane: ControlPlane | undefined;
  let endpoint: KubeletEndpoint | undefined;
  let kubelets: Promise<void> | undefined;
  const stop = async (): Promise<void> => {
    stopping.abort();
    endpoint?.close();
    await kubelets;
    await controlPlane?.stop();
    await rm(folder, { recursive: true, force: true });
  };
  try {
    controlPlane = await startControlPlane({ folder, ...options });
    const { api, access, release } = controlPlane;
    const fleet: Fleet = { pods: new Map(), downNodes: new Set(), host: { folder, access }, leaving: new Set() };
    endpoint = await startKubeletEndpoint(access, fleet);
    for (const name of NODES) await addNode(api, name, release, endpoint.port);
    kubelets = runKubelets(api, fleet, stopping.signal);
    return { ...controlPlane, folder, stop };
  } catch (thrown) {
    await stop();
    throw thrown;
  }
}
