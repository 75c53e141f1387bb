import { LRUCache } from 'lru-cache';

/** Shares each read among all who ask, and drops what was used least lately once it holds too much. */
export class Cache<Value> {
  readonly #entries: LRUCache<string, { stamp: string; value: Promise<Value> }>;

  /** The size of a value is that of its JSON. */
  constructor(mostCharacters = Number.MAX_SAFE_INTEGER) {
    this.#entries = new LRUCache({ maxSize: mostCharacters });
  }

  /** A value is good for as long as its stamp stays the same. A failure is not kept. */
  get(key: string, stamp: string, read: () => Promise<Value>): Promise<Value> {
    const known = this.#entries.get(key);
    if (known?.stamp === stamp) return known.value;
    const value = read();
    const keep = (size: number): unknown => this.#entries.set(key, { stamp, value }, { size });
    const isCurrent = (): boolean => this.#entries.peek(key)?.value === value;
    keep(1);
    value.then(
      (found) => isCurrent() && keep(JSON.stringify([key, stamp, found]).length),
      () => isCurrent() && this.#entries.delete(key),
    );
    return value;
  }
}

/** A stamp that changes so often. */
export function every(milliseconds: number): string {
  return String(Math.floor(Date.now() / milliseconds));
}
