/** The suffix of an encrypting worker's identity. A command without a key can read only the list of pollers. */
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

/** An encrypting worker that is down still counts, until a worker with no key has clearly taken its place. */
export function someEncrypt(pollers: Poller[]): boolean {
  const latest = Math.max(...pollers.map(({ at }) => at));
  return pollers.some(({ identity, at }) => encrypts(identity) && latest - at < GONE_AFTER_MS);
}
