import { join } from 'node:path';
import type { TestProject } from 'vitest/node';
import { environmentFor, startWorkerProcess } from '../../src/sandbox/command.js';
import { startSandbox } from '../../src/sandbox/sandbox.js';
import { startTemporal } from '../../src/sandbox/temporal-server.js';
import { install, withToken } from './install.js';
import { offerOlderCluster } from './older-cluster.js';
import { serveDeploymentConfigs } from './openshift.js';
import { answer, startProxy } from './proxy.js';

declare module 'vitest' {
  export interface ProvidedContext {
    servers: Record<'folder' | 'kubeconfig' | 'plainKubeconfig' | 'kubectl' | 'temporal' | 'address' | 'older', string>;
  }
}

const TUNING = [
  // No test restarts this server.
  '--sqlite-pragma=synchronous=OFF',
  // An activity then goes to the worker in the answer to its workflow task. Tests with a server of their own go without.
  '--dynamic-config-value=system.enableActivityEagerExecution=true',
];

/** One control plane, one Temporal server and one worker for the whole run. Workers have the role of `deploy/`. */
export default async function startServers(project: TestProject) {
  // The suite is bound by the processor, and the servers spend a good part of theirs on garbage and on idle threads.
  process.env.GOGC ??= '800';
  process.env.GOMAXPROCS ??= '1';
  process.env.GODEBUG ??= 'madvdontneed=0,gcshrinkstackoff=1';
  // For Kubernetes' own clients. Go's HTTP/2 hands each request through several goroutines.
  process.env.DISABLE_HTTP2 ??= 'true';
  const sandbox = await startSandbox({ requestsPerSecond: 500 });
  const { folder, kubeconfig, kubectl } = sandbox;
  await serveDeploymentConfigs(sandbox.api);
  const temporal = await startTemporal({ database: join(folder, 'temporal.db'), tuning: TUNING });
  const token = await install(sandbox);
  const startWorker = (config: string, ...args: string[]) =>
    startWorkerProcess(environmentFor(withToken(config, token), temporal.address), args);
  const worker = await startWorker(kubeconfig);

  // The same cluster, as it would be without DeploymentConfigs.
  const plain = await startProxy(kubeconfig, join(folder, 'plain-kubeconfig'));
  plain.rule(({ url }, response) => url.startsWith('/apis/apps.openshift.io') && answer(response, 404, {}));
  const plainWorker = await startWorker(plain.kubeconfig, '--cluster=plain');

  const older = await offerOlderCluster(temporal.address);

  project.provide('servers', {
    folder,
    kubeconfig,
    plainKubeconfig: plain.kubeconfig,
    kubectl,
    temporal: temporal.program,
    address: temporal.address,
    older: older.url,
  });
  return async () => {
    await Promise.all([worker.kill(), plainWorker.kill(), older.stop()]);
    plain.close();
    await temporal.stop();
    await sandbox.stop();
  };
}
