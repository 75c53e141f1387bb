// One loop reads each thing from Temporal for all who watch it, and only while someone does.
import { EventEmitter, once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Pulse } from '../api.js';
import { faultOf } from './refusals.js';

const PERIOD_MS = 750;
/** Between two reads, however slow they are. */
const REST_MS = 200;
const OVERDUE_MS = 8000;
const OVERDUE = { message: 'Temporal is slow to answer.', remedy: 'Check it with: rollward doctor' };

export class Feed<Value> {
  /** The same object for as long as the reads give the same. */
  value: Value | undefined;
  watchers = 0;
  #json: string | undefined;
  #pulse: Pulse = { readAt: null, fault: null };
  #readingSince: number | undefined;
  readonly #reads = new EventEmitter().setMaxListeners(0);

  get pulse(): Pulse {
    const isOverdue = Date.now() - (this.#readingSince ?? Infinity) > OVERDUE_MS;
    return { ...this.#pulse, fault: this.#pulse.fault ?? (isOverdue ? OVERDUE : null) };
  }

  /** Resolves after the next read, or when the time is over. */
  async next(timeoutMs: number): Promise<void> {
    await once(this.#reads, 'read', { signal: AbortSignal.timeout(timeoutMs) }).catch(() => undefined);
  }

  /** It rests before it looks for watchers, so that a page which reloads over and over causes no more reads. */
  async whileWatched(read: () => Promise<Value>, onIdle: () => void): Promise<void> {
    do {
      const began = (this.#readingSince = Date.now());
      try {
        const value = await read();
        const json = JSON.stringify(value);
        if (json !== this.#json) [this.value, this.#json] = [value, json];
        this.#pulse = { readAt: new Date().toISOString(), fault: null };
      } catch (thrown) {
        this.#pulse = { ...this.#pulse, fault: faultOf(thrown) };
      }
      this.#readingSince = undefined;
      this.#reads.emit('read');
      await sleep(Math.max(REST_MS, began + PERIOD_MS - Date.now()));
    } while (this.watchers > 0);
    onIdle();
  }
}

export class Feeds<Value> {
  readonly #byKey = new Map<string, Feed<Value>>();

  /** The key's feed is kept current while `use` runs. `open` is called only for its first watcher. */
  async watch(key: string, open: () => () => Promise<Value>, use: (feed: Feed<Value>) => Promise<void>): Promise<void> {
    const feed = this.#byKey.get(key) ?? new Feed<Value>();
    feed.watchers++;
    if (!this.#byKey.has(key)) {
      this.#byKey.set(key, feed);
      void feed.whileWatched(open(), () => this.#byKey.delete(key));
    }
    try {
      await use(feed);
    } finally {
      feed.watchers--;
    }
  }
}
