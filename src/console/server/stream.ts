// A feed, as one person may see it, in server-sent events.
import type { Context } from 'hono';
import { streamSSE } from 'hono/streaming';
import { PULSE_MS, type StreamEvent } from '../api.js';
import type { Feed, Feeds } from './feed.js';
import { Refused } from './refusals.js';
import type { OpenSession } from './sessions.js';

/** Each run that is watched costs Temporal its own reads. */
const MOST_STREAMS = 64;

export interface Subject<Value, View> {
  feeds: Feeds<Value>;
  key: string;
  open: () => () => Promise<Value>;
  /** It may throw `Refused`, which ends the stream. */
  viewOf: (value: Value) => View;
}

/** `checkSession` throws once the session has ended, and is called before each event. */
export function streamOf<Value, View>(
  context: Context,
  checkSession: () => OpenSession,
  { feeds, key, open, viewOf }: Subject<Value, View>,
): Response {
  const session = checkSession();
  // Nobody would read this stream, or ever close it.
  if (context.req.method === 'HEAD') return context.body(null);
  if (session.streams >= MOST_STREAMS) throw new Refused(429, 'Too many pages are open.', 'Close some of them.');
  session.streams++;
  // For nginx, which would otherwise hold the events back.
  context.header('X-Accel-Buffering', 'no');
  return streamSSE(context, async (stream) => {
    const send = ({ event, data }: StreamEvent<View>): Promise<void> =>
      stream.writeSSE({ event, data: JSON.stringify(data) });
    try {
      await feeds.watch(key, open, async (feed) => {
        const nextEvent = eventsOf(feed, viewOf);
        if (feed.value === undefined) await feed.next(PULSE_MS);
        for (; !stream.aborted && !context.req.raw.signal.aborted; await feed.next(PULSE_MS)) {
          checkSession();
          await send(nextEvent());
        }
      });
    } catch (thrown) {
      if (!(thrown instanceof Refused)) throw thrown;
      await send({ event: 'refusal', data: { ...thrown.refusal, status: thrown.status } });
    } finally {
      session.streams--;
    }
  });
}

/** A change that this person may not see is no news to them. */
function eventsOf<Value, View>(feed: Feed<Value>, viewOf: (value: Value) => View): () => StreamEvent<View> {
  let sent: { value: Value | undefined; json: string } | undefined;
  return () => {
    const { value, pulse } = feed;
    if (sent && sent.value === value) return { event: 'pulse', data: pulse };
    const view = value === undefined ? null : viewOf(value);
    const json = JSON.stringify(view);
    const isNews = json !== sent?.json;
    sent = { value, json };
    return isNews ? { event: 'data', data: { ...pulse, value: view } } : { event: 'pulse', data: pulse };
  };
}
