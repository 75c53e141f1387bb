import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { DefaultLogger, type LogEntry, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { createActivities } from '../activities/index.js';
import type { KubeApi } from '../kubernetes/api.js';
import { checkVersion, reachCluster } from '../kubernetes/cluster-check.js';
import { WatchCache } from '../kubernetes/watch-cache.js';
import { messageOf } from '../model/wording.js';
import { NO_CONFIG, type WorkerConfig } from '../model/worker-config.js';
import { taskQueueOf } from '../model/workflow-contract.js';
import { connectionFault, denial } from './connection-faults.js';
import { checkKeys, payloadOptions } from './encryption.js';
import { type TemporalSettings, unknownNamespace } from './temporal-settings.js';

export interface WorkerSettings {
  api: KubeApi;
  temporal: TemporalSettings;
  cluster: string;
  namespaces?: string[];
  config?: WorkerConfig;
  log(line: string): void;
}

const CONNECT_TIMEOUT_MS = 5000;
const STOP_TIMEOUT_MS = 5000;

/** Serves one cluster until `stop` resolves. Stopping hands the work to another worker, and rolls nothing back. */
export async function runWorker(settings: WorkerSettings, stop: Promise<unknown>, onReady: () => void): Promise<void> {
  const { api, temporal, cluster, namespaces, config = NO_CONFIG } = settings;
  checkVersion(await reachCluster(api));
  Runtime.install({
    shutdownSignals: [],
    logger: new DefaultLogger('WARN', (entry) => {
      settings.log(describeEntry(entry));
    }),
    telemetryOptions: { logging: { forward: {}, filter: { core: 'ERROR', other: 'ERROR' } } },
  });

  const connection = await connect(temporal);
  await checkKeys(connection, temporal, cluster);
  const cache = new WatchCache(api);
  const identity = `${process.pid}@${hostname()}`;
  try {
    const worker = await Worker.create({
      connection,
      identity,
      namespace: temporal.namespace,
      taskQueue: taskQueueOf(cluster),
      ...payloadOptions(temporal),
      activities: createActivities({ api, cache, identity, namespaces, config, keys: temporal.keys }),
      // Nearly every activity is a wait, which costs a slot and little else.
      maxConcurrentActivityTaskExecutions: 2000,
      // A pause or an abort reaches an activity in the answer to a heartbeat.
      maxHeartbeatThrottleInterval: '500ms',
      // How long a workflow waits for the worker that has it cached, which may be dead.
      stickyQueueScheduleToStartTimeout: '1s',
    }).catch((thrown: unknown) => {
      // The SDK says "not found" also of a namespace that it may not see.
      throw denial(temporal, thrown) ?? (/not ?found/i.test(messageOf(thrown)) ? unknownNamespace(temporal) : thrown);
    });
    onReady();
    // A graceful stop reports to Temporal, and so would never end if Temporal is what has gone.
    await Promise.race([worker.runUntil(stop), stop.then(() => sleep(STOP_TIMEOUT_MS))]);
  } finally {
    cache.close();
  }
}

async function connect(temporal: TemporalSettings): Promise<NativeConnection> {
  try {
    return await Promise.race([
      NativeConnection.connect(temporal.connection),
      new Promise<never>((_, reject) => setTimeout(reject, CONNECT_TIMEOUT_MS, new Error('no answer')).unref()),
    ]);
  } catch (thrown) {
    throw await connectionFault(temporal, thrown);
  }
}

function describeEntry({ level, message, meta }: LogEntry): string {
  const { workflowId, workflowExecution, activityType, error } = (meta ?? {}) as {
    workflowId?: string;
    workflowExecution?: { workflowId: string };
    activityType?: string;
    error?: unknown;
  };
  const subject = [workflowId ?? workflowExecution?.workflowId, activityType].filter(Boolean).join(' ');
  return `${new Date().toISOString()} ${level} ${message}${subject && ` [${subject}]`}${error ? `: ${messageOf(error)}` : ''}`;
}
