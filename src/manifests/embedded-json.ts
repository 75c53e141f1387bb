import { parseJson } from '../model/json.js';
import { MOST_VALUES } from './allowance.js';
import { parseDocuments } from './documents.js';

/** JSON that is held in a string, or `undefined` if it is not JSON. A file's limits and duplicate check apply. */
export function parseEmbeddedJson(text: string, place: string): unknown {
  // JSON.parse has no limits, so text that may exceed them meets them first.
  if (text.length > MOST_VALUES && /^\s*[[{]/.test(text)) parseDocuments(text.trim(), place);
  const value = parseJson(text);
  if (typeof value === 'object') parseDocuments(text.trim(), place);
  return value;
}
