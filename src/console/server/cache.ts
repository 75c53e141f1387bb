interface Entry<Value> {
  stamp: string;
  value: Promise<Value>;
  size: number;
}

/** Shares each read among all who ask, and drops what was used least lately once it holds too much. */
export class Cache<Value> {
  readonly #entries = new Map<string, Entry<Value>>();
  readonly #mostCharacters: number;
  #characters = 0;

  /** The size of a value is that of its JSON. */
  constructor(mostCharacters: number) {
    this.#mostCharacters = mostCharacters;
  }

  /** A value is good for as long as its stamp stays the same. A failure is not kept. */
  get(key: string, stamp: string, read: () => Promise<Value>): Promise<Value> {
    const known = this.#entries.get(key);
    this.#drop(key);
    const entry = known?.stamp === stamp ? known : this.#begin(key, stamp, read);
    this.#entries.set(key, entry);
    this.#characters += entry.size;
    return entry.value;
  }

  #begin(key: string, stamp: string, read: () => Promise<Value>): Entry<Value> {
    const entry = { stamp, value: read(), size: 0 };
    const isCurrent = (): boolean => this.#entries.get(key) === entry;
    entry.value.then(
      (value) => {
        if (!isCurrent()) return;
        this.#characters += entry.size = JSON.stringify([key, stamp, value]).length;
        for (const oldest of this.#entries.keys()) {
          if (this.#characters <= this.#mostCharacters) break;
          this.#drop(oldest);
        }
      },
      () => isCurrent() && this.#drop(key),
    );
    return entry;
  }

  #drop(key: string): void {
    this.#characters -= this.#entries.get(key)?.size ?? 0;
    this.#entries.delete(key);
  }
}

/** A stamp that changes so often. */
export function every(milliseconds: number): string {
  return String(Math.floor(Date.now() / milliseconds));
}
