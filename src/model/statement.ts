// What a console signs for a person, and a worker verifies.
import { describeApprovers, isSamePerson, mayApprove, type Person, type WaitingGate } from './approvals.js';
import { valueAt } from './json.js';
import type { Signed } from './permit.js';
import type { SignalName, WorkflowRef } from './workflow-contract.js';

/** The `typ` of the signature's header, so that nothing else that the key has signed can pass for a statement. */
export const STATEMENT_TYPE = 'rollward-statement-v1';

/** Temporal must receive a statement within this time of its signing. */
export const VALID_FOR_MS = 5 * 60_000;

/** A stored format: this person sends this signal to this run. An approval also names its gate, with that gate's `change` and `since`. */
export interface Statement {
  version: 1;
  signal: SignalName;
  workflow: WorkflowRef;
  gate?: string;
  change?: string;
  since?: string;
  person: Person;
  reason?: string;
  signedAt: string;
}

const LONGEST_PART = 64 * 1024;

/** The field `signed` of a signal, if it has that form. */
export function signedIn(payload: unknown): Signed | undefined {
  const [header, body, signature] = ['protected', 'payload', 'signature'].map((part) =>
    valueAt(payload, ['signed', part]),
  );
  const isPart = (part: unknown): part is string => typeof part === 'string' && part.length <= LONGEST_PART;
  return isPart(header) && isPart(body) && isPart(signature)
    ? { protected: header, payload: body, signature }
    : undefined;
}

/** How far a console's clock may be ahead of Temporal's. */
const AHEAD_MS = 60_000;

/** Why a statement that Temporal received at this time does not count, if so. */
export function untimeliness({ signedAt }: Statement, receivedAt: number): string | undefined {
  const age = receivedAt - Date.parse(signedAt);
  if (age > VALID_FOR_MS) return `It had expired: it was signed at ${signedAt}.`;
  return age >= -AHEAD_MS ? undefined : `It is dated ${signedAt}, after it arrived. Check the console's clock.`;
}

export function isAbout({ workflow }: Statement, { workflowId, firstRunId }: WorkflowRef): boolean {
  return workflow.workflowId === workflowId && workflow.firstRunId === firstRunId;
}

/** Why a verified statement does not count at this gate of this run, if so. */
export function objectionTo(statement: Statement, gate: WaitingGate, run: WorkflowRef): string | undefined {
  const { person } = statement;
  if (statement.signal !== 'approve' || statement.gate !== gate.name) return 'It was signed for something else.';
  if (!isAbout(statement, run)) return 'It was signed for another run.';
  if (statement.change !== gate.change) return 'It was signed for another change.';
  if (statement.since !== gate.since) return 'It was signed for an earlier wait at this gate.';
  if (gate.approvers && !mayApprove(person, gate.approvers))
    return `${person.name} is not an approver. The gate needs ${describeApprovers(gate.approvers)}.`;
  return gate.approvedBy?.some((other) => isSamePerson(other, person))
    ? `${person.name} has approved already, and counts once.`
    : undefined;
}
