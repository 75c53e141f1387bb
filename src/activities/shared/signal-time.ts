import { Context as ActivityContext } from '@temporalio/activity';

export interface SignalRef {
  name: string;
  /** Its place among the run's signals of that name, from 0. */
  index: number;
}

/** When Temporal received a signal of the calling run. Workflow code knows only when a worker got round to it. */
export async function findSignalTime({ name, index }: SignalRef): Promise<{ receivedAt: number }> {
  const { client, info } = ActivityContext.current();
  const { workflowId = '', runId } = info.workflowExecution ?? {};
  const { events } = await client.workflow.getHandle(workflowId, runId).fetchHistory();
  const signals = events?.filter((event) => event.workflowExecutionSignaledEventAttributes?.signalName === name);
  const time = signals?.[index]?.eventTime;
  if (!time) throw new Error(`The history has no signal ${name} at place ${index}.`);
  return { receivedAt: Number(time.seconds) * 1000 + Math.floor((time.nanos ?? 0) / 1e6) };
}
