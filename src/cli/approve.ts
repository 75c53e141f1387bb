import { randomUUID } from 'node:crypto';
import { error, Problem } from '../model/findings.js';
import { EXIT, type Status } from '../model/result.js';
import { findRun } from './find-run.js';
import { printStatus } from './follow.js';
import type { Output } from './output.js';
import { changeLines } from './plan-lines.js';
import { RunReader } from './run-state.js';
import { hasNoWorker, signalRun, type SteerOptions } from './steer.js';
import { connect, noWorker } from './temporal.js';

export async function approve(
  options: SteerOptions & { step?: string; all?: boolean },
  output: Output,
  ref: string,
): Promise<number> {
  const client = await connect(options);
  const reader = new RunReader(client, await findRun(client, options, output, ref));
  const before = await reader.read();
  // Only a worker can say what is being approved, and whether the approval counts.
  if (hasNoWorker(before)) throw new Problem(noWorker(before.cluster ?? options.cluster));
  if (before.change) output.say(...changeLines(before.change));

  const id = randomUUID();
  const step = options.step ?? (before.gates?.length === 1 ? before.gates[0] : undefined);
  await signalRun(client, reader, 'approve', options, { step, all: options.all, id });
  const decisionIn = ({ decisions }: Status): NonNullable<Status['decisions']>[number] | undefined =>
    decisions?.find((decision) => decision.id === id);
  const status = await reader.readWhen((seen) => decisionIn(seen) !== undefined || seen.outcome !== null);
  const decision = decisionIn(status) ?? decisionIn((await reader.lastStatus()) ?? status);
  if (!decision) {
    output.say('The approval was sent, but no worker has answered it yet. See what became of it with rollward status.');
    printStatus(output, status);
    return EXIT.stillRunning;
  }
  if (decision.accepted) output.say(decision.message);
  const remedy = status.gate
    ? `To open that one, pass --step ${status.gate.name}.`
    : 'Approve a gate when it is waiting.';
  const refusal = decision.accepted ? [] : [error('ApprovalRefused', decision.message, remedy)];
  printStatus(output, { ...status, findings: [...refusal, ...status.findings] });
  return decision.accepted ? EXIT.ok : EXIT.badInput;
}
