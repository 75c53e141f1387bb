import { createRequire } from 'node:module';
import type { HistoryEvent } from '../../audit/history.js';

interface ProtoJson {
  toJson: (type: unknown, message: object) => unknown;
}

/** The SDK's `historyToJSON` gives only text. This is its converter, from the SDK's own copy of protobufjs. */
const besideProto = createRequire(createRequire(import.meta.url).resolve('@temporalio/proto'));
const { toJson } = besideProto('protobufjs/ext/protojson') as ProtoJson;

/** An event as the client has decoded it, in Temporal's JSON form. */
export function eventToJson(event: object): HistoryEvent {
  return toJson((event as { $type: unknown }).$type, event) as HistoryEvent;
}
