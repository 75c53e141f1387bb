import { setTimeout as sleep } from 'node:timers/promises';
import type { KubeApi } from './api.js';
import { ApiError } from './api-error.js';

const RETRY_FOR_MS = 60_000;

/**
 * A creation has no resourceVersion to make it conditional, so its sender checks afterwards, and deletes an object that
 * came too late. By then the activity has been cancelled and will not be retried. So both calls ignore cancellation, and
 * `takeBackIfLate` is repeated through an outage.
 */
export async function createOrTakeBack<T>(
  client: KubeApi,
  create: (api: KubeApi) => Promise<T>,
  takeBackIfLate: (api: KubeApi, created: T) => Promise<boolean>,
): Promise<{ created: T; late: boolean }> {
  const api = client.until(new AbortController().signal);
  const created = await create(api);
  for (const deadline = Date.now() + RETRY_FOR_MS; ; await sleep(500)) {
    try {
      return { created, late: await takeBackIfLate(api, created) };
    } catch (thrown) {
      if (!(thrown instanceof ApiError && thrown.isTransient) || Date.now() > deadline) throw thrown;
    }
  }
}
