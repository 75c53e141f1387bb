import type { JsonObject } from '../model/json.js';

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
