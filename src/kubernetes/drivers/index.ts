import type { Target, WorkloadKind } from '../../model/target.js';
import { bareDriver } from './bare.js';
import { configDriver } from './config.js';
import { daemonSetDriver } from './daemon-set.js';
import { deploymentDriver } from './deployment.js';
import type { Driver } from './driver.js';
import { statefulSetDriver } from './stateful-set.js';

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
