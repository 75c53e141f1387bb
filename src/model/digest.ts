import { createHash } from 'node:crypto';
import { stringify } from 'safe-stable-stringify';

/** A digest of a JSON value that does not depend on the order of keys. Locks and memos store these. */
export function digest(value: unknown): string {
  return createHash('sha256')
    .update(stringify(value) ?? '')
    .digest('hex')
    .slice(0, 16);
}

export function sameValue(a: unknown, b: unknown): boolean {
  return stringify(a) === stringify(b);
}
