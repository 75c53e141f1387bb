// On loopback, the user is whoever can read what the console prints.
import { Hono } from 'hono';
import { defaultActor } from '../../client/shared/actor.js';
import { valueAt } from '../../model/json.js';
import { PATHS } from '../api.js';
import { ALL_RIGHTS } from './access.js';
import { isLoopback } from './config.js';
import { bodyOf } from './guards.js';
import { Refused } from './refusals.js';
import { hashOf, newSecret, type Sessions } from './sessions.js';
import type { SignIn } from './sign-in.js';

/** The key travels in a header, because a browser would send a cookie to every other server on 127.0.0.1 too. */
export class LinkSignIn implements SignIn {
  readonly mode = 'link';
  readonly routes = new Hono();
  #token = newSecret();

  /** `onUsed` is called once there is a new token in place of the one that was used. */
  constructor(sessions: Sessions, onUsed: () => void) {
    this.routes.post(PATHS.redeem, async (context) => {
      const token = valueAt(await bodyOf(context), ['token']);
      if (typeof token !== 'string' || hashOf(token) !== hashOf(this.#token)) {
        const message = 'This link has been used, or is from an earlier start of the console.';
        throw new Refused(401, message, 'Open the latest link that the console has printed.', this.mode);
      }
      this.#token = newSecret();
      onUsed();
      return context.json({ key: sessions.open({ name: defaultActor(), rights: ALL_RIGHTS }) });
    });
  }

  get token(): string {
    return this.#token;
  }

  /** Another site can point its own name at 127.0.0.1. Any port will do, so that a tunnel works. */
  originAt(host: string): string {
    if (isLoopback(host.replace(/:\d+$/, ''))) return `http://${host}`;
    throw new Refused(403, 'This console answers only to a loopback address.', 'Use the link that it has printed.');
  }

  keyIn: SignIn['keyIn'] = ({ req }) => /^Bearer (\S+)$/.exec(req.header('authorization') ?? '')?.[1];
}
