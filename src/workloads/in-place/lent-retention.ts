import type { Source } from '../../kubernetes/source.js';
import { deletesClaims, describeClaims, shrinkDeletesClaims, withRetention } from '../../manifests/claim-retention.js';
import { type Finding, warning } from '../../model/findings.js';
import type { InPlaceSet } from '../../model/in-place.js';
import type { Pod } from '../../model/kubernetes.js';
import { hasSeen } from '../../planning/scaling/observation.js';
import type { Session } from '../driver.js';
import type { InPlaceState } from './state.js';

/** A rollback that undoes a growth borrows `whenScaled: Retain`, so that the claims of the added pods stay. */
export async function keepingClaims<S extends InPlaceSet>(
  { fence }: Session<InPlaceState>,
  live: S,
  undone: S,
): Promise<S> {
  if (!deletesClaims(undone, 'whenScaled')) return undone;
  const { state } = await fence.amendOnCourse((record) =>
    shrinkDeletesClaims(live, undone)
      ? { ...record, state: { ...record.state, retainedFrom: live.spec.replicas } }
      : record,
  );
  return state.retainedFrom === undefined ? undone : withRetention(undone, 'whenScaled', 'Retain');
}

/** The controller hands a claim only to a surplus pod that exists, so `Delete` is harmless once those have gone. */
export async function returnRetention(session: Session<InPlaceState>): Promise<Finding[]> {
  const { fence, record } = session;
  const { name, retainedFrom } = record.state;
  const found = retainedFrom === undefined ? undefined : await fence.live.get<InPlaceSet>('StatefulSet', name);
  if (!found) return [];
  const hasShrunk = async (source: Source): Promise<boolean> => {
    const set = await source.get<InPlaceSet & { spec: { ordinals?: { start?: number } } }>('StatefulSet', name);
    if (!set || !hasSeen(set)) return false;
    const end = (set.spec.ordinals?.start ?? 0) + set.spec.replicas;
    return (await source.ownedBy<Pod>('Pod', set)).every(
      ({ metadata }) => Number(metadata.name.slice(name.length + 1)) < end,
    );
  };
  const kept = `The rollback kept the claims of the pods that it removed: ${describeClaims(found, found.spec.replicas, retainedFrom)}.`;
  if (!((await session.briefly(hasShrunk)) && (await hasShrunk(fence.live)))) {
    const remedy = 'When those pods have gone, set persistentVolumeClaimRetentionPolicy.whenScaled back to Delete.';
    return [warning('NotUndone', `${kept} They have not stopped yet, so whenScaled stays Retain.`, remedy)];
  }
  await fence.update<InPlaceSet>('StatefulSet', name, (live) => withRetention(live, 'whenScaled', 'Delete'));
  return [warning('NotUndone', kept, 'Delete them yourself, if nothing needs them.')];
}
