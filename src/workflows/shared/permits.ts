import { workflowInfo } from '@temporalio/workflow';
import type { Permit, Signed } from '../../model/permit.js';

/** Owns the approvals of policies' gates. They only travel in payloads, and no command depends on them. */
export class Permits {
  /** `runId` is that of the run in which an approval was given. One that was handed on has none. */
  #held: { signed: Signed; runId?: string }[] = [];
  #undoes: Permit['undoes'];

  constructor(carried: Permit | undefined) {
    this.adopt(carried);
  }

  adopt(permit: Permit | undefined): void {
    this.#held = (permit?.approvals ?? []).map((signed) => ({ signed }));
    this.#undoes = permit?.undoes;
  }

  add(signed: Signed, runId: string | undefined): void {
    this.#held.push({ signed, runId });
  }

  /** A reset could repeat an approved change at any later time. So after one, only the approvals given since count. */
  get current(): Permit | undefined {
    const { runId, originalExecutionRunId } = workflowInfo();
    const counted = this.#held.filter((held) => runId === originalExecutionRunId || held.runId === runId);
    if (counted.length === 0 && !this.#undoes) return undefined;
    return { version: 1, approvals: counted.map(({ signed }) => signed), undoes: this.#undoes };
  }
}
