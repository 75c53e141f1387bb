// What a console signs for a person, and a worker verifies.
import type { Person } from './approvals.js';
import type { SignalName, WorkflowRef } from './workflow-contract.js';

/** The `typ` of the signature's header, so that nothing else that the key has signed can pass for a statement. */
export const STATEMENT_TYPE = 'rollward-statement-v1';

/** Temporal must receive a statement within this time of its signing. */
export const VALID_FOR_MS = 5 * 60_000;

/** A stored format: this person sends this signal to this run. An approval also names its gate and change. */
export interface Statement {
  version: 1;
  signal: SignalName;
  workflow: WorkflowRef;
  gate?: string;
  change?: string;
  person: Person;
  reason?: string;
  signedAt: string;
}

/** A statement as a flattened JWS. It travels in the signal's field `signed`. */
export interface Signed {
  protected?: string;
  payload: string;
  signature: string;
}
