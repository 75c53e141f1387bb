import { randomUUID } from 'node:crypto';
import type { Client } from '@temporalio/client';
import type { Decision } from '../../../model/approvals.js';
import { type Finding, Problem } from '../../../model/findings.js';
import { EXIT, type Status } from '../../../model/result.js';
import type { SignalName } from '../../../model/workflow-contract.js';
import { Children } from '../../../client/shared/children.js';
import { findRun } from '../../../client/find.js';
import { printStatus } from '../../views/follow.js';
import type { Output } from '../../views/output.js';
import { RunReader } from '../../../client/shared/run-reader.js';
import { hasNoWorker, signalRun, type SteerOptions } from '../steer.js';
import { connect, noWorker } from '../../../temporal/connection.js';

export interface Asked {
  client: Client;
  reader: RunReader;
  options: SteerOptions;
  output: Output;
  before: Status;
}

/** Only a worker can say what is being decided, and whether the decision counts. */
export async function askWorker(options: SteerOptions, output: Output, ref: string): Promise<Asked> {
  const client = await connect(options);
  const reader = new RunReader(client, await findRun(client, options, output, ref));
  const before = await reader.read();
  const keyFault = before.findings.find(({ code }) => code === 'KeyMissing');
  if (keyFault && !before.outcome) throw new Problem({ ...keyFault, severity: 'error' });
  if (hasNoWorker(before)) throw new Problem(noWorker(before.cluster ?? options.cluster));
  return { client, reader, options, output, before };
}

/** Sends a signal that the workflow may refuse, prints its answer, and gives the exit code. */
export async function decide(
  { client, reader, options, output }: Asked,
  signal: SignalName,
  fields: object,
  refusal: (message: string, status: Status) => Finding,
): Promise<number> {
  const id = randomUUID();
  await signalRun(client, reader, signal, options, { ...fields, id });
  const decisionIn = ({ decisions }: Status): Decision | undefined => decisions?.find((decision) => decision.id === id);
  const status = await reader.readWhen((seen) => decisionIn(seen) !== undefined || seen.outcome !== null);
  const decision = decisionIn(status) ?? decisionIn((await reader.lastStatus()) ?? status);
  if (!decision) {
    const what = signal === 'approve' ? 'approval' : signal;
    output.say(`The ${what} was sent, but no worker has answered it yet. See what became of it with rollward status.`);
    printStatus(output, status);
    return EXIT.stillRunning;
  }
  if (decision.accepted) output.say(decision.message);
  const refused = decision.accepted ? [] : [refusal(decision.message, status)];
  printStatus(output, { ...(await new Children(client).addTo(status)), findings: [...refused, ...status.findings] });
  return decision.accepted ? EXIT.ok : EXIT.badInput;
}
