import type { Source } from '../../kubernetes/source.js';
import { verdictOf } from '../../lock/interruptions.js';
import { error, type Finding } from '../../model/findings.js';
import type { Sizes } from '../../model/plan.js';
import type { Halt } from '../../model/steps.js';
import { resolveBounds } from '../../planning/scaling/bounds.js';
import { startedNew, upTo } from '../../planning/scaling/halts.js';
import type { Observation } from '../../planning/scaling/observation.js';
import { describePush, type Stand, sizesAt } from '../../planning/scaling/stand.js';
import type { Slip } from '../../workloads/driver.js';
import { observe } from './observe.js';
import type { OpenSession } from './session.js';

export function allowedBy(
  { record }: OpenSession,
  stand: Pick<Stand, 'halt' | 'midway'>,
  observation: Observation,
): Sizes {
  return sizesAt(stand, observation.size, startedNew(observation, record.start));
}

/**
 * Makes one move back, if the workload has slipped, and says so. Without a `halt` it keeps to the lock's stand. That is
 * read afresh before each move, since nobody waits for a watch to stop when the rollout goes on.
 */
export async function putBack(session: OpenSession, watched: Observation, halt?: Halt): Promise<Slip | undefined> {
  const find = async (source: Source, observation: Observation): Promise<Slip | undefined> => {
    const { stand, start, pace } = session.record;
    const place = halt ? { halt } : stand && stand.step <= session.fence.step ? stand : undefined;
    if (!place || start.old === 0) return undefined;
    const limit = {
      observation,
      sizes: allowedBy(session, place, observation),
      bounds: resolveBounds(pace, observation.size),
      still: !halt,
    };
    return session.driver.findSlip(source, session, limit);
  };
  try {
    const seen = await find(session.view, watched);
    if (!seen?.mend && !(seen?.push && !halt && !session.record.stand?.push)) return seen && {};
  } catch (thrown) {
    if (!verdictOf(thrown)) throw thrown;
  }
  const slip = await find(session.fence.live, await observe(session, session.fence.live, 'forward'));
  await slip?.mend?.();
  return slip;
}

/** Keeps a rollout that is on its way to a halt from being pushed past it. */
export class HaltKeeper {
  readonly findings: Finding[] = [];
  readonly #session: OpenSession;
  readonly #halt: Halt | undefined;

  constructor(session: OpenSession, halt: Halt | undefined) {
    this.#session = session;
    this.#halt = halt;
  }

  /** The workload as one that ends at the halt. It is blocked for as long as it is being put back. */
  async keep(observation: Observation): Promise<Observation> {
    const slip = this.#halt && (await putBack(this.#session, observation, this.#halt));
    if (slip?.push && this.findings.length === 0) this.findings.push(describePush(slip.push));
    const blocked = slip && (observation.blocked ?? error('NotReady', 'The workload is being put back to its step.'));
    return upTo(this.#halt, blocked ? { ...observation, blocked } : observation, this.#session.record.start);
  }
}
