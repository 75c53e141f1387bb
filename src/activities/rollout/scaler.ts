import type { Bounds } from '../../model/plan.js';
import { hasSeen, type Observation } from '../../planning/scaling/observation.js';
import type { Resize } from '../../planning/scaling/verdict.js';
import type { OpenSession } from './session.js';

/** About three requests of a controller that is at its rate limit. */
const PATIENCE_MS = 1000;

/** Writes one step's sizes, and leaves out the writes that would only end in a conflict, ours or a controller's. */
export class Scaler {
  readonly #session: OpenSession;
  /** A watch shows a resourceVersion for a moment after a write on it. */
  readonly #outdated = new Set<string | undefined>();
  #waitingSince: number | undefined;

  constructor(session: OpenSession) {
    this.#session = session;
  }

  /**
   * A controller that is at work on the size before is about to write its status. A write of ours would make that
   * conflict, which costs it two more of the 20 requests a second that every workload of the cluster shares.
   */
  shouldGiveWay(resizes: Resize[]): boolean {
    const isBehind = resizes.some(({ controller }) => !hasSeen(controller));
    if (!isBehind || this.#session.driver.pacing.style === 'replacing') return false;
    this.#waitingSince ??= Date.now();
    return Date.now() - this.#waitingSince < PATIENCE_MS;
  }

  /** Gives false if a controller has changed since it was read. `bounds` end at the halt, if there is one. */
  async scale(resizes: Resize[], bounds: Bounds, { ownSize, ceiling }: Observation): Promise<boolean> {
    const { pacing } = this.#session.driver;
    if (pacing.style === 'replacing') return pacing.resize(this.#session, resizes, bounds);
    const own = { ...bounds, ...ownSize, maxTotal: ceiling ?? bounds.maxTotal };
    for (const { controller, replicas } of resizes) {
      const { resourceVersion } = controller.metadata;
      if (this.#outdated.has(resourceVersion)) return false;
      this.#outdated.add(resourceVersion);
      const noted = pacing.style === 'holding' ? pacing.beforeScale(controller, own) : controller;
      if (!(await this.#session.scale(noted, replicas))) return false;
    }
    this.#waitingSince = undefined;
    return true;
  }
}
