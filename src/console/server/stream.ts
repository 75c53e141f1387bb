// A feed, as one person may see it, in server-sent events.
import type { Context } from 'hono';
import { streamSSE } from 'hono/streaming';
import { PULSE_MS, type Pulse, type StreamEvent } from '../api.js';
import type { Feeds } from './feed.js';
import { Refused } from './refusals.js';
import type { OpenSession } from './sessions.js';

/** Each run that is watched costs Temporal its own reads. */
const MOST_STREAMS = 64;

export interface Subject<Value, View> {
  feeds: Feeds<Value>;
  key: string;
  open: () => () => Promise<Value>;
  /** All that `viewOf` goes by, beside the value. */
  audience: unknown;
  /** It may throw `Refused`, which ends the stream. */
  viewOf: (value: Value) => View;
}

/** `checkSession` throws once the session has ended, and is called before each event. */
export function streamOf<Value, View>(
  context: Context,
  checkSession: () => OpenSession,
  { feeds, key, open, audience, viewOf }: Subject<Value, View>,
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
    /** The value's bytes are shared among the viewers, and not copied. */
    const sendData = async (value: Buffer, pulse: Pulse): Promise<void> => {
      const opening = `event: data\ndata: ${JSON.stringify(pulse).slice(0, -1)},"value":`;
      for (const part of [opening, value, '}\n\n']) await stream.write(part);
    };
    try {
      await feeds.watch(key, open, async (feed) => {
        if (feed.pulse.readAt === null) await feed.next(PULSE_MS);
        for (
          let sent: Buffer | undefined;
          !stream.aborted && !context.req.raw.signal.aborted;
          await feed.next(PULSE_MS)
        ) {
          checkSession();
          const view = feed.viewFor(JSON.stringify(audience), viewOf);
          // A change that this person may not see is no news to them.
          await (sent?.equals(view) ? send({ event: 'pulse', data: feed.pulse }) : sendData(view, feed.pulse));
          sent = view;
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
