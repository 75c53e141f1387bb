interface Read {
  startedAt: number;
  answer: Promise<unknown>;
}

/** How long an answer is kept for callers who asked before the read began, but have been queued since. */
const KEPT_MS = 5000;

/** Lets callers share a read, but only one that began after they asked. Times are those of `performance.now()`. */
export class SharedReads {
  readonly #latest = new Map<string, Read>();

  async read<T>(key: string, fetch: () => Promise<T>, askedAt = performance.now()): Promise<T> {
    const earlier = this.#latest.get(key);
    // All who ask while a read is under way share the one after it.
    if (earlier && earlier.startedAt <= askedAt) await earlier.answer.catch(() => undefined);
    const latest = this.#latest.get(key);
    return (latest && latest.startedAt > askedAt ? latest : this.#start(key, fetch)).answer as Promise<T>;
  }

  #start(key: string, fetch: () => Promise<unknown>): Read {
    const read = { startedAt: performance.now(), answer: fetch() };
    const forget = (): void => {
      if (this.#latest.get(key) === read) this.#latest.delete(key);
    };
    this.#latest.set(key, read);
    read.answer.then(() => setTimeout(forget, KEPT_MS).unref(), forget);
    return read;
  }
}
