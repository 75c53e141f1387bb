import type { RolloutStep } from '../../model/steps.js';
import type { Checks, FencedCall, Output, Pauses, Steps } from './parts.js';
import type { PodScaler } from './pods.js';
import type { Owner } from './position.js';
import { describeMove } from './summaries.js';

type StepOf<Kind extends RolloutStep['kind']> = Extract<RolloutStep, { kind: Kind }>;
type Runners<Kinds extends RolloutStep['kind']> = { [Kind in Kinds]: (step: StepOf<Kind>) => Promise<void> };

/** Every kind of step that moves neither pods nor traffic. A workflow and `recover` each say what they do for it. */
export type WorkflowSteps = Runners<Exclude<RolloutStep['kind'], 'pods' | 'traffic'>>;

interface Needs {
  journal: Output;
  call: FencedCall;
  waits: Pauses;
  checks: Checks;
  pods: PodScaler;
  others: WorkflowSteps;
}

/** Runs the rollout's steps in order, and owns the count of those that are done. */
export function ownSteps(needs: Needs, steps: RolloutStep[], done: number): Steps & Owner<'stage'> {
  const { journal, call, waits, checks, pods, others } = needs;
  const runners: Runners<RolloutStep['kind']> = {
    ...others,
    pods: ({ halt }) => pods.scaleTo(halt),
    traffic: moveTraffic,
  };

  async function runUpToFirstPods(): Promise<void> {
    // A later release may have planned the steps. Throwing fails the workflow task, and leaves it to a newer worker.
    const unknown = steps.find(({ kind }) => !Object.hasOwn(runners, kind));
    if (unknown) throw new Error(`This version of Rollward cannot run a step of kind ${unknown.kind}. Upgrade it.`);
    const first = steps.findIndex(({ kind }) => kind === 'pods');
    await runUpTo(first < 0 ? steps.length : first);
  }

  async function runUpTo(end: number): Promise<void> {
    for (const step of steps.slice(done, end)) {
      await runners[step.kind](step as never);
      done++;
    }
  }

  async function moveTraffic(step: StepOf<'traffic'>): Promise<void> {
    const { move, weight, header } = step;
    const { summary, outcome } = describeMove(step);
    // Users' traffic never moves on a check that is in doubt. Before the first weight, a check has no requests to go by.
    const followsChecks =
      move === 'active' || steps.slice(0, done).some((earlier) => 'move' in earlier && earlier.weight);
    for (;;) {
      if (followsChecks) await checks.awaitConclusive();
      await waits.checkpoint();
      if (followsChecks && checks.doubt()) continue;
      journal.doing('pods', `Waiting to ${summary}.`);
      if ((await call('moveTraffic', summary, { move, weight, header })).moved) break;
      await pods.returnToHalt();
    }
    if (outcome) journal.record('traffic', outcome);
  }

  return { runUpToFirstPods, runRest: () => runUpTo(steps.length), save: () => ({ stage: done }) };
}
