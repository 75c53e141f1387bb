import type { Client, WorkflowExecutionDescription } from '@temporalio/client';
import { stanceOf } from '../../temporal/held.js';
import { valueAt } from '../../model/json.js';
import { queryStatus } from '../../temporal/status-query.js';
import { promptly } from '../../temporal/connection.js';

/** Attaching to one would only repeat its failure, whose cause may have gone. A new run supersedes it. */
export async function isHeldPipeline(
  client: Client,
  { type, workflowId }: WorkflowExecutionDescription,
): Promise<boolean> {
  return type === 'pipeline' && ['held', 'children-held'].includes(await stanceOf(client, workflowId));
}

/** Under a fixed id there can be no successor, so the same request tries what has failed again. */
export async function retryHeld(client: Client, run: WorkflowExecutionDescription, input: object): Promise<void> {
  if (!(await isHeldPipeline(client, run))) return;
  const handle = client.workflow.getHandle(run.workflowId);
  const { stages = [] } = await promptly(client, () => queryStatus(handle));
  const sender = { actor: valueAt(input, ['actor']), reason: 'the same request was made again' };
  for (const stage of new Set(stages.flatMap(({ name, waitingFor }) => (waitingFor === 'resume' ? name : []))))
    await promptly(client, () => handle.signal('retry', { stage, ...sender }));
  for (const { id, waitingFor } of stages)
    if (id && waitingFor === 'pods')
      await promptly(client, () => client.workflow.getHandle(id).signal('resume', sender));
}
