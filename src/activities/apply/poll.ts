import { setTimeout as sleep } from 'node:timers/promises';
import type { KubeApi } from '../../kubernetes/api.js';

const LONGEST_PAUSE_MS = 1000;

/** Asks ever less often until there is an answer, and gives `undefined` if there is none in time. */
export async function poll<T>(
  { signal }: KubeApi,
  patienceMs: number,
  ask: () => Promise<T | undefined | false>,
): Promise<T | undefined> {
  const deadline = Date.now() + patienceMs;
  for (let pauseMs = 50; ; pauseMs = Math.min(LONGEST_PAUSE_MS, pauseMs * 1.5)) {
    const answer = await ask();
    if (answer) return answer;
    if (Date.now() >= deadline) return undefined;
    await sleep(pauseMs, undefined, { signal });
  }
}
