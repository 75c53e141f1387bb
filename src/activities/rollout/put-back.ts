import type { Source } from '../../kubernetes/source.js';
import { verdictOf } from '../../lock/interruptions.js';
import type { Halt } from '../../model/steps.js';
import { resolveBounds } from '../../planning/scaling/bounds.js';
import { startedNew } from '../../planning/scaling/halts.js';
import type { Observation } from '../../planning/scaling/observation.js';
import { sizesAt } from '../../planning/scaling/stand.js';
import { detachEach } from '../../traffic/drain/detach.js';
import type { Slip } from '../../workloads/driver.js';
import { observeLive } from './observe.js';
import type { OpenSession } from './session.js';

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
      sizes: sizesAt(place, observation.size, startedNew(observation, start)),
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
  const slip = await find(session.fence.live, await observeLive(session, 'forward'));
  if (await detachEach(session, slip?.shrinks ?? [])) await slip?.mend?.();
  return slip;
}
