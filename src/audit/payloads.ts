import { isObject, type JsonObject, valueAt } from '../model/json.js';

/** Reads payloads in Temporal's JSON form, and notes whether one could not be read. */
export class PayloadReader {
  /** The encoding of the first that could not. */
  failure: string | undefined;

  one(payload: unknown): unknown {
    if (!isObject(payload)) return undefined;
    const encoding = fromBase64(valueAt(payload, ['metadata', 'encoding']));
    if (encoding === 'binary/null') return undefined;
    try {
      if (encoding === 'json/plain') return JSON.parse(fromBase64(payload.data));
    } catch {
      // Noted below, as any other.
    }
    this.failure ??= encoding.slice(0, 100) || 'none';
    return undefined;
  }

  /** The values of a `{payloads: [...]}`. */
  all(holder: unknown): unknown[] {
    const payloads = valueAt(holder, ['payloads']);
    return Array.isArray(payloads) ? payloads.map((payload) => this.one(payload)) : [];
  }

  object(holder: unknown): JsonObject {
    const [first] = this.all(holder);
    return isObject(first) ? first : {};
  }
}

function fromBase64(data: unknown): string {
  return typeof data === 'string' ? Buffer.from(data, 'base64').toString() : '';
}

export function textAt(root: unknown, ...path: string[]): string | undefined {
  const value = valueAt(root, path);
  return typeof value === 'string' && value !== '' ? value : undefined;
}
