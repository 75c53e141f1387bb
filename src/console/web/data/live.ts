import { replaceEqualDeep } from '@tanstack/react-query';
import { useEffect, useState } from 'react';
import type { Live } from '../../api.js';
import { NO_ANSWER, Refused } from './http.js';
import { checkSession } from './queries.js';
import { eventsOf } from './stream.js';

export interface Followed<Value> extends Live<Value> {
  /** The server will not give this value, so it is no longer followed. */
  refusal?: Refused;
}

const RECONNECT_MS = 1000;
const HIDDEN_POLL_MS = 5000;
const FINAL_STATUSES = [400, 403, 404];
/** A browser allows six connections to a server for all its tabs. With all six in streams, no action could be sent. */
const MOST_KEPT = 4;

/** Counts the streams of all tabs, and tells `use` whether its own may stay open. */
async function withConnection(use: (mayKeep: boolean) => Promise<void>): Promise<void> {
  await navigator.locks.request('stream', { mode: 'shared' }, async () => {
    const { held = [] } = await navigator.locks.query();
    await use(held.length <= MOST_KEPT);
  });
}

/** Ends early when the tab is shown or hidden. */
function pause(milliseconds: number): Promise<void> {
  return new Promise((resolve) => {
    const signal = AbortSignal.timeout(milliseconds);
    signal.addEventListener('abort', () => resolve());
    document.addEventListener('visibilitychange', () => resolve(), { signal });
  });
}

async function follow<Value>(
  path: string,
  signal: AbortSignal,
  update: (news: Partial<Followed<Value>>) => void,
): Promise<void> {
  async function read(mayKeep: boolean): Promise<void> {
    for await (const { event, data } of eventsOf<Value>(path, signal)) {
      // After a restart the server has no value at first. The one on the screen stays, with its own time.
      const isEmpty = data.readAt === null || (event === 'data' && data.value === null);
      if (!isEmpty) update(data);
      else if (data.fault) update({ fault: data.fault });
      if ((document.hidden || !mayKeep) && (!isEmpty || data.fault)) break;
    }
  }

  for (; !signal.aborted; await pause(document.hidden ? HIDDEN_POLL_MS : RECONNECT_MS)) {
    try {
      await withConnection(read);
    } catch (thrown) {
      const refusal = thrown instanceof Refused ? thrown : undefined;
      if (refusal && FINAL_STATUSES.includes(refusal.status)) return update({ refusal });
      if (refusal?.status === 401) checkSession();
      update({ fault: refusal ?? NO_ANSWER });
    }
  }
}

/** Follows a stream, and connects again whenever it breaks. Give the component a `key` if `path` can change. */
export function useLive<Value>(path: string): Followed<Value> {
  const [followed, setFollowed] = useState<Followed<Value>>({ value: null, readAt: null, fault: null });
  useEffect(() => {
    const following = new AbortController();
    const { signal } = following;
    void follow<Value>(path, signal, (news) => {
      // What has not changed keeps its identity, so React draws only the rest.
      if (!signal.aborted) setFollowed((before) => replaceEqualDeep(before, { ...before, ...news }));
    });
    return () => following.abort();
  }, [path]);
  return followed;
}
