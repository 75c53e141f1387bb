import { generateKeyPairSync } from 'node:crypto';
import type { Client } from '@temporalio/client';
import { RunReader } from '../../src/client/shared/run-reader.js';
import { approveAs } from '../../src/client/signed.js';
import type { Person, WaitingGate } from '../../src/model/approvals.js';

export const CONSOLE_URL = 'https://rollward.example.com';
const { publicKey, privateKey } = generateKeyPairSync('ed25519');
export const CONSOLE_KEY = privateKey;
export const PUBLIC_KEY = publicKey.export({ type: 'spki', format: 'pem' }).toString();

export const person = (subject: string, ...groups: string[]): Person => ({
  issuer: 'https://login.example.com',
  subject,
  name: `${subject}@example.com`,
  email: `${subject}@example.com`,
  groups,
});

export const [FIRST, SECOND, OUTSIDER] = [person('first', 'sre', 'staff'), person('second', 'sre'), person('third')];

/** Approves as the console does, and gives the worker's decision. */
export async function approve(client: Client, workflowId: string, { name, change }: WaitingGate, who = FIRST) {
  const reader = (await RunReader.open(client, workflowId))!;
  return (await approveAs(reader, { gate: name, change, person: who, reason: 'looks right', key: CONSOLE_KEY }))
    .decision;
}
