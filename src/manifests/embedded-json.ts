import { parseDocuments } from './documents.js';

/** JSON that is held in a string, or `undefined` if it is not JSON. A file's limits and duplicate check apply. */
export function parseEmbeddedJson(text: string, place: string): unknown {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    // The parser's message quotes the text, which may hold a secret.
    return undefined;
  }
  if (typeof value === 'object') parseDocuments(text.trim(), place);
  return value;
}
