import type { RunReader } from '../../client/shared/run-reader.js';
import {
  approveRelease,
  decide,
  gatesBelow,
  hasNoWorker,
  readFromWorker,
  setPaused,
  signalRun,
} from '../../client/steer.js';
import { type Decision, whereToApprove } from '../../model/approvals.js';
import { error, type Finding, Problem } from '../../model/findings.js';
import { EXIT, type Status } from '../../model/result.js';
import { durationFlag, type FollowOptions, type SteerOptions } from '../options.js';
import { interruption } from '../signals.js';
import type { Output } from '../views/output.js';
import { changeLines } from '../views/plan.js';
import { showProgress } from '../views/progress.js';
import { printDecision, printStatus } from '../views/status.js';
import { openRun } from './shared/open-run.js';

function pauseOrResume(signal: 'pause' | 'resume') {
  return async (options: SteerOptions, output: Output, ref: string): Promise<number> => {
    const status = await setPaused(await openRun(options, output, ref), signal, options);
    if (hasNoWorker(status)) output.say(`The ${signal} is recorded, and takes effect when a worker starts.`);
    printStatus(output, status);
    return EXIT.ok;
  };
}

export const pause = pauseOrResume('pause');
export const resume = pauseOrResume('resume');

export async function approve(
  options: SteerOptions & { step?: string; all?: boolean },
  output: Output,
  ref: string,
): Promise<number> {
  const reader = await openRun(options, output, ref);
  const status = await readFromWorker(reader, options.cluster);
  const { change, gates, stages = [] } = status;
  if (change) output.say(...changeLines(change));
  if (status.type === 'release' && !status.outcome && !status.gate)
    return approveWorkloads(options, output, reader, status);
  const step = options.step ?? (status.gate?.approvers ? status.gate.name : gates?.length === 1 ? gates[0] : undefined);
  for (const { name, cluster, gate, message } of stages)
    if (gate !== undefined && gate === step) output.say(`Stage ${name} on ${cluster}: ${message}`);
  const answer = await decide(reader, 'approve', options, { step, all: options.all });
  const { gate } = answer.status;
  const remedy =
    (answer.decision?.accepted ? undefined : await consoleRemedy(reader, answer, step)) ??
    (gate ? `To open that one, pass --step ${gate.name}.` : 'Approve a gate when it is waiting.');
  return printDecision(output, 'approval', answer, (message) => error('ApprovalRefused', message, remedy));
}

/** For a gate with `approvers`, of the run or of a stage: the console's link, unless the refusal has it already. */
async function consoleRemedy(
  reader: RunReader,
  { status, decision }: { status: Status; decision?: Decision },
  step: string | undefined,
): Promise<string | undefined> {
  const waiting = (await gatesBelow(reader, status)).map(({ gate }) => gate);
  const gate = waiting.find(({ name }) => name === step) ?? waiting[0];
  if (!gate?.approvers) return undefined;
  return decision?.message.includes(whereToApprove(gate)) ? '' : whereToApprove(gate);
}

async function approveWorkloads(
  options: SteerOptions & { step?: string; all?: boolean },
  output: Output,
  reader: RunReader,
  status: Status,
): Promise<number> {
  const refusal = (
    message: string,
    remedy = 'See which gates wait with rollward status, and name one with --step.',
  ): Finding => error('ApprovalRefused', message, remedy);
  const waiting = (await gatesBelow(reader, status)).filter(({ gate }) => gate.name === (options.step ?? gate.name));
  if (waiting.length === 0)
    throw new Problem(
      refusal(options.step === undefined ? 'No gate is waiting.' : `Gate ${options.step} is not waiting.`),
    );
  const answer = await approveRelease(
    reader,
    waiting.flatMap((child) => (child.gate.approvers ? [] : child.reader)),
    options,
    { step: options.step, all: options.all },
  );
  const remedy = answer.decision?.accepted ? undefined : await consoleRemedy(reader, answer, options.step);
  return printDecision(output, 'approval', answer, (message) => refusal(message, remedy));
}

export async function abort(options: SteerOptions & FollowOptions, output: Output, ref: string): Promise<number> {
  const timeoutMs = durationFlag('--wait-timeout', options.waitTimeout);
  const reader = await openRun(options, output, ref);
  await signalRun(reader, 'abort', options);
  if (!options.detach)
    return showProgress(reader, output, { timeoutMs, interrupted: interruption(), throughHold: true });
  printStatus(output, await reader.readWhen((seen) => !seen.steerable || hasNoWorker(seen)));
  return EXIT.ok;
}
