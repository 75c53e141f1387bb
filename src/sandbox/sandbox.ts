import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type ControlPlane, startControlPlane } from './control-plane.js';
import { addNode, runKubelets } from './kubelets.js';

export interface Sandbox extends ControlPlane {
  /** Deleted when the sandbox stops. */
  folder: string;
}

const NODES = ['node-1', 'node-2', 'node-3'];

/** A throwaway cluster in which everything is real except the kubelets. */
export async function startSandbox(options: { requestsPerSecond?: number } = {}): Promise<Sandbox> {
  const folder = await mkdtemp(join(tmpdir(), 'rollward-'));
  const stopping = new AbortController();
  let controlPlane: ControlPlane | undefined;
  const stop = async (): Promise<void> => {
    stopping.abort();
    await controlPlane?.stop();
    await rm(folder, { recursive: true, force: true });
  };
  try {
    controlPlane = await startControlPlane({ folder, ...options });
    for (const name of NODES) await addNode(controlPlane.api, name);
    void runKubelets(controlPlane.api, stopping.signal);
    return { ...controlPlane, folder, stop };
  } catch (thrown) {
    await stop();
    throw thrown;
  }
}
