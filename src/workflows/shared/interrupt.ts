import { CancellationScope, condition, sleep } from '@temporalio/workflow';
import { isVerdict } from './stops.js';

export const INTERRUPTED = Symbol('interrupted');

/** Runs `work`, and cancels it when `interrupted` comes true. Work that finishes anyway keeps its result. */
export async function unless<T>(interrupted: () => boolean, work: () => Promise<T>): Promise<T | typeof INTERRUPTED> {
  if (interrupted()) return INTERRUPTED;
  const scope = new CancellationScope();
  const state = { done: false };
  const result = scope.run(work);
  const markDone = (): void => {
    state.done = true;
  };
  result.then(markDone, markDone);
  await condition(() => state.done || interrupted());
  if (state.done) return result;
  scope.cancel();
  try {
    return await result;
  } catch (thrown) {
    // On a dead worker the cancellation ends as a timeout. The fence deals with an attempt that lives on.
    if (isVerdict(thrown)) throw thrown;
    return INTERRUPTED;
  }
}

/** Returns the function that cancels the timer. */
export function startTimer(until: number, summary: string, onTime: () => unknown): () => void {
  const state = { cancelled: false };
  const timer = (): Promise<void> => sleep(Math.max(1, until - Date.now()), { summary });
  void unless(() => state.cancelled, timer).then(() => state.cancelled || onTime());
  return () => {
    state.cancelled = true;
  };
}
