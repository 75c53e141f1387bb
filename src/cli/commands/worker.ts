import { KubeApi } from '../../kubernetes/api.js';
import type { KubeconfigOptions } from '../../kubernetes/kubeconfig.js';
import { EXIT } from '../../model/result.js';
import { taskQueueOf } from '../../model/workflow-contract.js';
import { temporalSettings } from '../../temporal/settings.js';
import { runWorker } from '../../worker/worker.js';
import { type ConfigOptions, readWorkerConfig } from '../files/worker-config.js';
import type { ClientOptions } from '../options.js';
import { interruption } from '../signals.js';
import type { Output } from '../views/output.js';
import { type MonitoringOptions, monitoringOf } from './shared/monitoring.js';

export interface WorkerOptions extends ClientOptions, KubeconfigOptions, ConfigOptions, MonitoringOptions {
  namespaces?: string[];
}

export async function worker(options: WorkerOptions, output: Output): Promise<number> {
  const { cluster, namespaces } = options;
  const monitoring = monitoringOf(options, output);
  const config = await readWorkerConfig(options);
  const api = KubeApi.connect(options);
  const temporal = temporalSettings(options);
  await runWorker({ api, temporal, cluster, namespaces, config, ...monitoring }, interruption(), () => {
    monitoring.log.info(
      { event: 'ready' },
      `Worker ready: cluster ${cluster} at ${api.server}, task queue ${taskQueueOf(cluster)} at ${temporal.connection.address}`,
    );
  });
  return EXIT.ok;
}
