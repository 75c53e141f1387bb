import { createPublicKey } from 'node:crypto';
import { Context as ActivityContext } from '@temporalio/activity';
import { errors, flattenedVerify } from 'jose';
import { z } from 'zod';
import type { Signed } from '../../model/permit.js';
import { STATEMENT_TYPE, type Statement, untimeliness } from '../../model/statement.js';
import { findSignalTime, type SignalRef } from '../shared/signal-time.js';

const name = z.string().min(1).max(1000);
const statementSchema = z.object({
  version: z.literal(1),
  signal: z.enum(['approve', 'pause', 'resume', 'abort', 'retry', 'skip']),
  workflow: z.object({ workflowId: name, firstRunId: name }),
  gate: name.optional(),
  change: z.string().optional(),
  since: name.optional(),
  person: z.object({ issuer: name, subject: name, name, email: name.optional(), groups: z.array(z.string()) }),
  reason: z.string().optional(),
  signedAt: z.iso.datetime(),
});

/** The statement, if one of these keys has signed it. */
export async function openStatement(signed: Signed, publicKeys: string[]): Promise<Statement | undefined> {
  for (const pem of publicKeys) {
    try {
      const { payload, protectedHeader } = await flattenedVerify(signed, createPublicKey(pem), {
        algorithms: ['EdDSA'],
      });
      if (protectedHeader?.typ !== STATEMENT_TYPE) return undefined;
      return statementSchema.safeParse(JSON.parse(Buffer.from(payload).toString())).data;
    } catch (thrown) {
      if (!(thrown instanceof errors.JOSEError || thrown instanceof SyntaxError)) throw thrown;
    }
  }
  return undefined;
}

export interface Verdict {
  receivedAt: number;
  /** The run in which it was verified. A reset starts another. */
  runId?: string;
  statement?: Statement;
  /** Why there is no statement. */
  why?: string;
}

/** Expiry goes by when Temporal received the signal, so an approval outlasts a worker's absence. */
export async function verifySignal(task: SignalRef & { signed: Signed }, publicKeys: string[] = []): Promise<Verdict> {
  const [{ receivedAt }, statement] = await Promise.all([findSignalTime(task), openStatement(task.signed, publicKeys)]);
  const why = statement
    ? untimeliness(statement, receivedAt)
    : "Its signature is not that of a key in the worker's approvals.publicKeyFiles.";
  if (why) return { receivedAt, why };
  return { receivedAt, runId: ActivityContext.current().info.workflowExecution?.runId, statement };
}
