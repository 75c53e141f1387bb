// A receiver's files are read at each delivery, because a mounted Secret is rotated.
import { X509Certificate } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { textOf } from '../../manifests/documents.js';
import { ADDRESS, isAddress, type Receiver } from '../../model/receivers.js';

export const RECEIVER_FILES = ['urlFile', 'secretFile', 'caFile'] as const;
type Field = (typeof RECEIVER_FILES)[number];

/** It quotes neither the file nor its path, where someone may have put the secret itself. */
export class BadFile extends Error {
  readonly remedy: string;

  constructor(field: Field, fault: string, remedy: string) {
    super(`${field} ${fault}`);
    this.remedy = remedy;
  }
}

export interface Endpoint {
  url: URL;
  /** Several while one is being replaced. */
  secrets: string[];
  ca?: string;
}

/** Standard Webhooks asks for at least 24 bytes, which are 32 characters of base64. */
const SECRET = /^whsec_([A-Za-z\d+/]{4}){8,}([A-Za-z\d+/]{2}==|[A-Za-z\d+/]{3}=)?$/;

export async function endpointOf({ url, urlFile, secretFile, caFile }: Receiver): Promise<Endpoint> {
  const address = url ?? (await read('urlFile', urlFile ?? ''));
  if (!isAddress(address)) throw new BadFile('urlFile', 'does not hold a URL', `Put in it nothing but ${ADDRESS}.`);

  const secrets = secretFile === undefined ? [] : (await read('secretFile', secretFile)).split(/\s+/);
  if (!secrets.every((secret) => SECRET.test(secret))) {
    const remedy = 'Write one with: echo "whsec_$(openssl rand -base64 32)" > FILE';
    throw new BadFile('secretFile', 'does not hold whsec_ and at least 24 bytes in base64', remedy);
  }

  const ca = caFile === undefined ? undefined : await read('caFile', caFile);
  if (ca !== undefined && !isCertificate(ca))
    throw new BadFile('caFile', 'does not hold a certificate', 'Give one in PEM.');
  return { url: new URL(address), secrets, ca };
}

async function read(field: Field, path: string): Promise<string> {
  try {
    return textOf(await readFile(path), field).trim();
  } catch (thrown) {
    const { code = 'too large' } = thrown as NodeJS.ErrnoException;
    throw new BadFile(field, `cannot be read (${code})`, "Give a file's path, from the configuration's folder.");
  }
}

function isCertificate(pem: string): boolean {
  try {
    return Boolean(new X509Certificate(pem));
  } catch {
    return false;
  }
}
