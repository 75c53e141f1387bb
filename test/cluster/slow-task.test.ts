import proto from '@temporalio/proto';
import { expect } from 'vitest';
import { RunReader } from '../../src/client/shared/run-reader.js';
import { test } from '../support/world.js';

test.for([
  ['run out of time', 'SlowWorker'],
  ['fail', 'Unexpected'],
] as const)('a workflow whose tasks %s has the finding %s', async ([fate, code], { world }) => {
  world.cluster = world.namespace;
  world.taskTimeoutMs = 1000;
  const { handle } = await world.start({ target: 'deploy/web', restart: true });
  world.atEnd(() => handle.terminate());
  const { workflowService } = world.client;
  const asWorker = { namespace: 'default', identity: 'test' };
  for (let attempt = 1; attempt <= 3; attempt++) {
    const { taskToken } = await world.client.withDeadline(Date.now() + 60_000, () =>
      workflowService.pollWorkflowTaskQueue({
        ...asWorker,
        taskQueue: { name: world.taskQueue },
      }),
    );
    // As a real worker does, it reports only the first of a series.
    if (fate === 'fail' && attempt === 1)
      await workflowService.respondWorkflowTaskFailed({
        ...asWorker,
        taskToken,
        cause:
          proto.temporal.api.enums.v1.WorkflowTaskFailedCause
            .WORKFLOW_TASK_FAILED_CAUSE_WORKFLOW_WORKER_UNHANDLED_FAILURE,
        failure: { message: 'no' },
      });
  }
  const { findings } = await new RunReader(world.client, await handle.describe()).read();
  expect(findings.map((finding) => finding.code)).toEqual([code]);
});
