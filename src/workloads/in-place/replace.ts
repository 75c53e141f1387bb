import type { Kind } from '../../kubernetes/resources.js';
import { MOST_DOOMED } from '../../lock/doomed-pods.js';
import type { InPlaceSet } from '../../model/in-place.js';
import type { Pod } from '../../model/kubernetes.js';
import { hasSeen } from '../../planning/scaling/observation.js';
import type { InPlaceSession } from './state.js';

/** Waits until the controller has seen this write. Before that, it would replace a deleted pod with the old version. */
export function untilSeen(session: InPlaceSession, { kind, metadata }: InPlaceSet): Promise<boolean> {
  return session.briefly(async (source) => {
    const seen = await source.get<InPlaceSet>(kind as Kind, metadata.name);
    return seen !== undefined && hasSeen({ ...seen, metadata });
  });
}

/** Writes the workload, also where it is unchanged: that write is what a later step refuses. Gives false on a conflict. */
export async function replacePods(
  session: InPlaceSession,
  set: InPlaceSet,
  pods: Pod[],
  vacate = (pod: Pod): Promise<boolean> => session.fence.deletePod(pod),
): Promise<boolean> {
  const doomed = pods.slice(0, MOST_DOOMED);
  const written = await session.fence.write(set, doomed);
  if (!written) return false;
  if (!hasSeen(written) && !(await untilSeen(session, written))) return true;
  let all = true;
  for (const pod of doomed) all = (await vacate(pod)) && all;
  const rest = pods.slice(MOST_DOOMED);
  if (rest.length === 0) return all;
  // Read again, since the deletions have changed its status.
  const live = await session.fence.live.get<InPlaceSet>(set.kind as Kind, set.metadata.name);
  const same = live !== undefined && live.metadata.generation === written.metadata.generation;
  return same && (await replacePods(session, live, rest, vacate)) && all;
}
