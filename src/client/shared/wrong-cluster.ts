import type { Client, WorkflowExecutionDescription } from '@temporalio/client';
import { decodeFromPayloadsAtIndex } from '@temporalio/common/internal/internal-non-workflow';
import { WRONG_CLUSTER } from '../../model/cluster-identity.js';
import type { Finding } from '../../model/findings.js';
import type { Status } from '../../model/result.js';

/** Adds the refusal of a worker on another cluster. A workflow does not hear of an attempt that is retried. */
export async function withRefusal(
  client: Client,
  { raw }: WorkflowExecutionDescription,
  status: Status,
): Promise<Status> {
  const refused = raw.pendingActivities?.find(
    ({ lastFailure, lastStartedTime, lastHeartbeatTime, lastAttemptCompleteTime }) =>
      lastFailure?.applicationFailureInfo?.type === WRONG_CLUSTER &&
      // The failure stays on show while a right worker is at work.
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
