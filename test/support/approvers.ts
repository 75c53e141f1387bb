import { generateKeyPairSync } from 'node:crypto';
import type { Client } from '@temporalio/client';
import { RunReader } from '../../src/client/shared/run-reader.js';
import { approveAs, signedSignal } from '../../src/client/signed.js';
import { gatesBelow, signalRun } from '../../src/client/steer.js';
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

/** Approves as the console does, at the run or the stage that has the gate, and gives the worker's decision. */
export async function approve(client: Client, workflowId: string, { name, change }: WaitingGate, who = FIRST) {
  const top = (await RunReader.open(client, workflowId))!;
  const { reader = top } = (await gatesBelow(top, await top.read())).find(({ gate }) => gate.name === name) ?? {};
  return (await approveAs(reader, { gate: name, change, person: who, reason: 'looks right', key: CONSOLE_KEY }))
    .decision;
}

/** Aborts as the console does. */
export async function abortAs(client: Client, workflowId: string, reason: string) {
  const reader = (await RunReader.open(client, workflowId))!;
  const fields = await signedSignal(reader, 'abort', { person: FIRST, reason, key: CONSOLE_KEY });
  await signalRun(reader, 'abort', { actor: FIRST.name, reason }, fields);
}
