import { setTimeout as sleep } from 'node:timers/promises';

type Pause = number | ((waitedMs: number) => number);
const easingOff = (waitedMs: number) => Math.min(500, 100 + waitedMs / 4);

/** Polls until `probe` gives something truthy. */
export async function eventually<T>(
  what: string,
  probe: () => T | Promise<T>,
  timeoutMs = 60_000,
  everyMs: Pause = easingOff,
) {
  const began = Date.now();
  const pauseMs = () => (typeof everyMs === 'number' ? everyMs : everyMs(Date.now() - began));
  for (; Date.now() < began + timeoutMs; await sleep(pauseMs())) {
    const value = await probe();
    if (value) return value;
  }
  throw new Error(`Timed out waiting until ${what}`);
}
