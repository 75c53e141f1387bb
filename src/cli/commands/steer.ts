import { type Client, WorkflowNotFoundError } from '@temporalio/client';
import { invalidInput, type Problem } from '../../model/findings.js';
import { EXIT, type Status } from '../../model/result.js';
import type { Sender, SignalName } from '../../model/workflow-contract.js';
import { defaultActor } from '../../client/shared/actor.js';
import { findRun, type RunRef } from '../../client/find.js';
import { follow, printStatus } from '../views/follow.js';
import { checkMaySignal } from '../../client/shared/encryption-guard.js';
import { type ClientOptions, durationFlag, type FollowOptions } from '../options.js';
import type { Output } from '../views/output.js';
import { RunReader } from '../../client/shared/run-reader.js';
import { interruption } from '../signals.js';
import { connect, promptly } from '../../temporal/connection.js';

export type SteerOptions = ClientOptions & Sender;

function tooLate(signal: SignalName, { outcome, message }: Status): Problem {
  return invalidInput(
    `It is too late to ${signal}: the rollout ${outcome ? `has ended as ${outcome}` : 'can no longer be steered'}. ${message}`,
    'Start another rollout if need be.',
  );
}

async function send(
  signal: SignalName,
  options: SteerOptions,
  output: Output,
  ref: string,
): Promise<{ client: Client; run: RunRef; reader: RunReader }> {
  const client = await connect(options);
  const run = await findRun(client, options, output, ref);
  const reader = new RunReader(client, run);
  await signalRun(client, reader, signal, options);
  return { client, run, reader };
}

/** The signal is pinned to the reader's run, so that it can never reach a later rollout under the same id. */
export async function signalRun(
  client: Client,
  reader: RunReader,
  signal: SignalName,
  { actor = defaultActor(), reason }: Sender,
  more = {},
): Promise<void> {
  await checkMaySignal(client, reader.ref);
  for (;;) {
    const { workflowId, runId } = reader.ref;
    try {
      await promptly(client, () =>
        client.workflow.getHandle(workflowId, runId).signal(signal, { actor, reason, ...more }),
      );
      return;
    } catch (thrown) {
      if (!(thrown instanceof WorkflowNotFoundError)) throw thrown;
      // It has ended, or it has continued as new.
      const status = await reader.read();
      if (status.outcome || reader.ref.runId === runId) throw tooLate(signal, status);
    }
  }
}

/** One that lacks the run's key is as good as none. */
export function hasNoWorker({ findings }: Status): boolean {
  return findings.some(({ code }) => code === 'NoWorker' || code === 'KeyMissing');
}

/** Sends the signal, and reports what it did, not just that it was sent. */
async function setPaused(
  signal: 'pause' | 'resume',
  options: SteerOptions,
  output: Output,
  ref: string,
): Promise<number> {
  const { reader } = await send(signal, options, output, ref);
  const tookEffect = ({ waitingFor }: Status): boolean => (waitingFor === 'resume') === (signal === 'pause');
  const status = await reader.readWhen(
    (seen) => tookEffect(seen) || !seen.steerable || seen.attachedTo !== null || hasNoWorker(seen),
  );
  if (hasNoWorker(status)) output.say(`The ${signal} is recorded, and takes effect when a worker starts.`);
  else if (!status.steerable && signal === 'pause') throw tooLate(signal, status);
  printStatus(output, status);
  return EXIT.ok;
}

export const pause = (options: SteerOptions, output: Output, ref: string): Promise<number> =>
  setPaused('pause', options, output, ref);
export const resume = (options: SteerOptions, output: Output, ref: string): Promise<number> =>
  setPaused('resume', options, output, ref);

export async function abort(options: SteerOptions & FollowOptions, output: Output, ref: string): Promise<number> {
  const timeoutMs = durationFlag('--wait-timeout', options.waitTimeout);
  const { client, run, reader } = await send('abort', options, output, ref);
  if (!options.detach)
    return follow(client, output, run, { timeoutMs, interrupted: interruption(), throughHold: true });
  printStatus(output, await reader.readWhen((seen) => !seen.steerable || hasNoWorker(seen)));
  return EXIT.ok;
}
