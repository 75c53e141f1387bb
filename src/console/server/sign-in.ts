import type { Context, Hono } from 'hono';
import type { Session } from '../api.js';
import { Refused } from './refusals.js';

/** One of the two ways to a session. */
export interface SignIn {
  mode: Session['mode'];
  /** The routes that need no session, because they open one. */
  routes: Hono;
  /** The origin of the console's own pages, for a request to this host. It throws if the host is not the console's. */
  originAt(host: string): string;
  /** The session's key, if the request has one. */
  keyIn(context: Context): string | undefined;
  /** Has the browser drop its key. */
  forget?(context: Context): void;
}

export function noSession(mode: SignIn['mode']): Refused {
  const remedy = mode === 'oidc' ? 'Log in.' : 'Open the latest link that the console has printed. Each works once.';
  return new Refused(401, 'You have no session, or it has ended.', remedy, mode);
}
