import type { Target, WorkloadKind } from '../model/target.js';
import { bareDriver } from './bare/index.js';
import { daemonSetDriver } from './daemon-set/index.js';
import { deploymentDriver } from './deployment/index.js';
import { configDriver } from './deployment-config/index.js';
import type { Driver } from './driver.js';
import { statefulSetDriver } from './stateful-set/index.js';

const DRIVERS: Record<WorkloadKind, Driver> = {
  DaemonSet: daemonSetDriver,
  Deployment: deploymentDriver,
  DeploymentConfig: configDriver,
  ReplicaSet: bareDriver,
  ReplicationController: bareDriver,
  StatefulSet: statefulSetDriver,
};

export function driverFor({ kind }: Target): Driver {
  return DRIVERS[kind];
}
