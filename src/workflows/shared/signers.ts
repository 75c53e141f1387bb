import { condition } from '@temporalio/workflow';
import { SIGNER_KEY, verifiedOf } from '../../model/approvals.js';
import { isAbout } from '../../model/statement.js';
import type { Calls } from './calls.js';
import type { Journal } from './journal.js';
import { describeSender, senderOf } from './sender.js';
import type { SignedSignal, Steering } from './steering.js';
import { thisWorkflow } from './this-workflow.js';

/** Records who has signed a signal other than `approve`. Anyone may send those, so they take effect without waiting for this. */
export async function recordSigners(journal: Journal, steering: Steering, call: Calls['call']): Promise<never> {
  for (;;) {
    await condition(() => steering.unverified.length > 0);
    const [signal] = steering.unverified as [SignedSignal];
    const { name, index } = signal;
    const { statement } = await call('verifySignal', `verify the ${name}`, signal).catch(() => ({
      statement: undefined,
    }));
    if (statement?.signal === name && isAbout(statement, thisWorkflow())) {
      const [sender, verified] = [senderOf(statement), verifiedOf(statement.person)];
      const message = `The ${name}${describeSender(sender)} is verified.`;
      // A copy of a signal stays a claim.
      const id = `${name} ${statement.signedAt}`;
      if (!journal.status().decisions?.some((decision) => decision.id === id))
        journal.decide(SIGNER_KEY, 'signal', {
          accepted: true,
          step: name,
          message,
          ...sender,
          verified,
          signal: index,
          id,
        });
    }
    steering.unverified.shift();
  }
}
