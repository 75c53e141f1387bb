import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { environmentFor, startWorkerProcess } from '../../src/sandbox/command.js';
import { type Sandbox, startSandbox } from '../../src/sandbox/sandbox.js';
import { install, withToken } from './install.js';
import { lean } from './workers.js';

export const OLDER_CLUSTER = 'older';
const IDLE_MS = 120_000;

/**
 * A 1.23 control plane and a worker for it, which most runs of one file never need. Test files run in other
 * processes, so they ask over HTTP: `/cluster` and `/worker` each start theirs, and give the kubeconfig's path. `/done`
 * says that a test has ended. An idle control plane still costs processor time, so it is stopped when none has asked for a while.
 */
export async function offerOlderCluster(temporalAddress: string) {
  let sandbox: Promise<Sandbox> | undefined;
  let worker: ReturnType<typeof startWorkerProcess> | undefined;
  const startWorker = async (cluster: Sandbox) => {
    const kubeconfig = withToken(cluster.kubeconfig, await install(cluster, 'deploy/before-1.30'));
    return startWorkerProcess(lean(environmentFor(kubeconfig, temporalAddress)), [`--cluster=${OLDER_CLUSTER}`]);
  };
  let users = 0;
  let idle: NodeJS.Timeout | undefined;
  const stopCluster = () => {
    const stopping = [worker?.then((started) => started.kill()), sandbox?.then((started) => started.stop())];
    sandbox = worker = undefined;
    return Promise.allSettled(stopping.filter((each) => each !== undefined));
  };
  const start = async (path?: string) => {
    clearTimeout(idle);
    users += path === '/done' ? -1 : 1;
    if (users === 0) idle = setTimeout(() => void stopCluster(), IDLE_MS);
    if (path === '/done') return '';
    const cluster = await (sandbox ??= startSandbox({ version: '1.23', requestsPerSecond: 500 }));
    if (path === '/worker') await (worker ??= startWorker(cluster));
    return cluster.kubeconfig;
  };
  const server = createServer((request, response) => {
    start(request.url).then(
      (kubeconfig) => response.end(kubeconfig),
      (thrown: unknown) => response.writeHead(500).end(String(thrown)),
    );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    async stop() {
      server.close();
      clearTimeout(idle);
      await stopCluster();
    },
  };
}
