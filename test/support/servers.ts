import { join } from 'node:path';
import type { TestProject } from 'vitest/node';
import { environmentFor, startWorkerProcess } from '../../src/sandbox/command.js';
import { startSandbox } from '../../src/sandbox/sandbox.js';
import { startTemporal } from '../../src/sandbox/temporal-server.js';
import { serveDeploymentConfigs } from './openshift.js';

declare module 'vitest' {
  export interface ProvidedContext {
    servers: Record<'folder' | 'kubeconfig' | 'kubectl' | 'temporal' | 'address', string>;
  }
}

/** One control plane, one Temporal server and one worker for the whole run. */
export default async function startServers(project: TestProject) {
  const sandbox = await startSandbox({ requestsPerSecond: 500 });
  const { folder, kubeconfig, kubectl } = sandbox;
  await serveDeploymentConfigs(sandbox.api);
  const temporal = await startTemporal({ database: join(folder, 'temporal.db') });
  const worker = await startWorkerProcess(environmentFor(kubeconfig, temporal.address));
  project.provide('servers', { folder, kubeconfig, kubectl, temporal: temporal.program, address: temporal.address });
  return async () => {
    await worker.kill();
    await temporal.stop();
    await sandbox.stop();
  };
}
