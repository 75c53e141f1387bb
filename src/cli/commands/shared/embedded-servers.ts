import { createWriteStream } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { KubeApi } from '../../../kubernetes/api.js';
import { checkVersion, reachCluster } from '../../../kubernetes/cluster-check.js';
import { type KubeconfigOptions, loadKubeconfig } from '../../../kubernetes/kubeconfig.js';
import { Transport } from '../../../kubernetes/transport.js';
import { problem } from '../../../model/findings.js';
import { EXIT } from '../../../model/result.js';
import { startTemporal } from '../../../sandbox/temporal-server.js';
import { readKeyring } from '../../../temporal/codec/key-file.js';
import { localSettings } from '../../../temporal/settings.js';
import { createLog } from '../../../worker/log.js';
import { runWorker, type WorkerSettings } from '../../../worker/worker.js';
import { type ConfigOptions, readWorkerConfig } from '../../files/worker-config.js';
import type { ClientOptions } from '../../options.js';
import { partingLines, serverFlags } from '../../views/local-server.js';
import type { Output } from '../../views/output.js';
import { throwAsProblem } from './api-problem.js';
import { databaseFor } from './database.js';

/** Time for an `abort` or a `status --watch` in another terminal to read the result. */
const LINGER_MS = 600;

/** Runs Temporal and a worker around `work`. A signal before `work` ends the process, and Temporal goes with that. */
export async function runEmbedded(
  given: ClientOptions & KubeconfigOptions & ConfigOptions,
  output: Output,
  work: (localPort: number) => Promise<number>,
): Promise<number> {
  const options = { ...given, config: given.config ?? process.env.ROLLWARD_CONFIG };
  const { cluster } = options;
  // This worker acts with the user's own rights, and no console reaches it.
  const config = await readWorkerConfig(options).then((read) => read && { ...read, approvals: undefined });
  const keys = readKeyring(options);
  const connection = loadKubeconfig(options);
  const { context } = connection;
  const api = new KubeApi(new Transport(connection));
  output.say(`Kubernetes  ${api.server}${context ? `, context ${context}` : ''}`);
  checkVersion(await reachCluster(api).catch(throwAsProblem));

  const database = databaseFor(cluster, api);
  const temporal = await startTemporal({ database, searchable: true });
  const { port: localPort } = temporal;
  try {
    const logFile = `${database}.worker.log`;
    output.serverFlags = serverFlags({ ...options, localPort });
    output.parting = partingLines({ ...options, context, localPort });
    output.say(
      `Temporal    ${temporal.address}, kept in ${database}`,
      `Worker log  ${logFile}`,
      `While this runs, other commands reach it with ${output.serverFlags.join(' ')}`,
    );
    const worker = { api, temporal: localSettings(localPort, keys), cluster, config, log: logTo(logFile, cluster) };
    return await besideWorker(worker, temporal.died, () => work(localPort));
  } catch (thrown) {
    if (output.subject.id) output.say(...(output.parting ?? []));
    throw thrown;
  } finally {
    await temporal.stop();
  }
}

async function besideWorker(
  settings: WorkerSettings,
  temporalDied: Promise<Error>,
  work: () => Promise<number>,
): Promise<number> {
  let [onReady, stop] = [(): void => undefined, (): void => undefined];
  const ready = new Promise<void>((resolve) => (onReady = resolve));
  const running = runWorker(settings, new Promise<void>((resolve) => (stop = resolve)), onReady);
  const workerDied = running.then(() => problem('SetupFailed', 'The worker has stopped.', 'Its log says why.'));

  const working = ready.then(work);
  // A death is thrown at once, before `work`, which cannot be cancelled, prints a result of its own.
  const death = await Promise.race([temporalDied, workerDied, Promise.allSettled([working])]);
  if (death instanceof Error) throw death;

  // From this code up the run is still open, and the user has been told that it stops.
  if ((await working.catch(() => EXIT.stillRunning)) < EXIT.stillRunning) await sleep(LINGER_MS);
  stop();
  // The result has been printed, and a rough stop does not change it.
  await Promise.allSettled([running]);
  return working;
}

/** The progress already tells what the log does. */
function logTo(file: string, cluster: string): Logger {
  const stream = createWriteStream(file, { mode: 0o600 }).on('error', () => undefined);
  return createLog({ cluster, logFormat: 'text', logLevel: 'info' }, (line) => stream.write(`${line}\n`));
}
