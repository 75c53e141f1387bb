import type { JsonObject } from '../model/json.js';
import { textAt } from './payloads.js';

/** An event in Temporal's own JSON form, as `temporal workflow show -o json` prints it. */
export interface HistoryEvent extends JsonObject {
  eventId: string;
  eventTime: string;
}

export interface RunHistory {
  workflowId: string;
  runId: string;
  events: HistoryEvent[];
}

const STARTED = 'workflowExecutionStartedEventAttributes';

/** The run that continued as this one. A retry or a cron run names its predecessor too, but is a rollout of its own. */
export function earlierRunId({ events: [first] }: RunHistory): string | undefined {
  if (/RETRY|CRON/.test(textAt(first, STARTED, 'initiator') ?? '')) return undefined;
  return textAt(first, STARTED, 'continuedExecutionRunId');
}

export function laterRunId({ events }: RunHistory): string | undefined {
  return textAt(events.at(-1), 'workflowExecutionContinuedAsNewEventAttributes', 'newExecutionRunId');
}

export function taskQueueIn({ events: [first] }: RunHistory): string {
  return textAt(first, STARTED, 'taskQueue', 'name') ?? '';
}
