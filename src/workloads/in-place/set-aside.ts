import type { Kind } from '../../kubernetes/resources.js';
import { MOST_DOOMED } from '../../lock/doomed-pods.js';
import type { InPlaceSet } from '../../model/in-place.js';
import { handedBack, setAsideUnder } from '../../model/kubernetes.js';
import { dissolution, type Pair, type Swaps } from '../../planning/in-place/surge.js';
import { isTheOneLocked, versionOf } from '../common.js';
import { takeInventory } from './observe.js';
import { replacePods } from './replace.js';
import type { InPlaceSession, PodInventory } from './state.js';

/** Gives false if the workload or a pod has changed since it was read. */
export function swapPods(session: InPlaceSession, set: InPlaceSet, { stop, setAside }: Swaps): Promise<boolean> {
  const { fence } = session;
  return replacePods(session, set, [...stop, ...setAside], (pod) =>
    stop.includes(pod) ? fence.deletePod(pod) : fence.updatePod((lease) => setAsideUnder(lease, pod)),
  );
}

/** One try at leaving each of these nodes with one pod, which the workload controls. */
export async function dissolve({ fence }: InPlaceSession, set: InPlaceSet, pairs: Pair[]): Promise<void> {
  const moves = pairs.slice(0, MOST_DOOMED).map(dissolution);
  const named = moves.flatMap(({ handBack, stop }) => handBack ?? stop ?? []);
  if (!(await fence.write(set, named))) return;
  for (const { handBack, stop } of moves) {
    if (!handBack) {
      if (stop) await fence.deletePod(stop);
    } else if ((await fence.updatePod(() => handedBack(handBack, set))) && stop) {
      // The controller is about to delete it too. Until then it would be counted as a place of its own.
      await fence.api.deleteByUid(stop);
    }
  }
}

/** Dissolves pairs until `choose` finds none. */
export async function dissolveAll(
  session: InPlaceSession,
  kind: Kind,
  choose: (inventory: PodInventory) => Pair[],
): Promise<void> {
  const { fence } = session;
  const { state } = session.record;
  for (;;) {
    const set = await fence.live.get<InPlaceSet>(kind, state.name);
    if (!isTheOneLocked(set, state)) return;
    const inventory = await takeInventory(fence.live, set, versionOf(set), state);
    const pairs = choose(inventory);
    if (pairs.length === 0) return;
    await dissolve(session, set, pairs);
  }
}
