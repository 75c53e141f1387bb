import type { KubeApi } from '../../kubernetes/api.js';
import { unless } from '../../kubernetes/api-error.js';
import { discover, readLive, type Served, scoped } from '../../kubernetes/discovery.js';
import { returnNotedFields } from '../../kubernetes/field-ownership.js';
import { fingerprintOf, isSameObject } from '../../manifests/apply-merge.js';
import { withManagersNoted } from '../../manifests/ownership/loan.js';
import { changedByOther } from '../../manifests/undoing.js';
import { formatDuration } from '../../model/duration.js';
import { Problem, problem } from '../../model/findings.js';
import type { KubeObject } from '../../model/kubernetes.js';
import { isA } from '../../model/object-kinds.js';
import { saveSnapshot } from '../shared/undo-snapshot.js';
import { type Entry, earlierEntries, entryFor, type ObjectTask, refOf } from './ledger.js';
import { poll } from './poll.js';
import { naming, preview } from './preview.js';

interface Definition extends KubeObject {
  status?: { conditions?: { type: string; status: string; message?: string }[] | null };
}

/** Discovery learns of a kind a moment after its definition is established. */
const DISCOVERY_LAG_MS = 10_000;

async function awaitKind(api: KubeApi, object: KubeObject): Promise<Served> {
  const resource = await poll(api, DISCOVERY_LAG_MS, () => discover(api, object));
  if (resource) return resource;
  throw problem(
    'InvalidInput',
    `The cluster does not serve ${object.apiVersion} ${object.kind}.`,
    'Check its CustomResourceDefinition.',
  );
}

/** Writes one object, however often it is repeated. Returns how many undo snapshots that took: 0 for no change. */
export async function applyObject(api: KubeApi, task: ObjectTask): Promise<{ slots: number }> {
  const resource = await awaitKind(api, task.object);
  const object = scoped(task.object, resource);
  let slots: number | undefined;
  // A conflict may be no more than a controller's write of the status. The next round tells.
  while (slots === undefined) slots = await naming(object, unless([409], writeOnce(api, task, resource, object)));
  await naming(object, returnNotedFields(api.serving(resource), object));
  if (isA(object, 'CustomResourceDefinition'))
    await naming(object, awaitEstablished(api, resource, object, task.request.progressDeadline));
  return { slots };
}

async function writeOnce(api: KubeApi, task: ObjectTask, resource: Served, object: KubeObject): Promise<number> {
  const [entries, live] = await Promise.all([earlierEntries(api, task), readLive(api, resource, object)]);
  if (wasWritten(entries, live)) return entries.length;
  const { merged, stored } = await preview(api, resource, object, live);
  if (live && isSameObject(stored, live)) return entries.length;

  const note = async (changes: Partial<Entry>): Promise<void> => {
    const entry = { ...entryFor(task, resource, object), ...changes };
    await saveSnapshot(api, refOf(task), task.slot + entries.length, entry);
    entries.push(entry);
  };
  // No snapshot can be saved in a namespace before it exists. An undo never deletes a namespace, so none is needed.
  const isHome = !live && isA(object, 'Namespace') && object.metadata.name === task.request.namespace;
  if (entries.length === 0 && !isHome) await note({ before: live, after: [fingerprintOf(stored)] });
  const served = api.serving(resource);
  const written = fingerprintOf(await (live ? served.replace(withManagersNoted(merged)) : served.create(merged)));
  // A webhook may make something else of the real write than of the dry run.
  if (!entries.some(({ after }) => after.includes(written))) await note({ after: [written] });
  return entries.length;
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
