import type { DaemonSet } from '../../model/in-place.js';
import { isSetAside, type Pod } from '../../model/kubernetes.js';
import { lineUpNodes } from '../../planning/in-place/nodes.js';
import { nodePosture, spareOf, surplusOf } from '../../planning/in-place/posture.js';
import { pairsOf, pairsPast, swapsBack } from '../../planning/in-place/surge.js';
import { surgeOf } from '../../planning/scaling/bounds.js';
import { hasSeen } from '../../planning/scaling/observation.js';
import { excessOver, type Push } from '../../planning/scaling/stand.js';
import type { Limit, Slip } from '../driver.js';
import { hasPosture, loosening, takePosture } from '../in-place/posture.js';
import { replacePods } from '../in-place/replace.js';
import { dissolve, swapPods } from '../in-place/set-aside.js';
import type { InPlaceSession, PodInventory } from '../in-place/state.js';
import { subjectOf } from '../pushes.js';

/**
 * The earlier template is lent only until each place is filled. While it is live, a revert in Git would change
 * nothing that could be seen, and `kubectl rollout undo` would go forward.
 */
export function findDaemonSetSlip(
  session: InPlaceSession,
  inventory: PodInventory,
  { sizes, bounds }: Limit,
): Slip | undefined {
  const { state } = session.record;
  const { set, pods, isNew } = inventory;
  const controlled = pods.filter((pod) => !isSetAside(pod));
  const lineup = lineUpNodes(set as DaemonSet, controlled, isNew, state.downNodes);
  const posture = nodePosture(lineup, sizes.new);
  const surplus = surplusOf(lineup, sizes.new);
  const excess = excessOver(sizes, sizes.new + surplus.length);
  const cause = loosening(set, state) ?? (excess && refilled(inventory, surplus));
  const push = cause && { ...cause, excess };
  const spare = pairsPast(pods, isNew, sizes.new);
  // A controller that has been let loose is stopped first.
  if (spare.length > 0 && !loosening(set, state)) return { push, mend: () => dissolve(session, set, spare) };
  if (!hasPosture(set, state, posture)) return { push, mend: () => takePosture(session, inventory, posture) };
  if (posture.template === 'wanted' && !pairsOf(pods).some(({ aside }) => isNew(aside))) return undefined;
  if (!hasSeen(set) || lineup.blocked) return { push };

  if (surgeOf(bounds) > 0) {
    const swaps = swapsBack(pods, isNew, surplus, surgeOf(bounds));
    return {
      push,
      mend: swaps.stop.length + swaps.setAside.length > 0 ? () => swapPods(session, set, swaps) : undefined,
    };
  }
  const doomed = spareOf(surplus, lineup, bounds.minAvailable);
  return { push, mend: doomed.length > 0 ? () => replacePods(session, set, doomed) : undefined };
}

function refilled({ set }: PodInventory, surplus: Pod[]): Push {
  const nodes = surplus.flatMap(({ spec }) => spec?.nodeName ?? []).slice(0, 3);
  const where = nodes.length > 0 ? ` (${nodes.join(', ')})` : '';
  return { what: `added a node or evicted a pod of ${subjectOf(set)}${where}`, inferred: true };
}
