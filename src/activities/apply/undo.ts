import type { KubeApi } from '../../kubernetes/api.js';
import { unless } from '../../kubernetes/api-error.js';
import { readLive } from '../../kubernetes/discovery.js';
import { returnNotedFields } from '../../kubernetes/field-ownership.js';
import { afterRestoring, fingerprintOf, isSameObject } from '../../manifests/apply-merge.js';
import { withManagersNoted } from '../../manifests/ownership/loan.js';
import { changedByOther, undoingOf } from '../../manifests/undoing.js';
import { asWarning, type Finding, problem, warning } from '../../model/findings.js';
import { annotate, type KubeObject } from '../../model/kubernetes.js';
import { holdsData, isA, labelOfObject } from '../../model/object-kinds.js';
import { omit } from '../../model/json.js';
import type { ChangeSummary } from '../../model/plan.js';
import { type ObjectRef, refTo } from '../../model/release.js';
import { isStartedFor, type Job } from '../../planning/jobs.js';
import { askedForSince, requestsSince } from '../pipeline/later-requests.js';
import { reasonToKeep } from '../shared/volume-owners.js';
import { stopJob } from './job.js';
import { type Entry, readLedger, refOf } from './ledger.js';
import { poll } from './poll.js';
import { faultsOf } from './preview.js';

export interface UndoTask {
  request: { namespace: string; progressDeadline: number };
  key: string;
  /** Change nothing unless all can go back. A stage that fails puts back all that it can. */
  allOrNothing: boolean;
  /** Of a release, which puts back all that it can, and whose next deploy prunes what it had to leave. */
  isPart?: boolean;
}

export interface Undone {
  /** An error is an object that could not be put back. */
  findings: Finding[];
  /** With `allOrNothing`: an object could not go back, so nothing was changed. */
  declined: boolean;
  /** The objects that the stage had come to. */
  objects: string[];
  /** For the audit record: the same with their namespaces. An undo has none if it declines, and never a Job that ran. */
  written?: ObjectRef[];
  change?: ChangeSummary;
}

const DELETION_PATIENCE_MS = 60_000;
const MOVED = 'rollward/undone';

/** Restores the undo snapshots of a key, the latest first. It may be repeated. */
export async function undoApply(api: KubeApi, task: UndoTask): Promise<Undone> {
  const ledger = await readLedger(api, refOf(task));
  const entries = ledger.filter(({ restored }) => !restored);
  const objects = ledger.map(({ object }) => labelOfObject(object));
  const findings: Finding[] = [];
  if (task.allOrNothing && !task.isPart) {
    for (const entry of entries.filter((each) => !ranJob(each))) findings.push(...(await obstacles(api, entry)));
    if (findings.length > 0) return { findings, declined: true, objects };
  }
  for (const entry of entries) {
    const undoing = ranJob(entry) ? undoJob(api, entry, task.key) : putBack(api, entry);
    const faults = await undoing.catch((thrown: unknown) => faultsOf(entry.object, thrown));
    // An application may have filled in what was created for it, and a claim that has grown cannot shrink.
    const isHarmless = ({ code }: Finding): boolean =>
      entry.before ? holdsData(entry.object) : code === 'OtherWriter';
    findings.push(...faults.map((fault) => (task.isPart && isHarmless(fault) ? asWarning(fault) : fault)));
  }
  const written = ledger.filter((entry) => !task.allOrNothing || !ranJob(entry)).map(({ object }) => refTo(object));
  return {
    findings,
    declined: false,
    objects,
    written,
    ...(task.allOrNothing && { change: { images: [], fields: objects } }),
  };
}

/** A release may also merely update a Job's labels. */
function ranJob({ object, before }: Entry): boolean {
  return isA(object, 'Job') && !before;
}

async function obstacles(api: KubeApi, entry: Entry): Promise<Finding[]> {
  const { resource, object, before } = entry;
  try {
    const live = await readLive(api, resource, object);
    const undoing = undoingOf(entry, live);
    if (undoing === 'restore' && before && live)
      await api.serving(resource).replace(afterRestoring(before, live), { dryRun: true });
    return await othersStake(api, entry, live);
  } catch (thrown) {
    return faultsOf(object, thrown);
  }
}

/** Someone has changed the object since the stage, or has asked for it as it is. */
async function othersStake(api: KubeApi, entry: Entry, live: KubeObject | undefined): Promise<Finding[]> {
  const undoing = undoingOf(entry, live);
  if (undoing === 'foreign') return [changedByOther(entry.object, live)];
  if (undoing === 'done' || undoing === 'keep') return [];
  return (await requestsSince(api, entry.object, entry.at))
    .slice(-1)
    .map((request) => askedForSince(entry.object, request));
}

function leftAlone(object: KubeObject, reason: string): Finding {
  const message = `${labelOfObject(object)} was created by the stage, and is left: ${reason}.`;
  return warning('NotUndone', message, 'Delete it yourself, if nothing needs it.');
}

/** Each write is conditional on what was judged. After a conflict it is judged again. */
export async function putBack(api: KubeApi, entry: Entry): Promise<Finding[]> {
  for (;;) {
    const findings = await unless([409], putBackOnce(api, entry));
    if (!findings) continue;
    await returnNotedFields(api.serving(entry.resource), entry.object);
    return findings;
  }
}

async function putBackOnce(api: KubeApi, entry: Entry): Promise<Finding[]> {
  const { resource, object, before } = entry;
  const live = await readLive(api, resource, object);
  const undoing = undoingOf(entry, live);
  const stake = await othersStake(api, entry, live);
  if (undoing === 'done' && live) await stopLateWrites(api.serving(resource), live);
  if (stake.length > 0 || undoing === 'done' || !live) return stake;
  if (undoing === 'keep') return [leftAlone(object, 'deleting it would delete what it holds')];
  if (!before) return remove(api, entry, live);
  const wanted = afterRestoring(before, live);
  const restored = isSameObject(wanted, live) ? live : await api.serving(resource).replace(withManagersNoted(wanted));
  if (fingerprintOf(restored) === fingerprintOf(before)) return [];
  await returnNotedFields(api.serving(resource), object);
  throw problem(
    'NotUndone',
    'it was written back, but the server stored something else.',
    'See whether a webhook changes it.',
  );
}

/** The stage's write has not arrived, and may yet. It is conditional on the resourceVersion, so this moves that. */
async function stopLateWrites(api: KubeApi, live: KubeObject): Promise<void> {
  const { metadata, ...marked } = await api.replace(annotate(live, { [MOVED]: '' }));
  await api.replace({ ...marked, metadata: { ...metadata, annotations: omit(metadata.annotations, MOVED) } });
}

async function remove(api: KubeApi, { resource }: Entry, live: KubeObject): Promise<Finding[]> {
  const reason = await reasonToKeep(api, live);
  if (reason) return [leftAlone(live, reason)];
  await api.serving(resource).delete(live);
  const hasGone = async (): Promise<boolean> =>
    (await readLive(api, resource, live))?.metadata.uid !== live.metadata.uid;
  if (await poll(api, DELETION_PATIENCE_MS, hasGone)) return [];
  throw problem('NotUndone', 'it was deleted, but is still there.', 'Look at its finalizers.');
}

async function undoJob(api: KubeApi, { resource, object, uid }: Entry, key: string): Promise<Finding[]> {
  const live = await readLive<Job>(api, resource, object);
  const job = live && isStartedFor(live, key) ? live : undefined;
  if (!job && !uid) return [];
  const reason = job && (await reasonToKeep(api, job));
  const slow = job ? await stopJob(api, job, reason !== undefined) : [];
  const message = `What Job ${object.metadata.name} did is not undone.`;
  return [
    ...slow,
    ...(reason ? [leftAlone(object, reason)] : []),
    warning('NotUndone', message, 'Check that the earlier version can work with it.'),
  ];
}
