/** Ends the identity of a worker that has a key. Temporal's list of pollers is all that a command with none can read. */
const MARK = '/encrypts';
/** A worker that is alive polls at least once a minute. */
const GONE_AFTER_MS = 90_000;

export interface Poller {
  identity: string;
  /** When it last asked for work, by the server's clock. */
  at: number;
}

export function markedIdentity(identity: string, keys: { encrypts: boolean }): string {
  return keys.encrypts ? identity + MARK : identity;
}

export function encrypts(identity: string): boolean {
  return identity.endsWith(MARK);
}

/** One that is down still counts, until a worker with no key has clearly taken its place. */
export function someEncrypt(pollers: Poller[]): boolean {
  const latest = Math.max(...pollers.map(({ at }) => at));
  return pollers.some(({ identity, at }) => encrypts(identity) && latest - at < GONE_AFTER_MS);
}
