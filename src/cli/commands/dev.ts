import { dirname, join, resolve } from 'node:path';
import { shellWord } from '../../client/shared/wording.js';
import { PAGES } from '../../console/built.js';
import { isLoopback } from '../../console/server/config.js';
import { type RunningConsole, startConsole } from '../../console/server/index.js';
import { KubeApi } from '../../kubernetes/api.js';
import { checkVersion, reachCluster } from '../../kubernetes/cluster-check.js';
import { invalidInput } from '../../model/findings.js';
import { EXIT } from '../../model/result.js';
import { NO_CONFIG } from '../../model/worker-config.js';
import { DEFAULT_CLUSTER } from '../../model/workflow-contract.js';
import { releaseOf } from '../../sandbox/releases.js';
import { type Sandbox, startSandbox } from '../../sandbox/sandbox.js';
import { startTemporal, type TemporalServer } from '../../sandbox/temporal-server.js';
import { clientOf } from '../../temporal/connection.js';
import { temporalSettings } from '../../temporal/settings.js';
import { runWorker } from '../../worker/worker.js';
import { readWorkerConfig } from '../files/worker-config.js';
import { interruption } from '../signals.js';
import type { Output } from '../views/output.js';
import { databaseFor } from './shared/database.js';
import { monitoringOf } from './shared/monitoring.js';
import type { WorkerOptions } from './worker.js';
import { freePort } from '../../sandbox/free-port.js';
import { GATEWAY, type Gateway, startGateway } from '../../sandbox/gateway/index.js';

interface DevOptions extends WorkerOptions {
  sandbox?: boolean;
  kubernetes?: string;
  gateway?: boolean;
  gatewayPort?: number;
  port?: number;
  uiPort?: number;
  consolePort?: number;
  db?: string;
}

const USUAL_PORT = 7233;
const GATEWAY_PORT = 8000;

export async function dev(options: DevOptions, output: Output): Promise<number> {
  const { cluster, namespaces } = options;
  checkSandboxOptions(options);
  const config = await readWorkerConfig(options);
  const monitoring = monitoringOf(options, output);
  const interrupted = interruption();
  const settings = temporalSettings(options);
  const [, host = '', addressPort] = /^(.*):(\d+)$/.exec(settings.connection.address) ?? [];
  const port = options.port ?? (isLoopback(host) ? Number(addressPort) : USUAL_PORT);

  let sandbox: Sandbox | undefined;
  let gateway: Gateway | undefined;
  let temporal: TemporalServer | undefined;
  let web: RunningConsole | undefined;
  try {
    if (options.consolePort !== undefined) await freePort(options.consolePort, '--console-port');
    const gatewayPort = options.gateway && (await freePort(options.gatewayPort ?? GATEWAY_PORT, '--gateway-port'));
    if (options.sandbox) output.say('Starting the sandbox.');
    sandbox = options.sandbox ? await startSandbox({ version: options.kubernetes }) : undefined;
    if (sandbox && gatewayPort) gateway = await startGateway({ ...sandbox, port: gatewayPort });
    const api = sandbox?.api ?? (await usersCluster(options));
    const database = resolve(options.db ?? (sandbox ? join(sandbox.folder, 'temporal.db') : databaseFor(cluster, api)));
    const { namespace } = settings;
    const uiPort = options.uiPort ?? (port + 1000 <= 65535 ? port + 1000 : port - 1000);
    temporal = await startTemporal({ database, namespace, port, uiPort, searchable: true });

    const { address, program } = temporal;
    const local = { ...settings, connection: { address } };
    const { url: consoleUrl, link } = (web = await startConsole({
      client: clientOf(local, true),
      host: '127.0.0.1',
      port: options.consolePort,
      pages: PAGES,
      log: (line) => output.say(line),
    }));
    const exports = [
      ...(sandbox ? [`KUBECONFIG=${shellWord(sandbox.kubeconfig)}`] : []),
      ...(port === USUAL_PORT && isLoopback(host) ? [] : [`TEMPORAL_ADDRESS=${address}`]),
      ...(cluster === DEFAULT_CLUSTER ? [] : [`ROLLWARD_CLUSTER=${cluster}`]),
      `PATH=${shellWord([...new Set([program, ...(sandbox ? [sandbox.kubectl] : [])].map(dirname))].join(':'))}:"$PATH"`,
    ];
    const stop = Promise.race([interrupted, temporal.died, ...[sandbox, gateway].flatMap((part) => part?.died ?? [])]);
    const worker = {
      api,
      temporal: local,
      cluster,
      namespaces,
      config: { consoleUrl, ...(config ?? NO_CONFIG) },
      ...monitoring,
    };
    await runWorker(worker, stop, () => {
      output.say(
        `Kubernetes  ${api.server}${sandbox ? ' (sandbox: its kubelets are simulated)' : ''}`,
        `Temporal    ${address}, kept in ${database}`,
        `Console     ${link()}`,
        `Web UI      http://127.0.0.1:${uiPort}`,
        ...(gateway
          ? [`Gateway     ${gateway.url} (Traefik, for routes that name Gateway ${GATEWAY} of namespace default)`]
          : []),
        `Worker ready: cluster ${cluster}. Ctrl-C stops everything. In another terminal:`,
        `  export ${exports.join(' ')}`,
        sandbox
          ? '  npx rollward start -f examples/web.yaml'
          : '  npx rollward start deployment/NAME -n NAMESPACE --image IMAGE',
      );
    });
    const cause = await stop;
    if (cause instanceof Error) throw cause;
    return EXIT.ok;
  } finally {
    await web?.stop();
    await temporal?.stop();
    await gateway?.stop();
    await sandbox?.stop();
  }
}

function checkSandboxOptions({ sandbox, kubernetes, gateway }: DevOptions): void {
  if (gateway && !sandbox) throw invalidInput("--gateway serves the sandbox's pods.", 'Add --sandbox.');
  if (kubernetes === undefined) return;
  if (!sandbox) throw invalidInput('--kubernetes chooses the version of the sandbox.', 'Add --sandbox.');
  checkVersion(`v${releaseOf(kubernetes)}`);
}

async function usersCluster(options: DevOptions): Promise<KubeApi> {
  const api = KubeApi.connect(options);
  if (options.context === undefined && !isLoopback(new URL(api.server).hostname)) {
    throw invalidInput(
      `The current context points at ${api.server}, which is not this machine.`,
      'Name the context with --context to confirm it, or use --sandbox.',
    );
  }
  checkVersion(await reachCluster(api));
  return api;
}
