import { createParser } from 'eventsource-parser';
import { PULSE_MS, type StreamEvent } from '../../api.js';
import { NO_ANSWER, parseAnswer, Refused, send } from './http.js';

/** A connection that is cut with no goodbye, as when a laptop sleeps, shows only as silence. */
const LONGEST_SILENCE_MS = 4 * PULSE_MS;

type News<Value> = Exclude<StreamEvent<Value>, { event: 'refusal' }>;

/** The events of one connection. It throws if the server refuses or falls silent, or if the answer is no stream. */
export async function* eventsOf<Value>(path: string, signal: AbortSignal): AsyncGenerator<News<Value>> {
  const connection = new AbortController();
  const hangUp = (): void => connection.abort();
  let silence = setTimeout(hangUp, LONGEST_SILENCE_MS);
  const received: StreamEvent<Value>[] = [];
  const parser = createParser({
    onEvent: ({ event, data }) => received.push({ event, data: parseAnswer(data) } as StreamEvent<Value>),
  });
  try {
    const { body, headers } = await send(path, AbortSignal.any([signal, connection.signal]));
    // A proxy's own page would otherwise pass for a stream that has no news.
    if (!headers.get('content-type')?.startsWith('text/event-stream')) throw new Refused(0, NO_ANSWER);
    const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
    for (let chunk = await reader?.read(); chunk && !chunk.done; chunk = await reader?.read()) {
      clearTimeout(silence);
      silence = setTimeout(hangUp, LONGEST_SILENCE_MS);
      parser.feed(chunk.value);
      for (const event of received.splice(0)) {
        if (event.event === 'refusal') throw new Refused(event.data.status, event.data);
        yield event;
      }
    }
  } finally {
    clearTimeout(silence);
    hangUp();
  }
}
