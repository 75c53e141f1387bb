import type { Client, WorkflowExecutionDescription } from '@temporalio/client';
import {
  decodeFromPayloadsAtIndex,
  decodeOptionalFailureToOptionalError,
} from '@temporalio/common/internal/internal-non-workflow';
import type { temporal } from '@temporalio/proto';
import { WRONG_CLUSTER } from '../../model/cluster-identity.js';
import type { Finding } from '../../model/findings.js';
import { WORKER_SHUTDOWN } from '../../model/heartbeat.js';
import type { Progress, Status } from '../../model/result.js';

/** Adds that a worker on the wrong cluster refused an activity. Temporal retries that, so the workflow never knows. */
export async function withRefusal(client: Client, run: WorkflowExecutionDescription, status: Status): Promise<Status> {
  const refused = run.raw.pendingActivities?.find(
    (pending) => pending.lastFailure?.applicationFailureInfo?.type === WRONG_CLUSTER && !isWorkingAgain(pending),
  );
  if (!refused) return status;
  const details = refused.lastFailure?.applicationFailureInfo?.details?.payloads;
  const findings = await decodeFromPayloadsAtIndex<Finding[]>(client.options.loadedDataConverter, 0, details);
  const message = 'Waiting for a worker on the right cluster.';
  return { ...status, message, findings: [...status.findings, ...findings] };
}

/** What the running activity last reported, or why it is being retried. */
export async function activityMessage(client: Client, run: WorkflowExecutionDescription): Promise<string | undefined> {
  const pending = run.raw.pendingActivities?.at(-1);
  const payloads = pending?.heartbeatDetails?.payloads;
  const converter = client.options.loadedDataConverter;
  const progress = await decodeFromPayloadsAtIndex<Progress | undefined>(converter, 0, payloads);
  const failure = pending?.lastFailure;
  const wasHandedOver = failure?.applicationFailureInfo?.type === WORKER_SHUTDOWN && pending?.lastStartedTime;
  const isOver = wasHandedOver || (progress?.message && pending && isWorkingAgain(pending));
  if (failure?.applicationFailureInfo && !isOver)
    return `Retrying: ${(await decodeOptionalFailureToOptionalError(converter, failure))?.message ?? ''}`;
  return progress?.message;
}

/** Temporal still shows an activity's last failure while the next attempt runs. */
function isWorkingAgain(pending: temporal.api.workflow.v1.IPendingActivityInfo): boolean {
  const { lastStartedTime, lastHeartbeatTime, lastAttemptCompleteTime } = pending;
  return Boolean(lastStartedTime) && Number(lastHeartbeatTime?.seconds) > Number(lastAttemptCompleteTime?.seconds);
}
