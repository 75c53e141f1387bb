import type { Source } from '../../kubernetes/source.js';
import { undoEdits } from '../../manifests/edits.js';
import { templateOfRevision } from '../../manifests/revisions.js';
import type { InPlaceSet } from '../../model/in-place.js';
import { withSpec } from '../../model/kubernetes.js';
import { isTheOneLocked } from '../common.js';
import type { EarlierVersion } from '../driver.js';
import { takeInventory } from './observe.js';
import type { InPlaceKind, InPlaceState } from './state.js';

export async function earlierInPlace(
  traits: InPlaceKind,
  source: Source,
  state: InPlaceState,
): Promise<EarlierVersion | undefined> {
  const live = await source.get<InPlaceSet>(traits.kind, state.name);
  if (!isTheOneLocked(live, state) || !state.earlier) return undefined;
  const { revision, pods, isNew: isEarlier } = await takeInventory(source, live, state.earlier.version, state);
  if (!revision) return undefined;
  const undone = withSpec(undoEdits(live, state.edits), { template: templateOfRevision(revision) });
  const { template, ownClaims } = traits.podTemplate(undone);
  return {
    template,
    replicas: traits.perNode ? pods.length : undone.spec.replicas,
    pods: pods.filter(isEarlier),
    otherPods: pods.filter((pod) => !isEarlier(pod)),
    inPlace: { perNode: traits.perNode, ownClaims },
  };
}
