/** Gives `undefined` for text that is not JSON. The parser's error is dropped, since it quotes what may be a secret. */
export function parseJson(text = ''): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
