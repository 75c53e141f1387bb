import { setTimeout as sleep } from 'node:timers/promises';

/** Polls until `probe` gives something truthy. By default it asks less often as the wait grows long. */
export async function eventually<T>(what: string, probe: () => T | Promise<T>, timeoutMs = 60_000, everyMs?: number) {
  const began = Date.now();
  const pauseMs = () => everyMs ?? Math.min(500, 100 + (Date.now() - began) / 4);
  for (; Date.now() < began + timeoutMs; await sleep(pauseMs())) {
    const value = await probe();
    if (value) return value;
  }
  throw new Error(`Timed out waiting until ${what}`);
}
