/** A value that is fetched when it is first needed or has expired, once for all who ask meanwhile. */
export class Renewable<Value extends { expiresAt: number }> {
  readonly #fetch: () => Promise<Value>;
  #current: Value | undefined;
  #fetching: Promise<Value> | undefined;

  constructor(fetch: () => Promise<Value>) {
    this.#fetch = fetch;
  }

  get(): Promise<Value> {
    if (this.#current && Date.now() < this.#current.expiresAt) return Promise.resolve(this.#current);
    return (this.#fetching ??= this.#fetch()
      .then((fetched) => (this.#current = fetched))
      .finally(() => (this.#fetching = undefined)));
  }

  /** Takes the value that was rejected, so that a late 401 does not discard a newer one. */
  discard(value: Value | undefined): void {
    if (this.#current === value) this.#current = undefined;
  }
}
