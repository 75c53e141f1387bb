import { condition } from '@temporalio/workflow';
import { describeApprovers } from '../../model/approvals.js';
import { type Demand, gatesFor, isPolicyGate, joinChanges } from '../../model/policy.js';
import type { Gates } from './gates.js';
import type { Journal } from './journal.js';
import type { Steering } from './steering.js';

interface Needs {
  journal: Journal;
  steering: Steering;
  gates: Gates;
}

/**
 * Shows the change and waits at the gates that the workers demand, or throws at an abort. The caller then asks the workers
 * again, since the change may no longer be the one that was approved.
 */
export async function awaitPolicies(needs: Needs, demands: (Demand & { cluster?: string })[]): Promise<void> {
  const { journal, steering, gates } = needs;
  const isTaken = (): boolean => gates.save().waiting.some(({ name }) => isPolicyGate(name));
  // Work that runs side by side takes turns, and the first one's approval may do for the others.
  if (isTaken()) return condition(() => !isTaken());

  const before = journal.status();
  const asked = gatesFor(demands);
  journal.show({ change: joinChanges(demands.map(({ change }) => change)) });
  for (const { name, ...terms } of asked) {
    gates.reset(name, demands[0]?.consoleUrl);
    gates.arriveAt(name, terms);
    for (const { places, cluster } of demands) gates.announce(name, places, cluster);
  }
  gates.answerApprovals();

  const firstClosed = (): (typeof asked)[number] | undefined => asked.find(({ name }) => gates.waiting(name));
  const isAbandoned = (): boolean => steering.aborted && steering.steerable;
  const isPaused = (): boolean => steering.paused && steering.steerable;
  try {
    for (;;) {
      const [gate, paused] = [firstClosed(), isPaused()];
      if (isAbandoned()) throw steering.abortion();
      if (paused) journal.doing('resume', 'Paused.');
      else if (!gate) return journal.doing(before.waitingFor, before.message);
      else journal.doing('approval', `Waiting at gate ${gate.name} for ${describeApprovers(gate.approvers)}.`);
      await condition(() => firstClosed() !== gate || isPaused() !== paused || isAbandoned());
    }
  } finally {
    for (const { name } of asked) gates.leave(name);
  }
}
