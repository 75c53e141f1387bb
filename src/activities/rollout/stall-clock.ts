import type { Progress } from '../../model/result.js';
import type { Waiting } from '../../planning/scaling/verdict.js';

/** A longer gap between two looks means that the worker or the API server was away, which is not the pods' fault. */
const LONGEST_TICK_MS = 2000;

/** Measures the time without progress. A pod that keeps turning ready and unready is no progress. */
export class StallClock {
  #stalledMs: number;
  #mostReady: number;
  #fewestOld = Infinity;
  #lastTick = Date.now();

  constructor(earlier: Progress | undefined) {
    this.#stalledMs = earlier?.stalledMs ?? 0;
    this.#mostReady = earlier?.mostReady ?? 0;
  }

  tick({ counts: { old, new: fresh }, verifying }: Waiting): number {
    const now = Date.now();
    if (!verifying) this.#stalledMs += Math.min(LONGEST_TICK_MS, now - this.#lastTick);
    this.#lastTick = now;
    const oldPodWent = this.#fewestOld !== Infinity && old.pods < this.#fewestOld;
    if (fresh.ready > this.#mostReady || oldPodWent) this.restart();
    this.#mostReady = Math.max(this.#mostReady, fresh.ready);
    this.#fewestOld = Math.min(this.#fewestOld, old.pods);
    return this.#stalledMs;
  }

  restart(): void {
    this.#stalledMs = 0;
    this.#lastTick = Date.now();
  }

  reading(): Pick<Progress, 'stalledMs' | 'mostReady'> {
    return { stalledMs: this.#stalledMs, mostReady: this.#mostReady };
  }
}
