import { createHash, randomBytes } from 'node:crypto';
import type { User } from './access.js';

export interface OpenSession {
  user: User;
  /** In milliseconds. */
  expiresAt: number;
  /** How many streams it has open. */
  streams: number;
}

/** One more log-in ends that person's oldest session, so nobody can fill the memory or push others out. */
const MOST_OF_ONE_PERSON = 50;

export const newSecret = (): string => randomBytes(32).toString('base64url');

/** Secrets are looked up by this, so that the time of a comparison says nothing about them. */
export const hashOf = (secret: string): string => createHash('sha256').update(secret).digest('base64url');

/** In memory, so that logging out really ends a session. A restart ends them all. */
export class Sessions {
  readonly #byHash = new Map<string, OpenSession>();

  /** Returns the session's key. */
  open(user: User, lifetimeMs = Infinity): string {
    for (const [hash, { expiresAt }] of this.#byHash) if (expiresAt <= Date.now()) this.#byHash.delete(hash);
    const own = [...this.#byHash].filter(([, other]) => other.user.person?.subject === user.person?.subject);
    for (const [hash] of own.slice(0, 1 - MOST_OF_ONE_PERSON)) this.#byHash.delete(hash);
    const key = newSecret();
    this.#byHash.set(hashOf(key), { user, expiresAt: Date.now() + lifetimeMs, streams: 0 });
    return key;
  }

  find(key: string | undefined): OpenSession | undefined {
    const session = this.#byHash.get(hashOf(key ?? ''));
    return session && session.expiresAt > Date.now() ? session : undefined;
  }

  close(key: string | undefined): void {
    this.#byHash.delete(hashOf(key ?? ''));
  }
}
