import { checkVerifiable } from '../../model/approvals-schema.js';
import type { Finding } from '../../model/findings.js';
import { checksOf } from '../../model/steps.js';
import type { TimedRequest } from '../../workloads/driver.js';
import { driverFor } from '../../workloads/index.js';
import { vetChecks } from '../rollout/checks/vet.js';
import type { Runtime } from '../shared/attempt.js';
import type { ClusterChecker } from '../shared/check-cluster.js';
import type { Context } from '../shared/context.js';
import { SNAPSHOT_PERMISSIONS } from '../shared/undo-snapshot.js';

export type Planner = Context & Pick<Runtime, 'config' | 'namespaces' | 'keys'> & { checker: ClusterChecker };

/** The worker's rights for a stage's rollout and for its undo, and whether its checks can run. */
export async function vetRollout(planner: Planner, request: TimedRequest, exists: boolean): Promise<Finding[]> {
  const { checker, config, signal } = planner;
  const { namespace, target, manifest } = request;
  checkVerifiable(request.steps ?? [], config.approvals);
  const permissions = driverFor(target).permissions({ ...request, manifestKind: manifest?.kind });
  await checker.check(planner, { namespace, permissions: { ...permissions, ...SNAPSHOT_PERMISSIONS } });
  // The undo of a stage that creates its workload deletes it.
  if (!exists) await checker.check(planner, { namespace, permissions: { [target.kind]: ['delete'] } });
  return checksOf(request).length > 0 ? (await vetChecks(request, config, signal)).findings : [];
}
