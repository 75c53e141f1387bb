import type { Client } from '@temporalio/client';
import { valueAt } from '../../model/json.js';
import { withDeadline } from '../../temporal/connection.js';
import { stanceOf } from '../../temporal/held.js';
import type { RunInfo } from '../../temporal/runs.js';
import { queryStatus } from '../../temporal/status-query.js';
import { hasStages } from '../../model/workflow-contract.js';

/** A start supersedes a held pipeline. Attaching would only show the old failure, whose cause may have gone. */
export async function isHeldPipeline(client: Client, { type, workflowId }: RunInfo): Promise<boolean> {
  return hasStages(type) && ['held', 'children-held'].includes(await stanceOf(client, workflowId));
}

/** No new run can supersede a held pipeline under a fixed id, so repeating the request retries its failed stages. */
export async function retryHeld(client: Client, run: RunInfo, input: object): Promise<void> {
  if (!(await isHeldPipeline(client, run))) return;
  const handle = client.workflow.getHandle(run.workflowId);
  const { stages = [] } = await withDeadline(client, () => queryStatus(handle));
  const sender = { actor: valueAt(input, ['actor']), reason: 'the same request was made again' };
  for (const stage of new Set(stages.flatMap(({ name, waitingFor }) => (waitingFor === 'resume' ? name : []))))
    await withDeadline(client, () => handle.signal('retry', { stage, ...sender }));
  for (const { id, waitingFor } of stages)
    if (id && waitingFor === 'pods')
      await withDeadline(client, () => client.workflow.getHandle(id).signal('resume', sender));
}
