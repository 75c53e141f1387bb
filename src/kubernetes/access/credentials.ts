import type { Cluster, User } from '@kubernetes/client-node';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { CredentialError, type Issued } from './issued.js';
import { Renewable } from './renewable.js';
import { type Identity, tokenFileOf } from './user.js';

interface Stored extends Partial<Record<'ca' | 'cert' | 'key', Buffer>> {
  /** `username:password` */
  auth?: string;
  headers?: { Authorization?: string };
}

export interface Presented {
  options: Omit<Stored, 'cert' | 'key' | 'headers'> & Partial<Record<'cert' | 'key', Buffer | string>>;
  headers: Record<string, string | string[]>;
  /** To be called after a 401. Gives true if there are other credentials to try. */
  renew: () => Promise<boolean>;
}

const REREAD_MS = 1000;

/** Keeps up with files that rotate, and with credentials that expire. */
export class Credentials {
  readonly #impersonation: Identity['impersonation'];
  readonly #stored: Renewable<Stored & { expiresAt: number }>;
  readonly #issued: Renewable<Issued> | undefined;

  constructor(cluster: Cluster, { user = { name: 'anonymous' }, issue, impersonation }: Identity) {
    this.#impersonation = impersonation;
    let last: Stored | undefined;
    this.#stored = new Renewable(async () => {
      // A file may be missing or empty for a moment while it is replaced, and the last reading then serves.
      last = await readStored(cluster, user).catch((thrown: unknown) => last ?? Promise.reject(thrown as Error));
      return { ...last, expiresAt: Date.now() + REREAD_MS };
    });
    this.#issued = issue && new Renewable(async () => issue((await this.#stored.get()).ca));
  }

  async present(): Promise<Presented> {
    const [stored, issued] = await Promise.all([this.#stored.get(), this.#issued?.get()]);
    // The library keeps the newline at the end of a token's file, which no header may have.
    const authorization = issued?.token ? `Bearer ${issued.token}` : stored.headers?.Authorization?.trim();
    const { cert, key } = issued?.cert ? issued : stored;
    return {
      options: { ca: stored.ca, auth: stored.auth, cert, key },
      headers: { ...(authorization && { authorization }), ...this.#impersonation },
      renew: async () => {
        this.#stored.discard(stored);
        this.#issued?.discard(issued);
        const next = await this.present();
        return next.headers.authorization !== authorization || next.options.cert?.toString() !== cert?.toString();
      },
    };
  }
}

/** A new KubeConfig each time, since one that has read a token's file keeps the token for a minute. */
async function readStored({ name, caFile, caData }: Cluster, user: User): Promise<Stored> {
  const config = new KubeConfig();
  // The rest of the cluster only shapes the library's agent, which is not used.
  config.loadFromClusterAndUser({ name, caFile, caData, server: '', skipTLSVerify: false }, user);
  const stored: Stored = {};
  await config.applyToHTTPSOptions(stored).catch((thrown: unknown) => {
    const { path = 'a certificate, key or token', code = '' } = thrown as NodeJS.ErrnoException;
    throw unreadable(path, code);
  });
  const token = stored.headers?.Authorization?.replace('Bearer', '');
  const files = [caFile, user.certFile, user.keyFile, tokenFileOf(user)];
  const empty = files.find(
    (file, index) => file && ![stored.ca, stored.cert, stored.key, token][index]?.toString().trim(),
  );
  if (empty) throw unreadable(empty, 'it is empty');
  return stored;
}

function unreadable(file: string, cause: string): CredentialError {
  const message = `Cannot read ${file}, which the connection to Kubernetes needs: ${cause}.`;
  return new CredentialError(message, 'Restore the file, or correct its path in the kubeconfig.');
}
