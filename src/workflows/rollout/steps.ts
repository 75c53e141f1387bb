import type { RolloutStep } from '../../model/steps.js';
import type { Checks, FencedCall, Output, Pauses, Steps } from './parts.js';
import type { PodScaler } from './pods.js';
import type { Position } from './position.js';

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
export class StepRunner implements Steps {
  readonly #needs: Needs;
  readonly #steps: RolloutStep[];
  readonly #runners: Runners<RolloutStep['kind']>;
  #done: number;

  constructor(needs: Needs, { ownership, stage }: { ownership: { stages: RolloutStep[] }; stage: number }) {
    this.#needs = needs;
    this.#steps = ownership.stages;
    this.#done = stage;
    this.#runners = {
      ...needs.others,
      pods: ({ halt }) => needs.pods.scaleTo(halt),
      traffic: (step) => this.#moveTraffic(step),
    };
  }

  save(): Pick<Position, 'stage'> {
    return { stage: this.#done };
  }

  get done(): number {
    return this.#done;
  }

  async runUpToFirstPods(): Promise<void> {
    // A later release may have planned the steps. Throwing fails the workflow task, and leaves it to a newer worker.
    const unknown = this.#steps.find(({ kind }) => !Object.hasOwn(this.#runners, kind));
    if (unknown) throw new Error(`This version of Rollward cannot run a step of kind ${unknown.kind}. Upgrade it.`);
    const first = this.#steps.findIndex(({ kind }) => kind === 'pods');
    await this.#runUpTo(first < 0 ? this.#steps.length : first);
  }

  runRest(): Promise<void> {
    return this.#runUpTo(this.#steps.length);
  }

  async #runUpTo(end: number): Promise<void> {
    for (const step of this.#steps.slice(this.#done, end)) {
      await this.#runners[step.kind](step as never);
      this.#done++;
    }
  }

  async #moveTraffic({ move, target = `the ${move} Service` }: StepOf<'traffic'>): Promise<void> {
    const { journal, call, waits, checks, pods } = this.#needs;
    const summary = move === 'pin' ? 'keep the Services on the old version' : `switch ${target} to the new version`;
    for (;;) {
      // Users' traffic never moves on a check that is in doubt.
      if (move === 'active') await checks.awaitConclusive();
      await waits.checkpoint();
      if (move === 'active' && checks.doubt()) continue;
      journal.doing('pods', `Waiting to ${summary}.`);
      if ((await call('moveTraffic', summary, { move })).moved) break;
      await pods.returnToHalt();
    }
    if (move !== 'pin') journal.record('traffic', `${target.replace(/^the/, 'The')} now selects the new version.`);
  }
}
