import { CancellationScope, condition, defineQuery, setHandler, workflowInfo } from '@temporalio/workflow';
import type { GateState } from '../../model/approvals.js';
import type { Standing } from '../../model/open-run.js';
import type { Outcome } from '../../model/outcomes.js';
import type { Result, Status } from '../../model/result.js';
import type { WorkflowType } from '../../model/workflow-contract.js';
import { Notifier, type NotifierState } from '../notify/notifier.js';
import { type Calls, callsOf } from './calls.js';
import { Gates } from './gates.js';
import { Journal, type JournalState } from './journal.js';
import { Signers } from './signers.js';
import { isHandedOver } from './this-workflow.js';
import { StandingPoster } from './standing.js';
import { Steering } from './steering.js';
import { stopOrRethrow } from './stops.js';

/** What every one of Rollward's workflows has. Each member owns its state. */
export interface Run extends Calls {
  readonly journal: Journal;
  readonly steering: Steering;
  readonly signers: Signers;
  readonly gates: Gates;
  readonly standing: StandingPoster;
  readonly notifier: Notifier;
}

export interface Conclusion {
  outcome: Outcome;
  message: string;
}

export const REFUSED: Conclusion = { outcome: 'refused', message: 'Nothing was changed.' };
export const DRY_RUN: Conclusion = { outcome: 'unchanged', message: 'This was a dry run, and nothing was changed.' };

export function abortedEarly({ steering }: Run): Conclusion {
  return { outcome: 'aborted', message: `${steering.describeAbort()} before anything was changed.` };
}

export { thisWorkflow } from './this-workflow.js';

/** A stored format: the second argument of a run that continues another. */
export interface Handover {
  version: 1;
  /** The run that wrote it. */
  runId?: string;
  journal: JournalState;
  paused: boolean;
  gates: GateState;
  standing?: Standing;
  notifier?: NotifierState;
  verifiedSignals?: string[];
}

export function handover({ journal, steering, signers, gates, standing, notifier }: Run): Handover {
  return {
    version: 1,
    runId: workflowInfo().runId,
    journal: journal.save(),
    paused: steering.paused,
    gates: gates.save(),
    standing: standing.save(),
    notifier: notifier.save(),
    verifiedSignals: signers.save(),
  };
}

/** A worker that takes over has to replay it all within the task's 2 s, also when it is busy. This takes about 0.4 s. */
const LONG_HISTORY = 500;

/** Whether to continue as new. `needed` is the events of work that a new run would have to do all over again. */
export function isHistoryLong(needed = 0): boolean {
  const { historyLength, continueAsNewSuggested } = workflowInfo();
  return (continueAsNewSuggested && needed === 0) || historyLength >= LONG_HISTORY + needed;
}

/**
 * Gives a workflow its signals, its `status` query, its memo and its result. A `Stop` that `work` throws refuses the
 * run, so `work` catches its own once it has changed anything.
 */
export function asWorkflow<Carried extends Handover>(
  type: WorkflowType,
  input: unknown,
  secondArgument: Carried | undefined,
  work: (run: Run, carried: Carried | undefined) => Promise<Conclusion>,
): Promise<Result> {
  const carried = isHandedOver(secondArgument) ? secondArgument : undefined;
  const journal = new Journal(type, carried?.journal);
  const signers = new Signers(journal, carried?.verifiedSignals);
  const steering = new Steering(journal, signers, carried?.paused);
  const { call, callLocal } = callsOf(
    journal,
    steering,
    () => gates,
    (result) => notifier.sawResult(result),
  );
  const gates: Gates = new Gates({ journal, steering, call }, carried?.gates);
  void CancellationScope.nonCancellable(() => signers.verifyEach(call));
  const notifier: Notifier = new Notifier({ journal, steering, gates }, input, carried);
  // A release has no gates of its own, and an approval must wait until it can be passed on.
  if (type !== 'release') gates.answerApprovals();
  setHandler(defineQuery<Status>('status'), () => ({
    ...journal.status(),
    ...gates.status(),
    steerable: steering.steerable,
    attachedTo: steering.leader ?? null,
  }));
  // A cancel is an abort, and an abort has work to do. So `Steering` hears of it, and nothing else does.
  return CancellationScope.nonCancellable(async () => {
    const standing = new StandingPoster(input, journal, gates, carried?.standing);
    const run = { journal, steering, signers, gates, standing, notifier, call, callLocal };
    let conclusion: Conclusion;
    try {
      conclusion = await work(run, carried);
    } catch (thrown) {
      const { kind, findings } = stopOrRethrow(thrown);
      if (kind !== 'Aborted') journal.find(...findings);
      conclusion = kind === 'Aborted' ? abortedEarly(run) : REFUSED;
    } finally {
      standing.stop();
    }
    if (notifier.isOn) await notifier.end(conclusion.outcome, conclusion.message);
    if (!signers.isSettled) await condition(() => signers.isSettled);
    return journal.conclude(conclusion.outcome, conclusion.message);
  });
}
