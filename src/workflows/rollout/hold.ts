import type { TimedRequest } from '../../activities/index.js';
import type { Run } from '../shared/run.js';
import type { Stop } from '../shared/stops.js';
import type { CheckRunner } from './checks.js';
import type { Hold } from './parts.js';
import type { Position } from './position.js';
import type { Waits } from './waits.js';

interface Needs extends Pick<Run, 'journal' | 'steering'>, Pick<TimedRequest, 'onFailure'> {
  waits: Waits;
  checks: CheckRunner;
}

/** Decides whether a failure holds the rollout, and owns that hold. */
export class HoldKeeper implements Hold {
  readonly #needs: Needs;
  #held: Position['held'];

  constructor(needs: Needs, { held }: Position) {
    this.#needs = needs;
    this.#held = held;
  }

  save(): Pick<Position, 'held'> {
    return { held: this.#held };
  }

  get isOn(): boolean {
    return this.#held !== undefined;
  }

  begin({ kind }: Stop): boolean {
    const { steering, checks, onFailure } = this.#needs;
    // An inconclusive check always holds: it is no reason to go back, and none to go on.
    const why = kind === 'Inconclusive' ? 'doubt' : kind === 'Problem' && onFailure === 'hold' ? 'failure' : undefined;
    this.#held = steering.aborted ? undefined : why;
    if (this.#held !== 'doubt') checks.stopAll();
    if (this.#held) steering.hold();
    return this.isOn;
  }

  async untilResumed(): Promise<void> {
    const { journal, waits, checks } = this.#needs;
    // The other checks go on measuring while one is in doubt.
    if (this.#held === 'doubt') checks.startBackground();
    await waits.standStill(this.#held ?? 'paused');
    this.#held = undefined;
    checks.forgive();
    journal.forgiveErrors();
  }
}
