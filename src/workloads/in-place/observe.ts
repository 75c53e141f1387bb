import type { Source } from '../../kubernetes/source.js';
import { templateDigest } from '../../manifests/change.js';
import { undoEdits } from '../../manifests/edits.js';
import { templateOfRevision } from '../../manifests/revisions.js';
import { error, type Finding } from '../../model/findings.js';
import { type ControllerRevision, type InPlaceSet, REVISION_LABEL } from '../../model/in-place.js';
import { isSetAside, type Pod, withSpec } from '../../model/kubernetes.js';
import type { Direction } from '../../model/plan.js';
import { formatTarget } from '../../model/target.js';
import { type Lineup, oldSizeOf } from '../../planning/in-place/lineup.js';
import { hasSeen, type Observation, type Side } from '../../planning/scaling/observation.js';
import { expectVersionOf, isTheOneLocked, versionOf } from '../common.js';
import type { EarlierVersion } from '../driver.js';
import { twinsOf } from '../twins.js';
import { type InPlaceKind, type InPlaceState, ownRevisionOf, type PodInventory, partitionInUse } from './state.js';

const digests = new WeakMap<ControllerRevision, string>();

export function versionOfRevision(revision: ControllerRevision): string {
  const version = digests.get(revision) ?? templateDigest(templateOfRevision(revision));
  digests.set(revision, version);
  return version;
}

/** A StatefulSet labels its pods with the revision's name, and a DaemonSet with only the hash at its end. */
export function isOfRevision({ metadata: { labels } }: Pod, { metadata }: ControllerRevision): boolean {
  const label = labels?.[REVISION_LABEL];
  return label !== undefined && (label === metadata.name || label === metadata.labels?.[REVISION_LABEL]);
}

export async function revisionsOf(source: Source, set: InPlaceSet): Promise<ControllerRevision[]> {
  const revisions = await source.ownedBy<ControllerRevision>('ControllerRevision', set);
  return revisions.sort((a, b) => a.revision - b.revision);
}

export async function takeInventory(
  source: Source,
  set: InPlaceSet,
  version = versionOf(set),
  state?: InPlaceState,
): Promise<PodInventory> {
  // Pods first: a pod's revision is made before the pod.
  const pods = await source.ownedBy<Pod>('Pod', set);
  const revisions = await revisionsOf(source, set);
  const versions = new Set([version, ...(state ? twinsOf(state, version) : [])]);
  const matching = revisions.filter((revision) => versions.has(versionOfRevision(revision)));
  const isNew = (pod: Pod): boolean => matching.some((revision) => isOfRevision(pod, revision));
  return { set, pods, revisions, revision: matching.at(-1), isNew };
}

export function lineUpUnder(traits: InPlaceKind, inventory: PodInventory, state: InPlaceState): Lineup {
  const partition = versionOf(inventory.set) === state.wanted ? partitionInUse(inventory.set, state) : undefined;
  return traits.lineUp(inventory, { partition, downNodes: state.downNodes });
}

/** Throws `Superseded` unless the workload has that version's template, or has been lent the earlier one on the way. */
export async function inventoryHeadingFor(
  traits: InPlaceKind,
  source: Source,
  state: InPlaceState,
  version: string | undefined,
): Promise<PodInventory> {
  const found = await source.get<InPlaceSet>(traits.kind, state.name);
  const lent = found && ownRevisionOf(found) !== undefined ? [state.earlier?.version] : [];
  const set = expectVersionOf(traits.kind, found, state, [version, ...lent]);
  return takeInventory(source, set, lent.length > 0 ? version : versionOf(set), state);
}

export async function observeInPlace(
  traits: InPlaceKind,
  source: Source,
  state: InPlaceState,
  direction: Direction,
): Promise<Observation> {
  const version = direction === 'forward' ? state.wanted : state.earlier?.version;
  const inventory = await inventoryHeadingFor(traits, source, state, version);
  const { set } = inventory;
  const lineup = lineUpUnder(traits, inventory, state);
  const places = set.status?.observedGeneration ? lineup.places : state.places;
  const blocked = hasSeen(set) && inventory.revision ? lineup.blocked : notSeen(set);
  return { ...observationOf(inventory, { ...lineup, places, blocked }), staysNew: !traits.perNode };
}

/** These kinds have no controller for each version, so the sides are made up: the queue, and all other places. */
export function observationOf({ set, revisions, revision }: PodInventory, lineup: Lineup): Observation {
  const { places, queue, oldPods, newPods, blocked, remarks } = lineup;
  const side = (name: string, template: InPlaceSet['spec']['template'], replicas: number, pods: Pod[]): Side => ({
    controller: {
      apiVersion: set.apiVersion,
      kind: set.kind,
      metadata: { name, namespace: set.metadata.namespace, uid: set.metadata.uid, generation: set.metadata.generation },
      spec: { selector: set.spec.selector, template, replicas },
    },
    pods,
  });
  const earlier = revisions.filter((candidate) => oldPods.some((pod) => isOfRevision(pod, candidate)));
  const oldName = earlier.map(({ metadata }) => metadata.name).join(' and ') || set.metadata.name;
  const oldTemplate = earlier[0] ? templateOfRevision(earlier[0]) : set.spec.template;
  return {
    size: { replicas: places, keepOld: 0 },
    new: side(
      revision?.metadata.name ?? set.metadata.name,
      revision && ownRevisionOf(set) ? templateOfRevision(revision) : set.spec.template,
      places - queue.length,
      newPods,
    ),
    old: [{ ...side(oldName, oldTemplate, oldSizeOf(lineup), oldPods), keep: 0 }],
    minReadySeconds: set.spec.minReadySeconds ?? 0,
    growsItself: true,
    inPlace: true,
    blocked,
    remarks,
  };
}

function notSeen({ kind, metadata: { name, namespace = '' } }: InPlaceSet): Finding {
  return error(
    'NotReady',
    `The ${kind} controller has not acted on the latest change yet.`,
    `See why with: kubectl describe ${formatTarget({ kind, name })} -n ${namespace}`,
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
    replicas: traits.perNode ? pods.filter((pod) => !isSetAside(pod)).length : undone.spec.replicas,
    pods: pods.filter(isEarlier),
    otherPods: pods.filter((pod) => !isEarlier(pod)),
    inPlace: { perNode: traits.perNode, ownClaims },
  };
}
