export interface Expiring<Value> {
  value: Value;
  expiresAt: number;
}

/** A value that is fetched when it is first needed or has expired, once for all who ask meanwhile. */
export class Renewable<Value> {
  readonly #fetch: () => Promise<Expiring<Value>>;
  #current: Expiring<Value> | undefined;
  #fetching: Promise<Value> | undefined;

  constructor(fetch: () => Promise<Expiring<Value>>) {
    this.#fetch = fetch;
  }

  get(): Promise<Value> {
    if (this.#current && Date.now() < this.#current.expiresAt) return Promise.resolve(this.#current.value);
    this.#fetching ??= this.#fetch()
      .then((fetched) => (this.#current = fetched).value)
      .finally(() => {
        this.#fetching = undefined;
      });
    return this.#fetching;
  }

  /** A late complaint about an earlier value does not discard its successor. */
  discard(value: Value): void {
    if (this.#current?.value === value) this.#current = undefined;
  }
}
