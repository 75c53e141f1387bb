import type { ReleaseRequest } from '../../manifests/release-request.js';
import type { Request } from '../../model/request.js';
import type { SchedulerRequest } from '../../model/scheduler-request.js';
import { formatTarget } from '../../model/target.js';
import type { WorkflowType } from '../../model/workflow-contract.js';

/** A workflow to start: its input, which has been checked, and what identifies the request. */
export interface Work {
  type: WorkflowType;
  input: object;
  /** A pipeline may have none. */
  namespace: string | null;
  /** A scheduler may be named by its pods' labels instead. */
  target: string | null;
  digest: string;
  title: string;
}

export function rolloutWork(input: object, { namespace, digest, ...request }: Request): Work {
  const target = formatTarget(request.target);
  return { type: 'rollout', input, namespace, target, digest, title: target };
}

export function schedulerUpgradeWork(input: object, { namespace, digest, ...request }: SchedulerRequest): Work {
  const target = request.target ? formatTarget(request.target) : null;
  return { type: 'schedulerUpgrade', input, namespace, target, digest, title: target ?? 'a scheduler' };
}

export function pipelineWork(input: { namespace?: unknown }, { name, digest }: { name: string; digest: string }): Work {
  const namespace = typeof input.namespace === 'string' ? input.namespace : null;
  return { type: 'pipeline', input, namespace, target: `pipeline/${name}`, digest, title: `pipeline/${name}` };
}

export function releaseWork(input: object, { name, namespace, digest }: ReleaseRequest): Work {
  return { type: 'release', input, namespace, target: `release/${name}`, digest, title: `release/${name}` };
}
