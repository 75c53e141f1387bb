import { undoEdits } from '../manifests/edits.js';
import { deploymentRevision, templateOfRevision } from '../manifests/revisions.js';
import type { InPlaceSet } from '../model/in-place.js';
import { type Deployment, withSpec } from '../model/kubernetes.js';
import type { Observation } from '../planning/scaling/observation.js';
import type { Source } from '../kubernetes/source.js';
import { isTheOneLocked, sideOf, versionOf } from './common.js';
import type { DeploymentState } from './deployment/hold.js';
import { replicaSetsOf } from './deployment/observe.js';
import type { EarlierVersion } from './driver.js';
import { takeInventory } from './in-place/observe.js';
import type { InPlaceKind, InPlaceState } from './in-place/state.js';

/** For the kinds that can be observed on the way back without being turned first. */
export function earlierInRollback({ new: earlier, old, size }: Observation): EarlierVersion | undefined {
  return (
    earlier && {
      template: earlier.controller.spec.template,
      replicas: size.replicas,
      pods: earlier.pods,
      otherPods: old.flatMap(({ pods }) => pods),
    }
  );
}

export async function earlierOfDeployment(source: Source, state: DeploymentState): Promise<EarlierVersion | undefined> {
  const live = await source.get<Deployment>('Deployment', state.name);
  if (!isTheOneLocked(live, state)) return undefined;
  const sides = await Promise.all((await replicaSetsOf(source, live)).map((set) => sideOf(source, set)));
  const earlier = sides.find(({ controller }) => versionOf(controller) === state.earlier?.version);
  return (
    earlier && {
      template: deploymentRevision(earlier.controller).template,
      replicas: undoEdits(live, state.edits).spec.replicas,
      pods: earlier.pods,
      otherPods: sides.flatMap((side) => (side === earlier ? [] : side.pods)),
    }
  );
}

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
