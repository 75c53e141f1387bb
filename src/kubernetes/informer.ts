import { setTimeout as sleep } from 'node:timers/promises';
import type { KubeObject } from '../model/kubernetes.js';
import type { Collection, KubeApi } from './api.js';
import { hasStatus } from './api-error.js';

export interface InformerHandlers<T> {
  /** Cuts down each object of a list as it arrives. */
  keep?: (object: T) => T;
  /** Everything that there is, at the start and after each break in the watch. */
  onList(objects: T[]): void;
  onChange(object: T, deleted: boolean): void;
  /** What was delivered may be stale, until the next `onList`. */
  onError?(error: unknown): void;
}

const SHORTEST_WATCH_MS = 500;
const LONGEST_BACKOFF_MS = 5000;

/** Lists and watches a collection until `signal` aborts, through expired watches and restarts of the server. */
export async function inform<T extends KubeObject>(
  client: KubeApi,
  collection: Collection,
  handlers: InformerHandlers<T>,
  signal: AbortSignal,
): Promise<void> {
  const api = client.until(signal);
  const pause = (ms: number): Promise<unknown> => sleep(Math.max(0, ms), undefined, { signal }).catch(() => undefined);
  let resourceVersion: string | undefined;
  let failures = 0;
  for (;;) {
    const started = Date.now();
    try {
      if (resourceVersion === undefined) {
        const list = await api.list<T>(collection, handlers.keep);
        resourceVersion = list.resourceVersion;
        handlers.onList(list.items);
      }
      await api.watch<T>(collection, resourceVersion, ({ type, object }) => {
        resourceVersion = object.metadata.resourceVersion;
        failures = 0;
        if (type !== 'BOOKMARK') handlers.onChange(object, type === 'DELETED');
      });
      await pause(started + SHORTEST_WATCH_MS - Date.now());
    } catch (thrown) {
      if (signal.aborted) return;
      resourceVersion = undefined;
      if (Date.now() - started > SHORTEST_WATCH_MS && hasStatus(thrown, 0)) failures = 0;
      handlers.onError?.(thrown);
      await pause(hasStatus(thrown, 410) && failures === 0 ? 0 : Math.min(LONGEST_BACKOFF_MS, 100 * 2 ** failures));
      failures++;
    }
  }
}
