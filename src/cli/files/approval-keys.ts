import { createPublicKey } from 'node:crypto';
import { resolve } from 'node:path';
import { textOf } from '../../manifests/documents.js';
import { checkApprovers } from '../../model/approvals.js';
import type { ApprovalsConfig } from '../../model/approvals-schema.js';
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
    const read = async (): Promise<string> => publicKeyIn(textOf(await readBytes(path), path), path);
    approvals.publicKeys.push(await reportingAt(`approvals.publicKeyFiles[${index}]`, read));
  }
}

function publicKeyIn(pem: string, path: string): string {
  // Node would derive a public key from a private one, and would read only the first of several.
  if (pem.includes('PRIVATE KEY-----'))
    throw invalidInput(`${path} holds a private key, which only the console may have.`, REMEDY);
  if (pem.split('-----BEGIN').length > 2)
    throw invalidInput(`${path} holds several keys.`, 'Give each in a file of its own.');
  try {
    const key = createPublicKey(pem);
    if (key.asymmetricKeyType === 'ed25519') return key.export({ type: 'spki', format: 'pem' }).toString();
  } catch {
    // Reported below, with the fix.
  }
  throw invalidInput(`${path} holds no Ed25519 public key in PEM.`, REMEDY);
}
