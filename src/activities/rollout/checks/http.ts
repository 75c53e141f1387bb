import type { WorkerConfig } from '../../../model/worker-config.js';
import { allowedUrl, isToBeFollowed, judgeStatus } from '../../../planning/checks/http.js';
import { inconclusive, type Reading } from '../../../planning/checks/reading.js';
import { exchange, NoAnswer } from './exchange.js';

const MOST_REDIRECTS = 5;

/** Throws a `Problem` for a URL or a redirect that is not allowed, before anything is sent there. */
export async function probe(
  { url: first, status: expected }: { url: string; status?: number },
  config: WorkerConfig,
  signal?: AbortSignal,
): Promise<Reading> {
  const { caFile, timeout } = config.http ?? {};
  let url = allowedUrl(first, config);
  try {
    for (let redirects = 0; redirects <= MOST_REDIRECTS; redirects++) {
      const { status, location } = await exchange({ url, caFile, timeout, signal });
      if (location === undefined || !isToBeFollowed(status, expected)) return judgeStatus(url.host, status, expected);
      url = allowedUrl(location, config, url);
    }
    return inconclusive(`The URL redirects more than ${MOST_REDIRECTS} times.`);
  } catch (thrown) {
    if (thrown instanceof NoAnswer) return inconclusive(`${url.host} ${thrown.message}.`);
    throw thrown;
  }
}
