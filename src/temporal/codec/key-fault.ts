import { type Problem, problem } from '../../model/findings.js';

/** Too short to be a key, so an id is safe to print. */
export const KEY_ID = /^[\w.-]{1,32}$/;

const OPENING = 'Cannot decrypt a payload: ';
const FAULT = new RegExp(`${OPENING}.*`);

export function keyMissing(why: string): Problem {
  const remedy = 'Name a file that has the key with --key-file or ROLLWARD_KEY_FILE; see docs/reference/security.md.';
  return problem('KeyMissing', `${OPENING}${why}.`, remedy);
}

/** The sentence of `keyMissing` in a message. Nothing else of the error survives the SDK's wrapping and the server. */
export function keyFaultIn(message: string | null | undefined): string | undefined {
  return FAULT.exec(message ?? '')?.[0];
}
