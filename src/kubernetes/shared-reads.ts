interface Line {
  current: Promise<unknown>;
  next?: Promise<unknown>;
}

/** All who ask while a read is under way share the one after it, so no answer is older than its question. */
export class SharedReads {
  readonly #lines = new Map<string, Line>();

  read<T>(key: string, fetch: () => Promise<T>): Promise<T> {
    const start = (): Promise<T> => this.#start(key, fetch);
    const line = this.#lines.get(key);
    return line ? ((line.next ??= line.current.then(start, start)) as Promise<T>) : start();
  }

  #start<T>(key: string, fetch: () => Promise<T>): Promise<T> {
    const current = fetch();
    const line: Line = { current };
    const end = (): void => {
      if (!line.next) this.#lines.delete(key);
    };
    this.#lines.set(key, line);
    current.then(end, end);
    return current;
  }
}
