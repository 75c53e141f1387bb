import { condition } from '@temporalio/workflow';
import type { TimedRequest } from '../../activities/index.js';
import type { HookPhase } from '../../model/hooks.js';
import { INTERRUPTED, unless } from '../shared/interrupt.js';
import type { Run } from '../shared/run.js';
import { Stop } from '../shared/stops.js';
import type { FencedCall, Hooks, Pauses } from './parts.js';
import type { Owner, Position } from './position.js';

/** The waits between the tries of a hook with `onFailure: retry`. */
const RETRY_DELAYS_MS: readonly number[] = [2000, 8000];

interface Needs extends Pick<Run, 'journal' | 'steering'> {
  call: FencedCall;
  waits: Pauses;
  request: TimedRequest;
}

/** Runs each hook until it has succeeded or is ignored, and then never again. It owns the list of those that are left. */
export function ownHooks(needs: Needs, { pendingHooks: pending }: Position): Hooks & Owner<'pendingHooks'> {
  const { journal, steering, call, waits, request } = needs;

  async function run(phase: HookPhase): Promise<void> {
    const policy = pending[phase];
    if (!policy) return;
    const delays = policy.onFailure === 'retry' ? [...RETRY_DELAYS_MS] : [];
    for (let tries = 1; ; tries++) {
      await waits.checkpoint();
      journal.doing('hook', `Waiting for the ${phase} hook.`);
      // A pause lets a hook run on: stopping a migration half way is what an abort is for.
      const summary = `run the ${phase} hook${tries > 1 ? `, try ${tries}` : ''}`;
      const ran = await unless(
        () => steering.failed,
        () => call('runHook', summary, { phase, request }),
      );
      if (ran === INTERRUPTED) continue;

      const { failure } = ran;
      if (!failure) journal.record('hook', `The ${phase} hook succeeded.`);
      else if (policy.onFailure === 'ignore')
        journal.find({ ...failure, severity: 'warning', message: `${failure.message} It is set to be ignored.` });
      else {
        const delay = delays.shift();
        if (delay === undefined)
          throw new Stop('Problem', [
            tries > 1 ? { ...failure, message: `${failure.message} It was tried ${tries} times.` } : failure,
          ]);
        journal.record('hook', `${failure.message} It will be tried again.`);
        await condition(() => steering.aborted, delay);
        continue;
      }
      pending[phase] = undefined;
      return;
    }
  }

  return { isPending: (phase) => pending[phase] !== undefined, run, save: () => ({ pendingHooks: pending }) };
}
