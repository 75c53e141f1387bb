import type { Client, WorkflowExecutionDescription } from '@temporalio/client';
import { decodeFromPayloadsAtIndex } from '@temporalio/common/internal/internal-non-workflow';
import { WRONG_CLUSTER } from '../../model/cluster-identity.js';
import type { Finding } from '../../model/findings.js';
import type { Status } from '../../model/result.js';

/** Adds that a worker on the wrong cluster refused an activity. Temporal retries that, so the workflow never knows. */
export async function withRefusal(
  client: Client,
  { raw }: WorkflowExecutionDescription,
  status: Status,
): Promise<Status> {
  const refused = raw.pendingActivities?.find(
    ({ lastFailure, lastStartedTime, lastHeartbeatTime, lastAttemptCompleteTime }) =>
      lastFailure?.applicationFailureInfo?.type === WRONG_CLUSTER &&
      // Temporal still shows the failure while a worker on the right cluster runs the next attempt.
      !(lastStartedTime && Number(lastHeartbeatTime?.seconds) > Number(lastAttemptCompleteTime?.seconds)),
  );
  if (!refused) return status;
  const findings = await decodeFromPayloadsAtIndex<Finding[]>(
    client.options.loadedDataConverter,
    0,
    refused.lastFailure?.applicationFailureInfo?.details?.payloads,
  );
  return {
    ...status,
    message: 'Waiting for a worker on the right cluster.',
    findings: [...status.findings, ...findings],
  };
}
