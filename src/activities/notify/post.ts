import { Context as ActivityContext } from '@temporalio/activity';
import { decodeFromPayloadsAtIndex } from '@temporalio/common/internal/internal-non-workflow';
import { maskValue } from '../../audit/mask.js';
import { type Notification, OUTBOX_SIGNAL, OUTBOX_TYPE, outboxId } from '../../model/notifications.js';
import { taskQueueOf } from '../../model/workflow-contract.js';

/** Gives one run's notifications to its story's outbox, and starts that if it is not open. */
export async function postNotifications(notifications: Notification[]): Promise<void> {
  const story = notifications[0]?.story;
  if (!story) return;
  const { client, cancellationSignal } = ActivityContext.current();
  await client.withAbortSignal(cancellationSignal, async () => {
    const inputs = notifications.some(({ causes }) => causes.length > 0) ? await inputsOfThisRun() : [];
    await client.workflow.signalWithStart(OUTBOX_TYPE, {
      workflowId: outboxId(story),
      taskQueue: taskQueueOf(story.cluster),
      // How long a killed worker can delay a delivery.
      workflowTaskTimeout: '2s',
      signal: OUTBOX_SIGNAL,
      signalArgs: [notifications.map((notification) => masked(notification, inputs))],
    });
  });
}

/** A channel has more readers than a history, so sentences are masked as in an audit record, by the run's own values. */
export function masked(notification: Notification, inputs: unknown[]): Notification {
  const { story, approval, message, causes } = notification;
  const said = { reason: story.reason, decisions: { reason: approval?.reason }, message, findings: causes };
  const safe = maskValue({ input: inputs, ...said });
  return {
    ...notification,
    story: { ...story, reason: safe.reason },
    approval: approval && { ...approval, ...safe.decisions },
    message: safe.message,
    causes: safe.findings,
  };
}

/** The input, and what an earlier run handed on. As part of the task they would be in the history once more. */
async function inputsOfThisRun(): Promise<unknown[]> {
  const { client, info } = ActivityContext.current();
  const { namespace, loadedDataConverter } = client.options;
  const request = { namespace, execution: info.workflowExecution, maximumPageSize: 1 };
  const { history } = await client.workflowService.getWorkflowExecutionHistory(request);
  const payloads = history?.events?.[0]?.workflowExecutionStartedEventAttributes?.input?.payloads;
  return Promise.all([0, 1].map((index) => decodeFromPayloadsAtIndex(loadedDataConverter, index, payloads)));
}
