import { createRequire } from 'node:module';
import type { HistoryEvent } from '../audit/history.js';

interface ProtoJson {
  toJson: (type: unknown, message: object) => unknown;
}

/**
 * The SDK's `historyToJSON` throws where npm has given `@temporalio/common` and `@temporalio/proto` a copy of
 * protobufjs each, as it does beside gRPC's older one. So this takes the converter from the copy that made the messages.
 */
const besideClient = createRequire(createRequire(import.meta.url).resolve('@temporalio/client'));
const besideProto = createRequire(besideClient.resolve('@temporalio/proto'));
const { toJson } = besideProto('protobufjs/ext/protojson') as ProtoJson;

/** An event as the client has decoded it, in Temporal's JSON form. */
export function eventToJson(event: object): HistoryEvent {
  return toJson((event as { $type: unknown }).$type, event) as HistoryEvent;
}
