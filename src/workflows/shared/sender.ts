import { isObject } from '../../model/json.js';
import type { Statement } from '../../model/statement.js';
import type { Sender } from '../../model/workflow-contract.js';

/** A signal cannot be refused, so whatever it carries is read leniently. */
export function readSender(payload: unknown): Sender {
  const { actor, reason } = isObject(payload) ? payload : { actor: undefined, reason: payload };
  const text = (value: unknown, most: number): string | undefined =>
    typeof value === 'string' && value ? value.slice(0, most) : undefined;
  return { actor: text(actor, 200), reason: text(reason, 1000) };
}

export function senderOf({ person, reason }: Statement): Sender {
  return readSender({ actor: person.name, reason });
}

/** " by on-call (wrong build)" */
export function describeSender({ actor, reason }: Sender): string {
  return `${actor ? ` by ${actor}` : ''}${reason ? ` (${reason})` : ''}`;
}
