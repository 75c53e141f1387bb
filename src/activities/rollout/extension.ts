import type { KubeApi } from '../../kubernetes/api.js';
import type { Fence } from '../../lock/fence.js';
import type { Made, LockRecord, Resolution } from '../../lock/lease.js';
import type { Reports } from '../../model/extensions.js';
import type { Finding } from '../../model/findings.js';
import type { Target } from '../../model/target.js';
import type { WorkflowRef } from '../../model/workflow-contract.js';
import type { TimedRequest } from '../../workloads/driver.js';
import type { OpenSession } from './session.js';

export interface Resolving {
  api: KubeApi;
  request: TimedRequest;
  /** What the engine has resolved so far. */
  resolution: Resolution;
  /** The lock that this rollout would take over, and whether that was for the same request. */
  lock: LockRecord | undefined;
  isResumed: boolean;
}

/** The activities' half of an extension. `activities/extensions.ts` lists them, and each sees every rollout. */
export interface Extension {
  /** In the pre-flight: returns what the lock has to keep, or throws the `Problem` that refuses the rollout. */
  resolve?(resolving: Resolving): Promise<{ resolution?: Partial<Resolution>; findings?: Finding[] }>;
  /** The change that the drivers are to make. */
  amendRequest?(api: KubeApi, request: TimedRequest, resolution: Resolution): Promise<Partial<TimedRequest>>;
  report?(resolution: Resolution): Reports;
  /** The pre-flight has passed, and the lock is about to be taken. */
  afterPreflight?(api: KubeApi, workflow: WorkflowRef, request: TimedRequest, targets: Target[]): Promise<void>;
  beforeBegin?(session: OpenSession, request: TimedRequest): Promise<void>;
  afterBegin?(api: KubeApi, request: TimedRequest): Promise<void>;
  /** At the end: whether an object that was made under the lock stays. If not, it is deleted next. */
  keeps?(fence: Fence, made: Made): Promise<boolean>;
  /** `recover` has no request, and so cannot run the workflow's half. These two go by the lock instead. */
  beforeRevert?(api: KubeApi, record: LockRecord): Promise<Finding[]>;
  skippedByRecover?(record: LockRecord): Finding[];
}
