import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { NativeConnection, Runtime, type WorkerOptions } from '@temporalio/worker';
import type { Logger } from 'pino';
import { createActivities } from '../activities/index.js';
import type { KubeApi } from '../kubernetes/api.js';
import { checkVersion, reachCluster } from '../kubernetes/cluster-check.js';
import { WatchCache } from '../kubernetes/watch-cache.js';
import { messageOf } from '../model/wording.js';
import { NO_CONFIG, type WorkerConfig } from '../model/worker-config.js';
import { taskQueueOf } from '../model/workflow-contract.js';
import { markedIdentity } from '../temporal/codec/worker-mark.js';
import { connectionFault, denial } from '../temporal/connection-faults.js';
import { type TemporalSettings, unknownNamespace } from '../temporal/settings.js';
import { checkKeys, payloadOptions } from './encryption.js';
import { type Listener, serve } from './endpoints.js';
import { Health } from './health.js';
import { untilIdle } from './idle.js';
import { WorkerRefusingLateQueries } from './late-queries.js';
import { Metrics } from './metrics.js';
import { withoutPromiseStacks } from './promise-stacks.js';
import { namingSubject, sdkLogger } from './sdk-log.js';
import { reportSinks } from './sinks.js';

export interface WorkerSettings {
  api: KubeApi;
  temporal: TemporalSettings;
  cluster: string;
  namespaces?: string[];
  config?: WorkerConfig;
  log: Logger;
  /** Where to serve health and metrics, if anywhere. */
  http?: Listener;
}

const CONNECT_TIMEOUT_MS = 5000;
const STOP_TIMEOUT_MS = 5000;
/**
 * The SDK cuts workflow code off after 5 s by the clock, and Node then aborts (nodejs/node#38503). So a process that
 * was frozen for that long would crash as it woke. The option is not in the SDK's types.
 */
const OUTLASTING_A_FREEZE = { isolateExecutionTimeout: '10 minutes' };

/** Serves one cluster until `stop` resolves. Stopping hands the work to another worker, and rolls nothing back. */
export async function runWorker(settings: WorkerSettings, stop: Promise<unknown>, onReady: () => void): Promise<void> {
  const { api, temporal, cluster, namespaces, config = NO_CONFIG, log, http } = settings;
  const health = new Health(api);
  const metrics = new Metrics(cluster);
  if (http) await serve(http, health, metrics);
  checkVersion(await reachCluster(api));
  // On a large machine V8 would let each heap grow to four times what is in use.
  setFlagsFromString('--heap-growing-percent=60');
  Runtime.install({
    shutdownSignals: [],
    logger: sdkLogger(log),
    telemetryOptions: { logging: { forward: {}, filter: { core: 'ERROR', other: 'ERROR' } } },
  });

  const connection = await connect(temporal);
  await checkKeys(connection, temporal, cluster);
  const cache = new WatchCache(api);
  const identity = `${process.pid}@${hostname()}`;
  try {
    const options: WorkerOptions = {
      connection,
      identity: markedIdentity(identity, temporal.keys),
      namespace: temporal.namespace,
      taskQueue: taskQueueOf(cluster),
      ...payloadOptions(temporal),
      activities: createActivities({ api, cache, identity, namespaces, config, keys: temporal.keys }),
      sinks: reportSinks(log, metrics),
      interceptors: { activity: [namingSubject] },
      // Nearly every activity is a wait, which costs a slot and little else.
      maxConcurrentActivityTaskExecutions: 2000,
      // Each poll of a worker that has frozen swallows a task, which then has to time out.
      activityTaskPollerBehavior: { type: 'simple-maximum', maximum: 4 },
      // A pause or an abort reaches an activity in the answer to a heartbeat.
      maxHeartbeatThrottleInterval: '500ms',
      // How long a workflow waits for the worker that has it cached, which may be dead.
      stickyQueueScheduleToStartTimeout: '1s',
      ...OUTLASTING_A_FREEZE,
    };
    const worker = await withoutPromiseStacks(() => WorkerRefusingLateQueries.create(options)).catch(
      (thrown: unknown) => {
        // The SDK says "not found" also of a namespace that it may not see.
        throw denial(temporal, thrown) ?? (/not ?found/i.test(messageOf(thrown)) ? unknownNamespace(temporal) : thrown);
      },
    );
    health.follow(worker);
    if (http) metrics.follow(worker, health, log);
    void stop.then(() => log.info({ event: 'stop' }, 'Worker stopping: its work goes to another.'));
    onReady();
    // A graceful stop reports to Temporal, and so would never end if Temporal is what has gone.
    await Promise.race([worker.runUntil(stop.then(() => untilIdle(worker))), stop.then(() => sleep(STOP_TIMEOUT_MS))]);
  } finally {
    cache.close();
  }
}

async function connect(temporal: TemporalSettings): Promise<NativeConnection> {
  try {
    return await Promise.race([
      // Most calls are tiny heartbeats, and a gzip state for each leaves memory that the allocator never gives back.
      NativeConnection.connect({ ...temporal.connection, grpcCompression: { codec: 'none' } }),
      new Promise<never>((_, reject) => setTimeout(reject, CONNECT_TIMEOUT_MS, new Error('no answer')).unref()),
    ]);
  } catch (thrown) {
    throw await connectionFault(temporal, thrown);
  }
}
