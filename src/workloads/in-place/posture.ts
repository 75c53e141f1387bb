import type { Kind } from '../../kubernetes/resources.js';
import type { Source } from '../../kubernetes/source.js';
import { templateOfRevision } from '../../manifests/revisions.js';
import { sameValue } from '../../model/digest.js';
import { problem } from '../../model/findings.js';
import type { ControllerRevision, InPlaceSet } from '../../model/in-place.js';
import { annotate, type PodTemplate, withSpec } from '../../model/kubernetes.js';
import { formatTarget } from '../../model/target.js';
import type { Posture } from '../../planning/in-place/posture.js';
import type { Push } from '../../planning/scaling/stand.js';
import { amendState, expectVersionOf, versionOf } from '../common.js';
import { changed, subjectOf } from '../pushes.js';
import { takeInventory } from './observe.js';
import {
  type InPlaceSession,
  type InPlaceState,
  isHeld,
  ON_DELETE,
  OWN_REVISION,
  ownRevisionOf,
  type PodInventory,
  partitionedAt,
  unmarked,
  withStrategy,
} from './state.js';

export function hasPosture(set: InPlaceSet, state: InPlaceState, { template, partition }: Posture): boolean {
  const { type, rollingUpdate } = set.spec.updateStrategy ?? {};
  const isLent = ownRevisionOf(set) !== undefined;
  return (
    (template === 'earlier' ? isLent && versionOf(set) !== state.wanted : !isLent) &&
    (partition === undefined ? type === 'OnDelete' : rollingUpdate?.partition === partition)
  );
}

/** What someone has done to the fields that keep the controller from making new pods. */
export function loosening(set: InPlaceSet, state: InPlaceState): Push | undefined {
  const { type, rollingUpdate } = set.spec.updateStrategy ?? {};
  const isFreed = type !== 'OnDelete' && !rollingUpdate?.partition;
  const freed = isFreed ? changed(set, 'updateStrategy', [['type'], ['rollingUpdate', 'partition']]) : undefined;
  const isTurned = ownRevisionOf(set) !== undefined && versionOf(set) === state.wanted;
  return isTurned && !freed?.by ? changed(set, 'template') : freed;
}

export async function takePosture(
  session: InPlaceSession,
  { set, revision }: PodInventory,
  { template, partition }: Posture,
): Promise<void> {
  const { fence } = session;
  await amendState(session, (state) => ({
    ...state,
    // A strategy that someone has set meanwhile has become the workload's own.
    own:
      isHeld(set, state) || sameValue(set.spec.updateStrategy, state.own.finish)
        ? state.own
        : { finish: set.spec.updateStrategy, revert: set.spec.updateStrategy },
    lentPartition: state.lentPartition || partition !== undefined,
    lentTemplate: template === 'earlier' || undefined,
  }));
  const { state } = session.record;
  const lends = template === 'earlier';
  const version = lends ? state.earlier?.version : state.wanted;
  await fence.bringIn<InPlaceSet>(set.kind as Kind, state.name, version, async (live) => {
    expectVersionOf(set.kind, live, state, [state.wanted, ownRevisionOf(live) && state.earlier?.version]);
    const turned = lends
      ? annotate(withSpec(live, { template: await earlierTemplate(fence.live, live, state) }), {
          [OWN_REVISION]: revision?.metadata.name ?? ownRevisionOf(live),
        })
      : versionOf(live) === state.wanted
        ? unmarked(live)
        : await withOwnTemplate(fence.live, live);
    return withStrategy(turned, partition === undefined ? ON_DELETE : partitionedAt(partition));
  });
}

/** The workload without the earlier template, if it has been lent that. */
export async function withOwnTemplate(source: Source, set: InPlaceSet): Promise<InPlaceSet> {
  const name = ownRevisionOf(set);
  if (name === undefined) return set;
  const revision = await source.get<ControllerRevision>('ControllerRevision', name);
  if (revision) return withSpec(unmarked(set), { template: templateOfRevision(revision) });
  throw problem(
    'OtherWriter',
    `ControllerRevision ${name}, with the new template of ${subjectOf(set)}, has been deleted.`,
    'Start the rollout again.',
  );
}

export async function earlierTemplate(source: Source, live: InPlaceSet, state: InPlaceState): Promise<PodTemplate> {
  const { earlier } = state;
  if (versionOf(live) === earlier?.version) return live.spec.template;
  const { revision } = await takeInventory(source, live, earlier?.version ?? '', state);
  if (revision) return templateOfRevision(revision);
  throw problem(
    'NoEarlierVersion',
    `The ControllerRevision with the earlier template of ${formatTarget({ kind: live.kind, name: live.metadata.name })} has been deleted.`,
    'Start a rollout to the version that you want.',
  );
}
