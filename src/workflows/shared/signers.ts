import { condition } from '@temporalio/workflow';
import { SIGNER_KEY, verifiedOf } from '../../model/approvals.js';
import type { Signed } from '../../model/permit.js';
import { isAbout, signedIn } from '../../model/statement.js';
import type { SignalName } from '../../model/workflow-contract.js';
import type { Calls } from './calls.js';
import type { Journal } from './journal.js';
import { describeSender, senderOf } from './sender.js';
import { thisWorkflow } from './this-workflow.js';

interface SignedSignal {
  name: SignalName;
  /** Its place among the run's signals of that name, from 0. */
  index: number;
  signed: Signed;
}

/** Records who has signed a signal other than `approve`. Anyone may send those, so they take effect without waiting for this. */
export class Signers {
  readonly #journal: Journal;
  /** Oldest first. */
  readonly #unverified: SignedSignal[] = [];
  readonly #heard = new Map<SignalName, number>();
  /** Anyone who can read the history can copy a signal, and a copy has to stay a claim. */
  readonly #verifiedIds: string[];

  constructor(journal: Journal, verifiedIds: string[] = []) {
    this.#journal = journal;
    this.#verifiedIds = verifiedIds;
  }

  /** Every signature has been looked at. */
  get isSettled(): boolean {
    return this.#unverified.length === 0;
  }

  save(): string[] {
    return this.#verifiedIds;
  }

  hear(name: SignalName, payload: unknown): void {
    const [index, signed] = [this.#heard.get(name) ?? 0, signedIn(payload)];
    this.#heard.set(name, index + 1);
    if (signed) this.#unverified.push({ name, index, signed });
  }

  async verifyEach(call: Calls['call']): Promise<never> {
    for (;;) {
      await condition(() => !this.isSettled);
      const [signal] = this.#unverified as [SignedSignal];
      const { name, index } = signal;
      const { statement } = await call('verifySignal', `verify the ${name}`, signal).catch(() => ({
        statement: undefined,
      }));
      const id = `${name} ${statement?.signedAt ?? ''}`;
      if (statement?.signal === name && isAbout(statement, thisWorkflow()) && !this.#verifiedIds.includes(id)) {
        this.#verifiedIds.push(id);
        const [sender, verified] = [senderOf(statement), verifiedOf(statement.person)];
        const message = `The ${name}${describeSender(sender)} is verified.`;
        const decision = { accepted: true, step: name, message, ...sender, verified, signal: index, id };
        this.#journal.decide(SIGNER_KEY, 'signal', decision);
      }
      this.#unverified.shift();
    }
  }
}
