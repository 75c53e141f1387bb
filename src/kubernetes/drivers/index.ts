import type { Target, WorkloadKind } from '../../model/target.js';
import { bareDriver } from './bare.js';
import { configDriver } from './config.js';
import { deploymentDriver } from './deployment.js';
import type { Driver } from './driver.js';

const DRIVERS: Record<WorkloadKind, Driver> = {
  Deployment: deploymentDriver,
  DeploymentConfig: configDriver,
  ReplicaSet: bareDriver,
  ReplicationController: bareDriver,
};

export function driverFor({ kind }: Target): Driver {
  return DRIVERS[kind];
}
