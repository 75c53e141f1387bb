import { setTimeout as sleep } from 'node:timers/promises';

/** Polls until `probe` gives something truthy. */
export async function eventually<T>(what: string, probe: () => T | Promise<T>, timeoutMs = 60_000, everyMs = 100) {
  for (const deadline = Date.now() + timeoutMs; Date.now() < deadline; await sleep(everyMs)) {
    const value = await probe();
    if (value) return value;
  }
  throw new Error(`Timed out waiting until ${what}`);
}
