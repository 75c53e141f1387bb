import { createCipheriv, createDecipheriv, createHmac, hkdfSync, type KeyObject, randomBytes } from 'node:crypto';
import type { Payload, PayloadCodec } from '@temporalio/common';
import { fromJson, type JsonPayload, toJson } from './json-payload.js';
import { KEY_ID, keyMissing } from './key-fault.js';

export interface Key {
  id: string;
  secret: KeyObject;
}

/**
 * A stored format. The metadata has this encoding and the key's id, and the cipher authenticates both. The data is the
 * nonce, the ciphertext and the tag. The plaintext is the payload's own metadata as a line of JSON, and then its data.
 */
const FAMILY = 'binary/rollward-encrypted-';
const ENCODING = `${FAMILY}v1`;
const ID_FIELD = 'encryption-key-id';
const CIPHER = 'aes-256-gcm';
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

const textIn = ({ metadata }: Payload, field: string): string => Buffer.from(metadata?.[field] ?? []).toString();
const headerOf = (id: string): Buffer => Buffer.from(`${ENCODING} ${id}`);

export function isEncryptedAs(encoding: string): boolean {
  return encoding.startsWith(FAMILY);
}

/** The first key encrypts, and all decrypt. With no keys it encrypts nothing, and still says which key a payload needs. */
export class Keyring implements PayloadCodec {
  readonly #keys: Key[];

  constructor(keys: Key[] = []) {
    this.#keys = keys;
  }

  get ids(): string[] {
    return this.#keys.map(({ id }) => id);
  }

  get encrypts(): boolean {
    return this.#keys.length > 0;
  }

  encode(payloads: Payload[]): Promise<Payload[]> {
    return Promise.resolve().then(() => payloads.map((payload) => this.encrypt(payload)));
  }

  decode(payloads: Payload[]): Promise<Payload[]> {
    return Promise.resolve().then(() => payloads.map((payload) => this.decrypt(payload)));
  }

  encrypt(payload: Payload): Payload {
    const [key] = this.#keys;
    if (!key) return payload;
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv(CIPHER, key.secret, nonce).setAAD(headerOf(key.id));
    const head = cipher.update(`${JSON.stringify(toJson({ metadata: payload.metadata }).metadata)}\n`);
    const body = cipher.update(payload.data ?? new Uint8Array());
    return {
      metadata: { encoding: Buffer.from(ENCODING), [ID_FIELD]: Buffer.from(key.id) },
      data: Buffer.concat([nonce, head, body, cipher.final(), cipher.getAuthTag()]),
    };
  }

  /** A payload that is not encrypted is given back as it is. */
  decrypt(payload: Payload): Payload {
    const encoding = textIn(payload, 'encoding');
    if (!isEncryptedAs(encoding)) return payload;
    const id = textIn(payload, ID_FIELD);
    if (encoding !== ENCODING || !KEY_ID.test(id))
      throw keyMissing('its format is not one that this version of Rollward knows');
    const key = this.#keys.find((known) => known.id === id);
    if (!key) {
      const held = this.encrypts ? `the key file has only ${this.ids.join(', ')}` : 'no key file was given';
      throw keyMissing(`it needs the key "${id}", and ${held}`);
    }
    const plain = open(key, payload.data ?? new Uint8Array());
    const end = plain.indexOf('\n');
    const metadata = JSON.parse(plain.subarray(0, end).toString()) as JsonPayload['metadata'];
    return { ...fromJson({ metadata }), data: plain.subarray(end + 1) };
  }

  /** A digest under each key, in their order. Without a key, nobody can test a guess at what was digested. */
  keyed(digest: string): string[] {
    return this.#keys.map(({ secret }) => {
      const derived = Buffer.from(hkdfSync('sha256', secret, '', 'rollward digest', 32));
      return createHmac('sha256', derived).update(digest).digest('hex').slice(0, digest.length);
    });
  }
}

function open({ id, secret }: Key, data: Uint8Array): Buffer {
  try {
    const decipher = createDecipheriv(CIPHER, secret, data.subarray(0, NONCE_BYTES), { authTagLength: TAG_BYTES });
    decipher.setAAD(headerOf(id)).setAuthTag(data.subarray(-TAG_BYTES));
    return Buffer.concat([decipher.update(data.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()]);
  } catch {
    throw keyMissing(`the key "${id}" in the key file is not the one that encrypted it, or it was altered`);
  }
}
