import type { KubeApi } from '../../kubernetes/api.js';
import { hasStatus } from '../../kubernetes/api-error.js';
import { dryRun } from '../../kubernetes/dry-run.js';
import { liveSource } from '../../kubernetes/source.js';
import { hasToken, withoutToken } from '../../lock/fence.js';
import type { LockRecord } from '../../lock/lease.js';
import { applyChange } from '../../manifests/change.js';
import { editsBetween } from '../../manifests/edits.js';
import { sameValue } from '../../model/digest.js';
import { error, type Finding, info, invalidInput } from '../../model/findings.js';
import { type ControllerRevision, type InPlaceSet, REVISION_LABEL } from '../../model/in-place.js';
import { valueAt, withValueAt } from '../../model/json.js';
import { annotate, CHANGE_CAUSE } from '../../model/kubernetes.js';
import { formatTarget } from '../../model/target.js';
import { count } from '../../model/wording.js';
import { oldSizeOf } from '../../planning/in-place/lineup.js';
import { isActive, isReady } from '../../planning/scaling/readiness.js';
import { tallyOf } from '../../planning/scaling/tally.js';
import { checkNotDeleted, isTheOneLocked, missingWorkload, versionOf } from '../common.js';
import type { Proposal, TimedRequest } from '../driver.js';
import { isOfRevision, observationOf, takeInventory, versionOfRevision } from './observe.js';
import { withOwnTemplate } from './posture.js';
import { giveBack, type InPlaceKind, type InPlaceState, isHeld, type PodInventory, unmarked } from './state.js';

/** The server's own count of a DaemonSet's templates, which is no edit of the request's. */
const TEMPLATE_GENERATION = 'deprecated.daemonset.template.generation';

export async function proposeInPlace(
  traits: InPlaceKind,
  api: KubeApi,
  request: TimedRequest,
  lock?: LockRecord<InPlaceState>,
): Promise<Proposal<InPlaceState>> {
  const { namespace, target } = request;
  const found = await api.get<InPlaceSet>(traits.kind, namespace, target.name);
  const live = found && (lock ? await withOwnTemplate(liveSource(api, namespace), found) : unmarked(found));
  if (!live && !request.manifest) throw await missingWorkload(api, namespace, target);

  const before = lock && isTheOneLocked(live, lock.state) ? lock.state : undefined;
  const base = live && withoutToken(before ? giveBack(live, before, 'finish') : live);
  const wanted = await tryChange(traits, api, request, base);
  const inventory: PodInventory = live
    ? await takeInventory(liveSource(api, namespace), live, versionOf(wanted))
    : { set: wanted, pods: [], revisions: [], isNew: () => true };

  const nodes = await traits.readNodes?.(api, wanted, inventory.pods);
  const downNodes = nodes?.downNodes ?? [];
  const future = { ...inventory, set: { ...wanted, status: live?.status } };
  const lineup = traits.lineUp(future, { downNodes });
  const places = live ? lineup.places : (nodes?.places ?? lineup.places);
  const observation = observationOf(future, { ...lineup, places });
  const { tally, whole } = tallyOf(observation, Date.now());
  const replacesPods = live !== undefined && (versionOf(live) !== versionOf(wanted) || oldSizeOf(lineup) > 0);
  const partition = replacesPods && traits.partition?.suits(inventory) ? traits.partition.first(future) : undefined;

  // Once a person has released the hold, what the old lock knew of versions is out of date.
  const inherited = live && before && hasToken(live, lock?.id) && isHeld(live, before) ? before : undefined;
  const earlier = inherited ? inherited.earlier : live && servingVersion(inventory);
  const own = {
    finish: wanted.spec.updateStrategy,
    revert: inherited?.own.revert ?? (base ?? wanted).spec.updateStrategy,
  };
  const edits = [
    ...(inherited?.edits ?? []),
    ...(base ? editsBetween(base, wanted, ['template', 'updateStrategy']) : []),
  ];
  const changesSettings = edits.length > 0 || !sameValue(own.finish, own.revert);
  const { maxSurge = 0, maxUnavailable = 1 } = own.finish?.rollingUpdate ?? {};
  const { template, ownClaims } = traits.podTemplate(wanted);

  return {
    facts: {
      ...tally,
      start: partition === undefined ? tally.start : { old: partition, new: places - partition },
      sizeNow: live ? traits.lineUp(inventory, { downNodes }).places : 0,
      replacesPods,
      newVersion: replacesPods || !live || earlier?.version !== versionOf(wanted),
      strategy: { type: 'rolling', maxSurge, maxUnavailable },
      template: wanted.spec.template,
      inPlace: { kind: traits.kind, perNode: traits.perNode, downNodes, ownClaims },
    },
    observation,
    live: base,
    wanted,
    podTemplate: withValueAt(template, ['metadata', 'labels', REVISION_LABEL], 'new'),
    hookSetting: { name: target.name, family: formatTarget(target), openShiftRules: false },
    targets: [target],
    unchanged: live !== undefined && !replacesPods && !changesSettings && whole,
    canRollBack: earlier !== undefined && (earlier.version !== versionOf(wanted) || changesSettings),
    findings: [
      ...(base ? (traits.objections?.(base, wanted, replacesPods) ?? []) : []),
      ...(replacesPods ? [...continuing(inventory), ...unaskedReplacement(request, wanted, lineup.queue.length)] : []),
    ],
    state: () => ({
      name: target.name,
      uid: live?.metadata.uid,
      found: live && versionOf(live),
      wanted: versionOf(wanted),
      earlier,
      own,
      hold: replacesPods ? (partition === undefined ? 'OnDelete' : 'partition') : undefined,
      lentPartition: partition !== undefined || (before?.lentPartition ?? false),
      places,
      downNodes,
      edits,
    }),
  };
}

/** The workload as the server would store it after the change. */
async function tryChange(
  traits: InPlaceKind,
  api: KubeApi,
  request: TimedRequest,
  base: InPlaceSet | undefined,
): Promise<InPlaceSet> {
  if (base) checkNotDeleted(base);
  const changed = applyChange(base, request);
  traits.checkChange(request, base, changed);
  if (base) await checkImmutable(traits, api, base, changed);
  const wanted = await dryRun(api, changed, request);
  return annotate(wanted, { [TEMPLATE_GENERATION]: base?.metadata.annotations?.[TEMPLATE_GENERATION] });
}

/**
 * The server does not say which field it minds, and may quote values. So each field that differs is tried alone,
 * which also tells a real change from defaults that the manifest leaves out.
 */
async function checkImmutable(traits: InPlaceKind, api: KubeApi, live: InPlaceSet, changed: InPlaceSet): Promise<void> {
  const refused: string[] = [];
  for (const path of traits.immutableFields.map((field) => ['spec', field])) {
    if (sameValue(valueAt(live, path), valueAt(changed, path))) continue;
    await dryRun(api, withValueAt(live, path, valueAt(changed, path)), { force: true }).catch((thrown: unknown) => {
      if (!hasStatus(thrown, 422)) throw thrown;
      refused.push(path.join('.'));
    });
  }
  if (refused.length === 0) return;
  const subject = formatTarget({ kind: live.kind, name: live.metadata.name });
  throw invalidInput(
    `manifest: ${refused.join(' and ')} of ${subject} cannot be changed.`,
    `Keep the live value. To change it, delete ${subject} with --cascade=orphan, which keeps its pods, and create it again.`,
  );
}

/** The template of a workload that is stuck half way is the broken one. Its good version has the ready pods. */
function servingVersion({ set, pods, revisions }: PodInventory): InPlaceState['earlier'] {
  const isLive = (revision: ControllerRevision): boolean => versionOfRevision(revision) === versionOf(set);
  const score = (revision: ControllerRevision): number =>
    pods.filter((pod) => isReady(pod) && isOfRevision(pod, revision)).length + (isLive(revision) ? 0.5 : 0);
  const [best] = revisions.filter((revision) => score(revision) > 0).sort((a, b) => score(b) - score(a));
  return best && !isLive(best)
    ? { version: versionOfRevision(best), cause: best.metadata.annotations?.[CHANGE_CAUSE] }
    : { version: versionOf(set), cause: set.metadata.annotations?.[CHANGE_CAUSE] };
}

function continuing({ pods, isNew, revision }: PodInventory): Finding[] {
  return revision && pods.some((pod) => isActive(pod) && isNew(pod))
    ? [info('Resumed', `Continuing with existing revision ${revision.metadata.name}.`)]
    : [];
}

/** Under OnDelete, pods may have been left at an earlier revision on purpose. */
function unaskedReplacement(request: TimedRequest, { spec }: InPlaceSet, pods: number): Finding[] {
  const { image, images, manifest, restart, template } = request;
  if (spec.updateStrategy?.type !== 'OnDelete' || (image ?? images ?? manifest ?? restart ?? template)) return [];
  const message = `spec.updateStrategy is OnDelete and keeps ${count(pods, 'pod')} at an earlier revision, which this rollout would replace.`;
  return [error('Paused', message, 'To change only the size, use kubectl scale. To replace them too, pass --force.')];
}
