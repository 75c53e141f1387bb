import { setTimeout as sleep } from 'node:timers/promises';
import type { KubeApi } from './api.js';
import { ApiError } from './api-error.js';

const PATIENCE_MS = 60_000;

/**
 * A creation has no resourceVersion to be fenced by, so one that came too late has to take itself back. By then its
 * attempt has been cancelled, and nobody would retry it. So both parts ignore that, and the second outwaits an outage.
 */
export async function createOrTakeBack<T>(
  client: KubeApi,
  create: (api: KubeApi) => Promise<T>,
  takeBackIfLate: (api: KubeApi, created: T) => Promise<boolean>,
): Promise<{ created: T; late: boolean }> {
  const api = client.until(new AbortController().signal);
  const created = await create(api);
  for (const deadline = Date.now() + PATIENCE_MS; ; await sleep(500)) {
    try {
      return { created, late: await takeBackIfLate(api, created) };
    } catch (thrown) {
      if (!(thrown instanceof ApiError && thrown.isTransient) || Date.now() > deadline) throw thrown;
    }
  }
}
