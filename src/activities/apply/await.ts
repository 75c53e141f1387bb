import pLimit from 'p-limit';
import { discover, readLive, scoped } from '../../kubernetes/discovery.js';
import { formatDuration } from '../../model/duration.js';
import { error, type Finding, Problem } from '../../model/findings.js';
import { valueAt } from '../../model/json.js';
import type { KubeObject } from '../../model/kubernetes.js';
import { isCustom, labelOfObject } from '../../model/object-kinds.js';
import { type ObjectRef, stubOf } from '../../model/release.js';
import { type ObjectStatus, statusOf } from '../../planning/object-status.js';
import type { Context } from '../shared/context.js';
import { poll } from './poll.js';

export interface AwaitTask {
  request: { namespace: string; progressDeadline: number };
  objects: ObjectRef[];
}

/** How long a controller gets to react, where nothing in the status shows whether it has. */
export const REACTION_MS = 2000;
/** A longer gap between two looks means that the worker or the API server was away. */
const LONGEST_TICK_MS = 5000;
const MOST_NAMED = 10;

type Waiting = { object: KubeObject } & Exclude<ObjectStatus, { state: 'current' }>;

/** Waits until each object exists and is current. The deadline is for the time in which none becomes so. */
export async function awaitObjects(
  { api, report, earlier }: Context,
  { request, objects }: AwaitTask,
): Promise<object> {
  const began = Date.now();
  let [stalledMs, lastLook] = [earlier?.stalledMs ?? 0, began];
  let remaining = objects.map(stubOf);
  const look = async (object: KubeObject): Promise<Waiting[]> => {
    const resource = await discover(api, object);
    const live = resource && (await readLive(api, resource, scoped(object, resource)));
    const status = statusOf(live);
    if (status.state !== 'current') return [{ object, ...status }];
    const isUnproven = isCustom(object) && valueAt(live, ['status', 'observedGeneration']) === undefined;
    return isUnproven && Date.now() - began < REACTION_MS
      ? [{ object, state: 'in-progress', reason: 'it was just written' }]
      : [];
  };
  await poll(api, Infinity, async () => {
    const waiting = (await pLimit(8).map(remaining, look)).flat();
    const [first] = waiting;
    if (!first) return true;
    const failed = waiting.filter(({ state }) => state === 'failed');
    if (failed.length > 0) throw new Problem(...failed.slice(0, MOST_NAMED).map((each) => explain(each, 'has failed')));
    stalledMs = waiting.length < remaining.length ? 0 : stalledMs + Math.min(LONGEST_TICK_MS, Date.now() - lastLook);
    [remaining, lastLook] = [waiting.map(({ object }) => object), Date.now()];
    if (stalledMs > request.progressDeadline && Date.now() - began > 2 * REACTION_MS) {
      const late = `is not ready after ${formatDuration(request.progressDeadline)}`;
      throw new Problem(...waiting.slice(0, MOST_NAMED).map((each) => explain(each, late)));
    }
    report({ stalledMs, message: `Waiting for ${labelOfObject(first.object)}: ${first.reason}.` });
    return false;
  });
  return {};
}

function explain({ object, reason, detail }: Waiting, what: string): Finding {
  const [label, { namespace }] = [labelOfObject(object), object.metadata];
  const remedy =
    object.kind === 'Secret'
      ? 'See whether the controller that makes it is running, and what its log says.'
      : `While it exists, see why with: kubectl describe ${label}${namespace ? ` -n ${namespace}` : ''}`;
  return error(
    'NotReady',
    `${label} ${what}: ${reason}.`,
    remedy,
    typeof detail === 'string' ? [detail.slice(0, 500)] : [],
  );
}
