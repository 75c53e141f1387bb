import { randomUUID } from 'node:crypto';
import { WorkflowNotFoundError } from '@temporalio/client';
import pLimit from 'p-limit';
import type { Decision, WaitingGate } from '../model/approvals.js';
import { invalidInput, Problem } from '../model/findings.js';
import { runningChildOf } from '../model/pipeline.js';
import type { Status } from '../model/result.js';
import type { Sender, SignalName } from '../model/workflow-contract.js';
import { withDeadline } from '../temporal/connection.js';
import { noWorker } from '../temporal/pollers.js';
import { defaultActor } from './shared/actor.js';
import { Children } from './shared/children.js';
import { checkMaySignal } from './shared/encryption-guard.js';
import { RunReader } from './shared/run-reader.js';

/** The signal is pinned to the reader's run, so that it can never reach a later rollout under the same id. */
export async function signalRun(
  reader: RunReader,
  signal: SignalName,
  { actor = defaultActor(), reason }: Sender,
  fields = {},
): Promise<void> {
  const { client } = reader;
  await checkMaySignal(client, reader.ref);
  for (;;) {
    const { workflowId, runId } = reader.ref;
    try {
      const handle = client.workflow.getHandle(workflowId, runId);
      return await withDeadline(client, () => handle.signal(signal, { actor, reason, ...fields }));
    } catch (thrown) {
      if (!(thrown instanceof WorkflowNotFoundError)) throw thrown;
      // The run has ended, or it has continued as new.
      const status = await reader.read();
      if (status.outcome || reader.ref.runId === runId) throw tooLate(signal, status);
    }
  }
}

/** Sends the signal, and gives the status once that shows its effect, or shows that there will be none for now. */
export async function setPaused(reader: RunReader, signal: 'pause' | 'resume', sender: Sender): Promise<Status> {
  await signalRun(reader, signal, sender);
  const tookEffect = ({ waitingFor }: Status): boolean => (waitingFor === 'resume') === (signal === 'pause');
  const status = await reader.readWhen(
    (seen) => tookEffect(seen) || !seen.steerable || seen.attachedTo !== null || hasNoWorker(seen),
  );
  if (signal === 'pause' && !status.steerable && !hasNoWorker(status)) throw tooLate(signal, status);
  return status;
}

/** The status before a `decide`. It throws unless a worker answers, since only a worker knows which gate is waiting. */
export async function readFromWorker(reader: RunReader, cluster: string): Promise<Status> {
  const status = await reader.read();
  const keyFault = status.findings.find(({ code }) => code === 'KeyMissing');
  if (keyFault && !status.outcome) throw new Problem({ ...keyFault, severity: 'error' });
  if (hasNoWorker(status)) throw new Problem(noWorker(status.cluster ?? cluster));
  return status;
}

/** Sends a signal that the workflow may refuse. The decision is absent if no worker has answered in a few seconds. */
export async function decide(
  reader: RunReader,
  signal: SignalName,
  sender: Sender,
  fields: object,
): Promise<{ decision?: Decision; status: Status }> {
  const id = randomUUID();
  await signalRun(reader, signal, sender, { ...fields, id });
  const { decision, status } = await awaitDecision(reader, id);
  return { decision, status: decision ? await new Children(reader.client).addTo(status) : status };
}

async function awaitDecision(reader: RunReader, id: string): Promise<{ decision?: Decision; status: Status }> {
  const decisionIn = ({ decisions }: Status): Decision | undefined => decisions?.find((decision) => decision.id === id);
  const status = await reader.readWhen((seen) => decisionIn(seen) !== undefined || seen.outcome !== null);
  const decision = decisionIn(status) ?? decisionIn((await reader.lastStatus()) ?? status);
  return { decision, status };
}

/** The gates that wait in this run and in its running stages, each with the run that has it. */
export async function gatesBelow(
  reader: RunReader,
  status: Status,
): Promise<{ reader: RunReader; gate: WaitingGate }[]> {
  const ids = (status.stages ?? []).flatMap((stage) => runningChildOf(stage) ?? []);
  const below = await pLimit(20).map(ids, async (id) => {
    const child = await RunReader.open(reader.client, id);
    return child ? gatesBelow(child, await child.read()) : [];
  });
  // A worker of release 0.1.0 tells only of the first.
  const own = status.waitingGates ?? (status.gate ? [status.gate] : []);
  return [...own.map((gate) => ({ reader, gate })), ...below.flat()];
}

/** A release passes an approval on, so the decision is that of its rollouts. One refusal is the answer for all. */
export async function approveRelease(
  reader: RunReader,
  waiting: RunReader[],
  sender: Sender,
  fields: object,
): Promise<{ decision?: Decision; status: Status }> {
  const id = randomUUID();
  await signalRun(reader, 'approve', sender, { ...fields, id });
  const decisions = await pLimit(20).map(waiting, async (child) => (await awaitDecision(child, id)).decision);
  const status = await new Children(reader.client).addTo(await reader.read());
  const own = status.decisions?.find((decision) => decision.id === id);
  return {
    decision:
      own ?? (decisions.includes(undefined) ? undefined : (decisions.find((each) => !each?.accepted) ?? decisions[0])),
    status,
  };
}

/** A worker that lacks the run's key counts as none. */
export function hasNoWorker({ findings }: Status): boolean {
  return findings.some(({ code }) => code === 'NoWorker' || code === 'KeyMissing');
}

function tooLate(signal: SignalName, { outcome, message }: Status): Problem {
  return invalidInput(
    `It is too late to ${signal}: the rollout ${outcome ? `has ended as ${outcome}` : 'can no longer be steered'}. ${message}`,
    'Start another rollout if need be.',
  );
}
