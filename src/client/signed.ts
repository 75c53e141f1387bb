// Steering as a verified person. Only a console has the key for that.
import type { KeyObject } from 'node:crypto';
import { type CryptoKey, FlattenedSign } from 'jose';
import pLimit from 'p-limit';
import type { Decision, Person, WaitingGate } from '../model/approvals.js';
import { error, Problem } from '../model/findings.js';
import type { Signed } from '../model/permit.js';
import { runningChildOf } from '../model/pipeline.js';
import type { Status } from '../model/result.js';
import { STATEMENT_TYPE, type Statement } from '../model/statement.js';
import { DEFAULT_CLUSTER } from '../model/workflow-contract.js';
import { describe } from '../temporal/runs.js';
import { RunReader } from './shared/run-reader.js';
import { decide, readFromWorker, signalRun } from './steer.js';

export interface Signer {
  person: Person;
  reason?: string;
  /** An Ed25519 private key, whose public key the workers have in `approvals.publicKeyFiles`. */
  key: CryptoKey | KeyObject;
}

export interface Answer extends Signer {
  gate: string;
  /** The gate's `change`, as it was on the person's screen. */
  change: string | undefined;
}

/**
 * Approves a gate of this run, or of a running stage at any depth. It throws `ApprovalRefused` if no such gate waits for
 * that change. The decision is absent if no worker has answered in a few seconds.
 */
export async function approveAs(reader: RunReader, answer: Answer): Promise<{ decision?: Decision; status: Status }> {
  const { gate, change, person, reason } = answer;
  const decisions = await pLimit(20).map(
    await waitingFor(reader, answer),
    async ({ reader: run, gate: { since, approvers } }) => {
      // A history has no need of a person's other groups.
      const groups = person.groups.filter((group) => approvers?.groups.includes(group));
      const signer = { ...answer, person: { ...person, groups } };
      const signed = await signFor(run, { signal: 'approve', gate, change, since }, signer);
      return (await decide(run, 'approve', { actor: person.name, reason }, { step: gate, signed })).decision;
    },
  );
  // One refusal is the answer for all.
  const decision = decisions.includes(undefined)
    ? undefined
    : (decisions.find((each) => !each?.accepted) ?? decisions[0]);
  return { decision, status: await reader.read() };
}

/** A rejection aborts the reader's run. It throws as `approveAs` does. */
export async function rejectAs(reader: RunReader, answer: Answer): Promise<void> {
  await waitingFor(reader, answer);
  const reason = `rejected at gate ${answer.gate}${answer.reason ? `: ${answer.reason}` : ''}`;
  await signalRun(reader, 'abort', ...(await signedSignal(reader, 'abort', { ...answer, reason })));
}

/** The sender and the fields with which `signalRun` or `decide` has a signal recorded as a verified person's. */
export async function signedSignal(
  reader: RunReader,
  signal: Exclude<Statement['signal'], 'approve'>,
  signer: Signer,
): Promise<[sender: { actor: string; reason?: string }, fields: { signed: Signed }]> {
  const { person, reason } = signer;
  const signed = await signFor(reader, { signal }, { ...signer, person: { ...person, groups: [] } });
  return [{ actor: person.name, reason }, { signed }];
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
  const firstRunId = (await describe(client, workflowId, runId))?.raw.workflowExecutionInfo?.firstRunId || runId;
  const workflow = { workflowId, firstRunId };
  return sign({ version: 1, ...subject, workflow, person, reason, signedAt: new Date().toISOString() }, key);
}

async function waitingFor(reader: RunReader, { gate, change }: Answer): ReturnType<typeof gatesBelow> {
  const waiting = await gatesBelow(reader, await readFromWorker(reader, DEFAULT_CLUSTER));
  const named = waiting.filter((each) => each.gate.name === gate);
  const runs = named.filter((each) => each.gate.change === change);
  if (runs.length > 0) return runs;
  const message = `Gate ${gate} is ${named.length > 0 ? 'waiting for another change than the one that was shown' : 'not waiting'}.`;
  throw new Problem(error('ApprovalRefused', message, 'Look at the run again.'));
}

/** The gates that wait in this run and in its running stages, each with the run that has it. */
export async function gatesBelow(
  reader: RunReader,
  status: Status,
): Promise<{ reader: RunReader; gate: WaitingGate }[]> {
  const ids = (status.stages ?? []).flatMap((stage) => runningChildOf(stage) ?? []);
  const below = await pLimit(20).map(ids, async (id) => {
    const child = await RunReader.open(reader.client, id);
    return child ? gatesBelow(child, await child.read()) : [];
  });
  return [...(status.waitingGates ?? []).map((gate) => ({ reader, gate })), ...below.flat()];
}
