import { Problem } from '../../model/findings.js';
import { messageOf } from '../../model/wording.js';
import type { Refusal } from '../api.js';

type Status = 400 | 401 | 403 | 404 | 409 | 413 | 429 | 503;

/** A request that the console will not carry out. Nothing has been changed. */
export class Refused extends Error {
  override readonly name = 'Refused';
  readonly status: Status;
  readonly refusal: Refusal;

  constructor(status: Status, message: string, remedy: string, signIn?: Refusal['signIn']) {
    super(message);
    this.status = status;
    this.refusal = { message, remedy, signIn };
  }
}

/** The same for a run that does not exist and for one that this person may not see. */
export function noSuchRun(): Refused {
  return new Refused(
    404,
    'There is no such run, or it writes to a namespace that you may not view.',
    'Check the link. Temporal forgets a run when its retention has passed.',
  );
}

export function faultOf(thrown: unknown): Pick<Refusal, 'message' | 'remedy'> {
  if (thrown instanceof Problem) return { message: thrown.message, remedy: thrown.findings[0]?.remedy ?? '' };
  return { message: `Temporal cannot be read: ${messageOf(thrown)}`, remedy: 'Check it with: rollward doctor' };
}
