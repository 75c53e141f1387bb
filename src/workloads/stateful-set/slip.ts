import type { StatefulSet } from '../../model/in-place.js';
import { placesOf, podNameAt } from '../../planning/in-place/ordinals.js';
import { firstCanaries, type Ordinals, ordinalPosture, partitionBelow } from '../../planning/in-place/posture.js';
import { excessOver } from '../../planning/scaling/stand.js';
import { amendState } from '../common.js';
import type { Limit, Slip } from '../driver.js';
import { versionOfRevision } from '../in-place/observe.js';
import { hasPosture, loosening, takePosture } from '../in-place/posture.js';
import type { InPlaceSession, InPlaceState, PodInventory } from '../in-place/state.js';
import { resized, subjectOf } from '../pushes.js';
import { twinsOf } from '../twins.js';

function ordinalsOf(
  { pods, isNew, revisions, ...inventory }: PodInventory,
  state: InPlaceState,
  allowed?: number,
): Ordinals {
  const set = inventory.set as StatefulSet;
  const places = placesOf(set, pods, isNew);
  const current = revisions.find(({ metadata }) => metadata.name === set.status?.currentRevision);
  const earlier = state.earlier?.version ?? '';
  return {
    places,
    canaries: state.canaries ?? firstCanaries(places, allowed ?? places.filter((place) => place === 'new').length),
    parallel: set.spec.podManagementPolicy === 'Parallel',
    currentIsEarlier:
      current !== undefined && [earlier, ...twinsOf(state, earlier)].includes(versionOfRevision(current)),
  };
}

/** The partition to go on with, unless the new pods are no longer the highest. */
export function partitionAfterWait(inventory: PodInventory, state: InPlaceState): number | undefined {
  const ordinals = ordinalsOf(inventory, state);
  const canaries = ordinals.places.flatMap((place, index) =>
    place === 'new' || (place === 'vacant' && ordinals.canaries.includes(index)) ? index : [],
  );
  return state.hold === 'partition' ? partitionBelow({ ...ordinals, canaries }) : undefined;
}

/** No pod is made old again, so all that can be done is to keep the controller from making a new one. */
export function findStatefulSetSlip(
  session: InPlaceSession,
  inventory: PodInventory,
  { sizes, still }: Limit,
): Slip | undefined {
  const { state } = session.record;
  const set = inventory.set as StatefulSet;
  const loosened = sizes.old > 0 ? loosening(set, state) : undefined;
  if (!still) {
    const posture = { template: 'wanted', partition: partitionAfterWait(inventory, state) } as const;
    return loosened && { push: loosened, mend: () => takePosture(session, inventory, posture) };
  }

  const ordinals = ordinalsOf(inventory, state, sizes.new);
  const { places, canaries } = ordinals;
  const note = (indices: number[]): Promise<void> => amendState(session, (now) => ({ ...now, canaries: indices }));
  const posture = ordinalPosture(ordinals);
  if (!state.canaries || !hasPosture(set, state, posture))
    return { push: loosened, mend: () => note(canaries).then(() => takePosture(session, inventory, posture)) };

  const fresh = places.flatMap((place, index) => (place === 'new' ? index : []));
  const strays = fresh.filter((index) => !canaries.includes(index));
  if (strays.length > 0) {
    const excess = excessOver(sizes, fresh.length);
    const push = excess && { ...resized(set), excess, kept: strays.map((index) => podNameAt(set, index)) };
    return { push, mend: () => note([...canaries, ...strays]) };
  }
  const [lost] = canaries.filter((index) => places[index] === 'old');
  if (lost !== undefined) {
    const what = `removed pod ${podNameAt(set, lost)} of ${subjectOf(set)}, and it came back with the earlier version`;
    return { push: { what }, mend: () => note(canaries.filter((index) => index !== lost)) };
  }
  // Whatever moves the rollout on would have those places filled with the new version.
  return places.includes('vacant') ? {} : undefined;
}
