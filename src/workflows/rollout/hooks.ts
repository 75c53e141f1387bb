import { condition } from '@temporalio/workflow';
import type { HookPhase, HookPolicies } from '../../model/hooks.js';
import type { Run } from '../shared/run.js';
import { INTERRUPTED, unless } from '../shared/steering.js';
import { Stop } from '../shared/stops.js';
import type { Act } from './turns.js';
import type { Waits } from './waits.js';

/** The waits between the tries of a hook with `onFailure: retry`. */
const RETRY_DELAYS_MS = [2000, 8000];

/** Runs each of a rollout's hooks until it is done with, and then never again. */
export class HookRunner {
  readonly #pending: HookPolicies;
  readonly #run: Run;
  readonly #act: Act;
  readonly #waits: Waits;

  constructor(run: Run, act: Act, waits: Waits, pending: HookPolicies) {
    this.#pending = pending;
    this.#run = run;
    this.#act = act;
    this.#waits = waits;
  }

  isPending(phase: HookPhase): boolean {
    return this.#pending[phase] !== undefined;
  }

  async run(phase: HookPhase): Promise<void> {
    const { journal, steering, request } = this.#run;
    const policy = this.#pending[phase];
    if (!policy) return;
    const delays = policy.onFailure === 'retry' ? [...RETRY_DELAYS_MS] : [];
    for (let tries = 1; ; tries++) {
      await this.#waits.heedPeople();
      journal.doing('hook', `Waiting for the ${phase} hook.`);
      // A pause lets a hook run on: stopping a migration half way is what an abort is for.
      const summary = `run the ${phase} hook${tries > 1 ? `, try ${tries}` : ''}`;
      const ran = await unless(
        () => steering.aborted || (steering.alarm !== undefined && steering.alarm.kind !== 'Inconclusive'),
        () => this.#act('runHook', summary, { phase, request }),
      );
      if (ran === INTERRUPTED) continue;

      const { failure } = ran;
      if (!failure) journal.note(`The ${phase} hook succeeded.`);
      else if (policy.onFailure === 'ignore')
        journal.find({ ...failure, severity: 'warning', message: `${failure.message} It is set to be ignored.` });
      else {
        const delay = delays.shift();
        if (delay === undefined)
          throw new Stop('Problem', [
            tries > 1 ? { ...failure, message: `${failure.message} It was tried ${tries} times.` } : failure,
          ]);
        journal.note(`${failure.message} It will be tried again.`);
        await condition(() => steering.aborted, delay);
        continue;
      }
      this.#pending[phase] = undefined;
      return;
    }
  }
}
