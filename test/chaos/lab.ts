import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import getPort from 'get-port';
import { type Gateway, startGateway } from '../../src/sandbox/gateway/index.js';
import { type Sandbox, startSandbox } from '../../src/sandbox/sandbox.js';
import { startTemporal } from '../../src/sandbox/temporal-server.js';
import { serveDeploymentConfigs } from '../support/openshift.js';
import type { FaultType } from './draw.js';
import type { Span } from './referee/story.js';

export type Lab = Awaited<ReturnType<typeof openLab>>;

async function startGatewayIn({ api, kubeconfig, access, folder }: Sandbox) {
  return startGateway({ api, kubeconfig, access, folder, port: await getPort({ host: '127.0.0.1' }) });
}

/** Servers that may be restarted, and so are shared with nothing but other chaos runs. */
export async function openLab() {
  process.env.GOGC ??= '400';
  const sandbox = await startSandbox({ requestsPerSecond: 500, watchCache: false });
  const database = join(sandbox.folder, 'temporal.db');
  let [temporal] = await Promise.all([startTemporal({ database }), serveDeploymentConfigs(sandbox.api)]);
  const connection = await Connection.connect({ address: temporal.address });
  const outages: Span[] = [];
  let current: Promise<void> | undefined;
  let gateway: Promise<Gateway> | undefined;

  return {
    sandbox,
    address: temporal.address,
    client: new Client({ connection }),
    outages,
    /** One Traefik for all namespaces, which only routed runs need. They send it no request, but wait for its status. */
    gateway: () => (gateway ??= startGatewayIn(sandbox)),
    /** One process fault at a time: otherwise, with many runs, nothing would ever be up. */
    isBusy: () => current !== undefined,
    calm: async () => current,
    disrupt(type: FaultType, action: () => Promise<void>) {
      const outage: Span = { type, from: Date.now(), to: Infinity };
      outages.push(outage);
      return (current = action().finally(() => {
        outage.to = Date.now();
        current = undefined;
      }));
    },
    async restartTemporal() {
      await temporal.stop();
      temporal = await startTemporal({ database, port: temporal.port });
    },
    async close() {
      await current;
      await (await gateway?.catch(() => undefined))?.stop();
      await connection.close();
      await temporal.stop();
      await sandbox.stop();
    },
  };
}
