import { createPublicKey, type KeyObject } from 'node:crypto';
import { resolve } from 'node:path';
import { type ApprovalsConfig, checkApprovers } from '../../model/approvals-schema.js';
import { invalidInput } from '../../model/findings.js';
import { readBytes, reportingAt } from './read.js';

const REMEDY =
  "Give the public half of the console's Ed25519 key, in PEM: openssl pkey -in console.key -pubout -out console.pub";

/** Checks the field `approvals` of a worker's configuration in `folder`, and reads its keys into it. */
export async function loadApprovals(approvals: ApprovalsConfig | undefined, folder: string): Promise<void> {
  if (!approvals) return;
  for (const [index, { approvers }] of approvals.policies.entries())
    checkApprovers(`approvals.policies[${index}].approvers`, approvers);
  for (const [index, file] of approvals.publicKeyFiles.entries()) {
    const path = resolve(folder, file);
    const read = async (): Promise<string[]> => publicKeysIn(await readBytes(path), path);
    approvals.publicKeys.push(...(await reportingAt(`approvals.publicKeyFiles[${index}]`, read)));
  }
}

function publicKeysIn(bytes: Buffer, path: string): string[] {
  // PEM is ASCII, so this also reads the UTF-16 that PowerShell writes.
  const text = bytes.toString('latin1').replaceAll('\0', '');
  if (text.includes('PRIVATE KEY-----'))
    throw invalidInput(`${path} holds a private key, which only the console may have.`, REMEDY);
  const blocks = [...text.matchAll(/-----BEGIN PUBLIC KEY-----([^-]*)-----END PUBLIC KEY-----/g)];
  if (blocks.length === 0) throw invalidInput(`${path} holds no public key in PEM.`, REMEDY);
  return blocks.map(([, base64 = '']) => {
    const key = parseKey(base64);
    if (key?.asymmetricKeyType === 'ed25519') return key.export({ type: 'spki', format: 'pem' }).toString();
    const what = key ? `a key of type ${key.asymmetricKeyType ?? ''}, not Ed25519` : 'a damaged key';
    throw invalidInput(`${path} holds ${what}.`, REMEDY);
  });
}

function parseKey(base64: string): KeyObject | undefined {
  try {
    return createPublicKey({ key: Buffer.from(base64, 'base64'), format: 'der', type: 'spki' });
  } catch {
    return undefined;
  }
}
