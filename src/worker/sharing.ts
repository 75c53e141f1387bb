/** Caches the answer of `ask` until `keepMs` after it arrives, so that probes and scrapes cannot flood a server. */
export function shared<T>(keepMs: number, ask: () => Promise<T>): () => Promise<T> {
  let answer: Promise<T> | undefined;
  const forget = (): void => {
    answer = undefined;
  };
  return () => (answer ??= ask().finally(() => setTimeout(forget, keepMs).unref()));
}
