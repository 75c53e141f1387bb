import { readFile } from 'node:fs/promises';
import type { Connection } from '../kubeconfig.js';
import { CredentialError } from './credential-error.js';
import { type Issued, runPlugin } from './exec-plugin.js';
import type { User } from './kubeconfig-file.js';
import { Renewable } from './renewable.js';

/** What one request presents. */
export interface Presented {
  headers: Record<string, string | string[]>;
  tls: { ca?: Buffer; cert?: Buffer | string; key?: Buffer | string };
  /** Says that the server answered 401. Gives true if there are other credentials to try. */
  renew(): Promise<boolean>;
}

type Stored = Partial<Record<'ca' | 'cert' | 'key' | 'token', Buffer>>;

const REREAD_MS = 1000;

/** Keeps up with files that rotate, and with a plugin's credentials that expire. */
export class Credentials {
  readonly #user: User;
  readonly #stored: Renewable<Stored>;
  readonly #issued: Renewable<Issued> | undefined;
  readonly #lastRead = new Map<string, Buffer>();

  constructor({ cluster, user }: Connection) {
    this.#user = user;
    this.#stored = new Renewable(async () => {
      const token = user.token ?? user['auth-provider']?.config?.['id-token'];
      const value = {
        ca: await this.#read(cluster['certificate-authority'], cluster['certificate-authority-data']),
        cert: await this.#read(user['client-certificate'], user['client-certificate-data']),
        key: await this.#read(user['client-key'], user['client-key-data']),
        token: (await this.#read(user.tokenFile)) ?? (token ? Buffer.from(token) : undefined),
      };
      return { value, expiresAt: Date.now() + REREAD_MS };
    });
    const { exec } = user;
    // As in kubectl, any other credential comes before a plugin.
    const other =
      user.token ?? user.tokenFile ?? user.username ?? user['client-certificate'] ?? user['client-certificate-data'];
    if (exec && !other)
      this.#issued = new Renewable(async () => runPlugin(exec, cluster, (await this.#stored.get()).ca));
  }

  async present(): Promise<Presented> {
    const [stored, issued] = await Promise.all([this.#stored.get(), this.#issued?.get()]);
    const { username, password = '' } = this.#user;
    const token = issued?.token ?? stored.token?.toString().trim();
    const basic = username && `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`;
    const authorization = token ? `Bearer ${token}` : basic;
    const cert = issued?.cert ?? stored.cert;
    return {
      headers: { ...(authorization && { authorization }), ...impersonationOf(this.#user) },
      tls: { ca: stored.ca, cert, key: issued?.key ?? stored.key },
      renew: async () => {
        this.#stored.discard(stored);
        if (issued) this.#issued?.discard(issued);
        const next = await this.present();
        return next.headers.authorization !== authorization || next.tls.cert?.toString() !== cert?.toString();
      },
    };
  }

  /** A file may be missing or empty for a moment while it is replaced, and what it last held then serves. */
  async #read(file: string | undefined, base64?: string): Promise<Buffer | undefined> {
    if (!file) return base64 ? Buffer.from(base64, 'base64') : undefined;
    let fault = 'it is empty';
    try {
      const content = await readFile(file);
      if (content.toString().trim()) this.#lastRead.set(file, content);
    } catch (thrown) {
      fault = (thrown as NodeJS.ErrnoException).code ?? '';
    }
    const content = this.#lastRead.get(file);
    if (content) return content;
    throw new CredentialError(
      `Cannot read ${file}, which the connection to Kubernetes needs: ${fault}.`,
      'Restore the file, or correct its path in the kubeconfig.',
    );
  }
}

function impersonationOf(user: User): Presented['headers'] {
  const fields: [string, string | string[] | undefined][] = [
    ['user', user.as],
    ['uid', user['as-uid']],
    ['group', user['as-groups']],
    ...Object.entries(user['as-user-extra'] ?? {}).map(([key, values]): [string, string[]] => [
      `extra-${encodeURIComponent(key)}`,
      values,
    ]),
  ];
  // Node sends a header as Latin-1, and the server reads it as UTF-8.
  const asBytes = (value: string): string => Buffer.from(value).toString('latin1');
  return Object.fromEntries(
    fields.flatMap(([name, values]) => (values?.length ? [[`impersonate-${name}`, [values].flat().map(asBytes)]] : [])),
  );
}
