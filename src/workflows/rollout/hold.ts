import type { TimedRequest } from '../../activities/index.js';
import type { Run } from '../shared/run.js';
import type { Stop } from '../shared/stops.js';
import type { CheckRunner } from './checks.js';
import type { Hold } from './parts.js';
import type { Owner, Position } from './position.js';
import type { Waits } from './waits.js';

interface Needs extends Pick<Run, 'journal' | 'steering'>, Pick<TimedRequest, 'onFailure'> {
  waits: Waits;
  checks: CheckRunner;
}

/** Decides whether a failure holds the rollout, and owns that hold. */
export function ownHold(needs: Needs, { held }: Position): Hold & Owner<'held'> {
  const { journal, steering, waits, checks, onFailure } = needs;

  function begin({ kind }: Stop): boolean {
    // An inconclusive check always holds: it is no reason to go back, and none to go on.
    const why = kind === 'Inconclusive' ? 'doubt' : kind === 'Problem' && onFailure === 'hold' ? 'failure' : undefined;
    held = steering.aborted ? undefined : why;
    if (held !== 'doubt') checks.stopAll();
    if (held) steering.hold();
    return held !== undefined;
  }

  async function untilResumed(): Promise<void> {
    // The other checks go on measuring while one is in doubt.
    if (held === 'doubt') checks.startBackground();
    await waits.standStill(held ?? 'paused');
    held = undefined;
    checks.forgive();
    journal.forgiveErrors();
  }

  return { isOn: () => held !== undefined, begin, untilResumed, save: () => ({ held }) };
}
