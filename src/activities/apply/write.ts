import pLimit from 'p-limit';
import type { KubeApi } from '../../kubernetes/api.js';
import { unless } from '../../kubernetes/api-error.js';
import { discover, readLive, type Served, scoped } from '../../kubernetes/discovery.js';
import { returnNotedFields } from '../../kubernetes/field-ownership.js';
import { fingerprintOf, isSameObject } from '../../manifests/apply-merge.js';
import { withManagersNoted } from '../../manifests/ownership/loan.js';
import { changedByOther } from '../../manifests/undoing.js';
import { sameValue } from '../../model/digest.js';
import { formatDuration } from '../../model/duration.js';
import { Problem, problem } from '../../model/findings.js';
import { valueAt, withValueAt } from '../../model/json.js';
import type { KubeObject } from '../../model/kubernetes.js';
import { holdsData, identityOf, isA } from '../../model/object-kinds.js';
import type { Bridge } from '../../model/release.js';
import { bridgingSelector } from '../../planning/bridge.js';
import { type BatchTask, type Entry, earlierSnapshots, entryFor, refOf, saveEntries } from './ledger.js';
import { poll } from './poll.js';
import { naming, preview } from './preview.js';
import { createOrTakeBack } from '../../kubernetes/take-back.js';
import type { Guarded } from '../shared/late-writes.js';
import { withoutSplits } from '../../planning/routing/rules.js';

type Writer = Pick<Guarded, 'api' | 'wasGivenUp'>;

interface Definition extends KubeObject {
  status?: { conditions?: { type: string; status: string; message?: string }[] | null };
}

/** Discovery learns of a kind a moment after its definition is established. */
const DISCOVERY_LAG_MS = 10_000;
const AT_ONCE = 8;
const SNAPSHOT_BYTES = 900_000;
const SELECTOR = ['spec', 'selector'];

export async function awaitKind(api: KubeApi, object: KubeObject): Promise<Served> {
  const resource = await poll(api, DISCOVERY_LAG_MS, () => discover(api, object));
  if (resource) return resource;
  throw problem(
    'InvalidInput',
    `The cluster does not serve ${object.apiVersion} ${object.kind}.`,
    'Check its CustomResourceDefinition.',
  );
}

/** One object on its way to the cluster. */
interface Target {
  manifest: KubeObject;
  resource: Served;
  object: KubeObject;
}

interface Write extends Target {
  live: KubeObject | undefined;
  merged: KubeObject;
  stored: KubeObject;
}

/** Runs `work` on all, side by side. A failure waits for the others, so that no write outlasts the activity. */
async function forAll<T, Result>(items: T[], work: (item: T) => Promise<Result>): Promise<Result[]> {
  const limit = pLimit(AT_ONCE);
  const tasks = items.map((item) => limit(work, item));
  await Promise.allSettled(tasks);
  return Promise.all(tasks);
}

/**
 * Writes objects that do not depend on each other, however often it is repeated. Returns how many undo snapshots that
 * took, which is 0 for no change, and the objects that have changed.
 */
export async function applyObjects(
  context: Writer,
  task: BatchTask,
  manifests: KubeObject[],
): Promise<{ slots: number; changed: KubeObject[] }> {
  const { api } = context;
  const targets = await forAll(manifests, async (manifest) => {
    const resource = await awaitKind(api, manifest);
    return { manifest, resource, object: scoped(manifest, resource) };
  });
  const created = new Set<Target['object']>();
  let snapshots: Entry[][] | undefined;
  // A conflict may be no more than a controller's write of the status. The next round tells.
  while (!snapshots) snapshots = await writeOnce(context, task, targets, created);
  await forAll(targets, async ({ resource, object }) => {
    if (!created.has(object)) await naming(object, returnNotedFields(api.serving(resource), object));
    if (isA(object, 'CustomResourceDefinition'))
      await naming(object, awaitEstablished(api, resource, object, task.request.progressDeadline));
  });
  const noted = new Set(snapshots.flat().map(({ object }) => identityOf(object)));
  return {
    slots: snapshots.length,
    changed: targets.map(({ object }) => object).filter((each) => noted.has(identityOf(each))),
  };
}

/** Gives nothing after a conflict. */
async function writeOnce(
  { api, wasGivenUp }: Writer,
  task: BatchTask,
  targets: Target[],
  created: Set<KubeObject>,
): Promise<Entry[][] | undefined> {
  const snapshots = await earlierSnapshots(
    api,
    task,
    targets.map(({ manifest }) => manifest),
  );
  const entriesOf = ({ object }: Target): Entry[] =>
    snapshots.flat().filter((entry) => identityOf(entry.object) === identityOf(object));
  const entry = (write: Write, changes: Partial<Entry>): Entry => ({
    ...entryFor(write.manifest, write.resource, write.object),
    ...changes,
  });
  const note = async (entries: Entry[]): Promise<boolean> => {
    for (const batch of inSnapshots(entries)) {
      // An earlier attempt that is still running has taken the slot, perhaps for other objects.
      if (!(await saveEntries(api, refOf(task), task.slot + snapshots.length, batch))) return false;
      snapshots.push(batch);
    }
    return true;
  };

  const prepared = await forAll(targets, (target) =>
    naming(target.object, unless([409], prepare(api, task, target, entriesOf(target)))),
  );
  if (prepared.includes(undefined)) return undefined;
  const writes = prepared.filter((write) => typeof write === 'object');
  // No snapshot can be saved in a namespace before it exists. An undo never deletes a namespace, so none is needed.
  const isHome = ({ live, object }: Write): boolean =>
    !live && isA(object, 'Namespace') && object.metadata.name === task.request.namespace;
  const fresh = writes.filter((write) => entriesOf(write).length === 0 && !isHome(write));
  // The Services that a split route names will have gone by the time of an undo.
  const before = ({ live }: Write): KubeObject | undefined => live && withoutSplits(live);
  if (
    !(await note(fresh.map((write) => entry(write, { before: before(write), after: [fingerprintOf(write.stored)] }))))
  )
    return undefined;

  const surprises: Entry[] = [];
  const writing = forAll(writes, async (write) => {
    const { resource, object, live, merged } = write;
    const served = api.serving(resource);
    const written = await naming(
      object,
      unless([409], live ? served.replace(withManagersNoted(merged)) : create(served, merged, wasGivenUp)),
    );
    if (written && !live) created.add(object);
    // A webhook may make something else of the real write than of the dry run.
    const after = written && fingerprintOf(written);
    if (after && !entriesOf(write).some((known) => known.after.includes(after)))
      surprises.push(entry(write, { after: [after] }));
    return written;
  });
  await writing.catch(() => undefined);
  const isNoted = await note(surprises);
  return (await writing).includes(undefined) || !isNoted ? undefined : snapshots;
}

async function create(served: KubeApi, object: KubeObject, wasGivenUp: Guarded['wasGivenUp']): Promise<KubeObject> {
  await served.checkWrite();
  const { created } = await createOrTakeBack(
    served,
    (api) => api.create(object),
    async (api, made) => {
      const isLate = !holdsData(made) && (await wasGivenUp());
      // One that has been written since is no longer this attempt's to take back.
      if (isLate) await unless([409], api.delete(made));
      return isLate;
    },
  );
  return created;
}

async function prepare(api: KubeApi, task: BatchTask, target: Target, entries: Entry[]): Promise<Write | 'done'> {
  const { resource, object } = target;
  const live = await readLive(api, resource, object);
  if (wasWritten(entries, live)) return 'done';
  const manifest = await bridged(api, object, live, task.bridges);
  const { merged, stored } = await preview(api, resource, manifest, live, task.force);
  return live && isSameObject(stored, live) ? 'done' : { ...target, live, merged, stored };
}

async function bridged(
  api: KubeApi,
  object: KubeObject,
  live: KubeObject | undefined,
  bridges: Bridge[] = [],
): Promise<KubeObject> {
  const { name, namespace } = object.metadata;
  const bridge =
    isA(object, 'Service') && bridges.find((each) => each.service === name && each.namespace === namespace);
  const [now, wanted] = [live, object].map((each) => (valueAt(each, SELECTOR) ?? {}) as Record<string, string>);
  if (!bridge || !live || !now || !wanted || sameValue(now, wanted)) return object;
  const pods = await api.listMetadata({ kind: 'Pod', namespace });
  const selector = bridgingSelector(now, wanted, bridge.selector, pods);
  // Whoever wrote the labels that it drops, they must go.
  return withValueAt(object, SELECTOR, {
    ...Object.fromEntries(Object.keys(now).map((key) => [key, null])),
    ...selector,
  });
}

/** Splits entries so that each snapshot fits in a Secret. */
function inSnapshots(entries: Entry[]): Entry[][] {
  const batches: Entry[][] = [];
  let room = 0;
  for (const entry of entries) {
    const bytes = Buffer.byteLength(JSON.stringify(entry));
    if (bytes > room) {
      batches.push([]);
      room = SNAPSHOT_BYTES;
    }
    batches.at(-1)?.push(entry);
    room -= bytes;
  }
  return batches;
}

/** Whether an earlier attempt made the write. Throws if someone else has changed the object since. */
function wasWritten(entries: Entry[], live: KubeObject | undefined): boolean {
  const [first] = entries;
  const now = live && fingerprintOf(live);
  if (!first || now === (first.before && fingerprintOf(first.before))) return false;
  if (now && entries.some(({ after }) => after.includes(now))) return true;
  throw new Problem(changedByOther(first.object, live));
}

async function awaitEstablished(api: KubeApi, resource: Served, object: Definition, patienceMs: number): Promise<void> {
  const established = await poll(api, patienceMs, async () => {
    const conditions = (await readLive(api, resource, object))?.status?.conditions ?? [];
    const clash = conditions.find(({ type, status }) => type === 'NamesAccepted' && status === 'False');
    if (clash) throw problem('InvalidInput', `its names are not accepted: ${clash.message ?? ''}.`, 'Choose others.');
    return conditions.some(({ type, status }) => type === 'Established' && status === 'True');
  });
  if (!established)
    throw problem(
      'NotReady',
      `it was not established in ${formatDuration(patienceMs)}.`,
      'See its conditions with kubectl describe.',
    );
}
