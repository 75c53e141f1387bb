/** Callers share the answer that is on its way, and then for `keepMs`, so that requests to our port cost others little. */
export function shared<T>(keepMs: number, ask: () => Promise<T>): () => Promise<T> {
  let answer: Promise<T> | undefined;
  const forget = (): void => {
    answer = undefined;
  };
  return () => (answer ??= ask().finally(() => setTimeout(forget, keepMs).unref()));
}
