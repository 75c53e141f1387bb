import type { KubeApi } from '../../kubernetes/api.js';
import { recordEvent } from '../../kubernetes/events.js';
import { liveSource, type Source } from '../../kubernetes/source.js';
import { hasToken } from '../../lock/fence.js';
import { type Ending, leaseName } from '../../lock/lease.js';
import { applyChange, withCause } from '../../manifests/change.js';
import { undoEdits } from '../../manifests/edits.js';
import { heldBy, type Revision, templateOfRevision } from '../../manifests/revisions.js';
import { type Finding, warning } from '../../model/findings.js';
import type { InPlaceSet, UpdateStrategy } from '../../model/in-place.js';
import { annotate, CHANGE_CAUSE, withSpec } from '../../model/kubernetes.js';
import type { Bounds } from '../../model/plan.js';
import { formatTarget } from '../../model/target.js';
import { nextToGo, oldSizeOf } from '../../planning/in-place/lineup.js';
import { pairsOf, strayPairs, swapsTo } from '../../planning/in-place/surge.js';
import { surgeOf } from '../../planning/scaling/bounds.js';
import { isZero } from '../../planning/scaling/pace.js';
import { isReady } from '../../planning/scaling/readiness.js';
import type { Resize } from '../../planning/scaling/verdict.js';
import {
  amendState,
  COMMON_PERMISSIONS,
  expectLocked,
  expectVersionOf,
  hasVersion,
  isTheOneLocked,
  missingWorkload,
  READ,
  triedVersion,
  versionOf,
} from '../common.js';
import type { Driver, Limit, Slip, TimedRequest } from '../driver.js';
import { restampVersions } from '../twins.js';
import { keepingClaims, returnRetention } from './lent-retention.js';
import {
  earlierInPlace,
  inventoryHeadingFor,
  lineUpUnder,
  observeInPlace,
  revisionsOf,
  takeInventory,
  versionOfRevision,
} from './observe.js';
import { earlierTemplate, hasPosture, takePosture, withOwnTemplate } from './posture.js';
import { proposeInPlace } from './propose.js';
import { replacePods, untilSeen } from './replace.js';
import { dissolveAll, swapPods } from './set-aside.js';
import {
  giveBack,
  type InPlaceKind,
  type InPlaceSession,
  type InPlaceState,
  ON_DELETE,
  ownRevisionOf,
  partitionedAt,
  partitionInUse,
  releaseCommand,
  unmarked,
  wayOut,
  withStrategy,
} from './state.js';

/** Paces a kind that replaces pods in place: it borrows `updateStrategy`, and deletes each pod when its turn comes. */
export function inPlaceDriver(traits: InPlaceKind): Driver<InPlaceState> {
  return {
    pacing: {
      style: 'replacing',
      resize: (session, resizes, bounds) => resize(traits, session, resizes, bounds),
      unpark: (session) => unpark(traits, session),
      turnBack: (session) => turnBack(traits, session),
    },
    history: { revisions: (api, namespace, name) => revisions(traits, api, namespace, name), triedVersion },
    permissions: ({ manifestKind }) => ({
      ...COMMON_PERMISSIONS,
      Pod: [...READ, 'update', 'delete'],
      [traits.kind]: [...READ, 'update', ...(manifestKind ? ['create'] : [])],
      ControllerRevision: [...READ, 'update'],
    }),
    propose: (api, request, lock) => proposeInPlace(traits, api, request, lock),
    begin: (session, request) => begin(traits, session, request),
    observe: (source, state, direction) => observeInPlace(traits, source, state, direction),
    findSlip: (source, session, limit) => findSlip(traits, source, session, limit),
    restamp: restampVersions,
    earlierVersion: (source, state) => earlierInPlace(traits, source, state),
    wayOut: (state, namespace) => wayOut(traits.kind, state, namespace),
    async writable(source, state) {
      const set = await source.get<InPlaceSet>(traits.kind, state.name);
      return isTheOneLocked(set, state) ? [set] : [];
    },
    restore: (session, ending) => restore(traits, session, ending),
  };
}

async function revisions({ kind }: InPlaceKind, api: KubeApi, namespace: string, name: string): Promise<Revision[]> {
  const set = await api.get<InPlaceSet>(kind, namespace, name);
  if (!set) throw await missingWorkload(api, namespace, { kind, name });
  return (await revisionsOf(liveSource(api, namespace), set)).map((revision) => ({
    ...heldBy(revision),
    number: revision.revision,
    template: templateOfRevision(revision),
  }));
}

async function begin(traits: InPlaceKind, session: InPlaceSession, request: TimedRequest): Promise<void> {
  const { fence, record } = session;
  const { state } = record;
  if (state.uid === undefined)
    return fence.create(withCause(applyChange<InPlaceSet>(undefined, request), request), state.wanted);

  const written = await fence.bringIn<InPlaceSet>(traits.kind, state.name, state.wanted, async (found) => {
    const live = expectVersionOf(
      traits.kind,
      hasVersion(found, [state.found, state.wanted]) ? unmarked(found) : await withOwnTemplate(fence.live, found),
      state,
      [state.found, state.wanted],
    );
    const changed = applyChange(giveBack(live, state, 'finish'), request);
    const held = withStrategy(changed, await holdFor(traits, fence.live, changed, state));
    return state.found === state.wanted ? held : withCause(held, request);
  });
  const set = expectVersionOf(traits.kind, written, state, [session.record.state.wanted]);
  if (!state.hold) return;
  const message = `Rollward is pacing this rollout. Without Rollward, delete Lease ${leaseName(record.targets[0])} and run: ${releaseCommand(set, state.own.finish)}`;
  await recordEvent(fence.api, set, { reason: 'RolloutHeld', message, key: `${record.id}/${record.epoch}` });
  await untilSeen(session, set);
  await dropStrayPairs(traits, session);
}

function surges({ record }: InPlaceSession): boolean {
  return surgeOf(record.bounds) > 0;
}

/** After a change of course. A rollout without a surge may have taken over from one that had it, and keeps no pair. */
async function dropStrayPairs({ kind, perNode }: InPlaceKind, session: InPlaceSession): Promise<void> {
  if (!perNode) return;
  await dissolveAll(session, kind, ({ pods, isNew }) => (surges(session) ? strayPairs(pods, isNew) : pairsOf(pods)));
}

async function holdFor(
  { partition }: InPlaceKind,
  source: Source,
  set: InPlaceSet,
  { hold, own, wanted }: InPlaceState,
): Promise<UpdateStrategy | undefined> {
  if (hold === 'partition' && partition)
    return partitionedAt(partition.first(await takeInventory(source, set, wanted)));
  return hold ? ON_DELETE : own.finish;
}

/** The goal is absolute, and the pods are read afresh, so a repeated attempt deletes no more than the first. */
async function resize(
  traits: InPlaceKind,
  session: InPlaceSession,
  [old, fresh]: Resize[],
  bounds: Bounds,
): Promise<boolean> {
  const { fence, record } = session;
  const { state } = record;
  const live = await fence.live.get<InPlaceSet>(traits.kind, state.name);
  if (!old || !isTheOneLocked(live, state) || live.metadata.generation !== old.controller.metadata.generation)
    return false;

  const inventory = await takeInventory(fence.live, live, versionOf(live), state);
  const lineup = lineUpUnder(traits, inventory, state);
  if (lineup.blocked) return false;
  // The new side has a size of its own only in a surge.
  if (fresh) {
    const sizes = { old: oldSizeOf(lineup), new: lineup.places - lineup.queue.length };
    const swapping = { ...lineup, sizes, minReadySeconds: live.spec.minReadySeconds ?? 0 };
    return swapPods(session, live, swapsTo({ old: old.replicas, new: fresh.replicas }, swapping, bounds, Date.now()));
  }
  const partition = versionOf(live) === state.wanted ? partitionInUse(live, state) : undefined;
  // Where each write is stamped anew, the controller would replace the pods above a partition again each time.
  const isRestamped = inventory.revisions.some((revision) =>
    state.twins?.wanted?.includes(versionOfRevision(revision)),
  );
  const lowered =
    partition === undefined
      ? live
      : withStrategy(live, isRestamped ? ON_DELETE : partitionedAt(Math.min(partition, old.replicas)));
  // Behind a partition the controller would get to these pods too, but only one at a time.
  return replacePods(session, lowered, nextToGo(lineup, old.replicas));
}

async function findSlip(
  traits: InPlaceKind,
  source: Source,
  session: InPlaceSession,
  limit: Limit,
): Promise<Slip | undefined> {
  const { state } = session.record;
  if (!state.hold || !state.earlier || state.earlier.version === state.wanted) return undefined;
  const inventory = await inventoryHeadingFor(traits, source, state, state.wanted);
  return traits.findSlip(session, inventory, limit);
}

/** Gives the workload the template and the strategy under which it moves. */
async function unpark(traits: InPlaceKind, session: InPlaceSession): Promise<void> {
  const { state } = session.record;
  if (!state.hold) return;
  const inventory = await inventoryHeadingFor(traits, session.fence.live, state, state.wanted);
  // Only a StatefulSet that has stood still has had its partition moved.
  if (traits.partition && !state.canaries && ownRevisionOf(inventory.set) === undefined) return;
  const posture = { template: 'wanted', partition: traits.partition?.afterWait(inventory, state) } as const;
  if (!hasPosture(inventory.set, state, posture)) await takePosture(session, inventory, posture);
  await amendState(session, (now) => ({ ...now, canaries: undefined }));
  await dropStrayPairs(traits, session);
}

async function turnBack(traits: InPlaceKind, session: InPlaceSession): Promise<void> {
  const { fence, record } = session;
  const { state } = record;
  const versions = [state.wanted, state.found, state.earlier?.version];
  await amendState(session, (now) => ({ ...now, lentTemplate: undefined, surgesBack: surges(session) || undefined }));
  const written = await fence.bringIn<InPlaceSet>(traits.kind, state.name, state.earlier?.version, async (live) => {
    expectVersionOf(traits.kind, live, state, versions);
    const template = await earlierTemplate(fence.live, live, state);
    const undone = annotate(undoEdits(unmarked(live), state.edits), { [CHANGE_CAUSE]: state.earlier?.cause });
    return withSpec(await keepingClaims(session, live, undone), { template, updateStrategy: ON_DELETE });
  });
  const set = expectLocked(traits.kind, written, state);
  const isSeen = await untilSeen(session, set);
  await dropStrayPairs(traits, session);
  if (!isSeen) return;

  // Unready pods in the queue go now: the floor does not need them, and a StatefulSet would wait for ever.
  const inventory = await takeInventory(fence.live, set);
  if (!inventory.revision) return;
  // One that turns ready is spared by its own new resourceVersion, so no token has to name them.
  for (const pod of lineUpUnder(traits, inventory, state).queue) if (pod && !isReady(pod)) await fence.deletePod(pod);
}

async function restore(traits: InPlaceKind, session: InPlaceSession, ending: Ending): Promise<Finding[]> {
  const { fence, record } = session;
  const { state } = record;
  if (!isTheOneLocked(await fence.live.get<InPlaceSet>(traits.kind, state.name), state)) return [];
  const findings = await returnRetention(session);
  // This write stops an attempt that is about to set a pod aside.
  if (surges(session)) await fence.update(traits.kind, state.name, (live) => live);
  if (traits.perNode) await dissolveAll(session, traits.kind, ({ pods }) => pairsOf(pods));
  const headsBack = (live: InPlaceSet): boolean =>
    versionOf(live) !== state.wanted && versionOf(live) === state.earlier?.version;
  const losesSurge = state.surgesBack && isZero(state.own.revert?.rollingUpdate?.maxSurge ?? 0);
  const staysHeld =
    ending === 'leave' && (record.earlierCannotStart ?? losesSurge) && state.own.revert?.type !== 'OnDelete';
  const set = await fence.release<InPlaceSet>(traits.kind, state.name, (live) => {
    if (staysHeld && headsBack(live)) return live;
    return giveBack(live, state, ending === 'revert' || (ending === 'leave' && headsBack(live)) ? 'revert' : 'finish');
  });
  if (!set) return [];

  // A new revision is born with the workload's annotations, and so with the token.
  await untilSeen(session, set);
  for (const revision of await revisionsOf(fence.live, set)) {
    if (hasToken(revision)) await fence.release('ControllerRevision', revision.metadata.name, unmarked);
  }
  if (!staysHeld || !headsBack(set)) return findings;
  const message = `${formatTarget(record.targets[0])} keeps the strategy OnDelete, because its own would stop pods that are still serving.`;
  const remedy = `When the earlier version can start, run: ${releaseCommand(set, state.own.revert)}`;
  return [...findings, warning('SettingOverridden', message, remedy)];
}
