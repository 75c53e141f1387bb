// Steering as a verified person. Only a console has the key for that.
import type { KeyObject } from 'node:crypto';
import { type CryptoKey, FlattenedSign } from 'jose';
import type { Decision, Person } from '../model/approvals.js';
import { error, Problem } from '../model/findings.js';
import type { Signed } from '../model/permit.js';
import type { Status } from '../model/result.js';
import { STATEMENT_TYPE, type Statement } from '../model/statement.js';
import { DEFAULT_CLUSTER } from '../model/workflow-contract.js';
import { workflowOf } from '../temporal/first-run.js';
import { describe } from '../temporal/runs.js';
import type { RunReader } from './shared/run-reader.js';
import { decide, readFromWorker } from './steer.js';

export interface Signer {
  person: Person;
  reason?: string;
  /** An Ed25519 private key, whose public key the workers have in `approvals.publicKeyFiles`. */
  key: CryptoKey | KeyObject;
}

interface Answer extends Signer {
  gate: string;
  /** The gate's `change`, as it was on the person's screen. */
  change: string | undefined;
}

/**
 * Approves a gate of this very run. It throws `ApprovalRefused` if no such gate waits for that change. The decision is
 * absent if no worker has answered in a few seconds.
 */
export async function approveAs(reader: RunReader, answer: Answer): Promise<{ decision?: Decision; status: Status }> {
  const { gate, change, person, reason } = answer;
  const { waitingGates = [] } = await readFromWorker(reader, DEFAULT_CLUSTER);
  const waiting = waitingGates.find(({ name }) => name === gate);
  if (!waiting || waiting.change !== change) {
    const message = `Gate ${gate} is ${waiting ? 'waiting for another change than the one that was shown' : 'not waiting'}.`;
    throw new Problem(error('ApprovalRefused', message, 'Look at the run again.'));
  }
  // A history has no need of a person's other groups.
  const groups = person.groups.filter((group) => waiting.approvers?.groups.includes(group));
  const subject = { signal: 'approve', gate, change, since: waiting.since } as const;
  const signed = await signFor(reader, subject, { ...answer, person: { ...person, groups } });
  return decide(reader, 'approve', { actor: person.name, reason }, { step: gate, signed });
}

/** The field with which a signal is recorded as a verified person's. */
export async function signedSignal(
  reader: RunReader,
  signal: Exclude<Statement['signal'], 'approve'>,
  signer: Signer,
): Promise<{ signed: Signed }> {
  return { signed: await signFor(reader, { signal }, { ...signer, person: { ...signer.person, groups: [] } }) };
}

export function sign(statement: Statement, key: Signer['key']): Promise<Signed> {
  return new FlattenedSign(Buffer.from(JSON.stringify(statement)))
    .setProtectedHeader({ alg: 'EdDSA', typ: STATEMENT_TYPE })
    .sign(key);
}

async function signFor(
  { client, ref: { workflowId, runId } }: RunReader,
  subject: Pick<Statement, 'signal' | 'gate' | 'change' | 'since'>,
  { person, reason, key }: Signer,
): Promise<Signed> {
  const run = await describe(client, workflowId, runId);
  const workflow = run ? await workflowOf(client, run) : { workflowId, firstRunId: runId };
  return sign({ version: 1, ...subject, workflow, person, reason, signedAt: new Date().toISOString() }, key);
}
