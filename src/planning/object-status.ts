// When an object is done, by the rules of kstatus. Workloads, Jobs and claims have rules of their own elsewhere.
import { valueAt } from '../model/json.js';
import type { KubeObject } from '../model/kubernetes.js';
import { isA, isCustom } from '../model/object-kinds.js';

interface Condition {
  type?: string;
  status?: string;
  reason?: string;
  message?: string;
  observedGeneration?: number;
}

export type ObjectStatus = { state: 'current' } | { state: 'in-progress' | 'failed'; reason: string; detail?: string };

const CURRENT: Readonly<ObjectStatus> = { state: 'current' };

/** Whether a controller may yet say that the object is not ready. */
export function hasConditions(object: Pick<KubeObject, 'apiVersion' | 'kind'>): boolean {
  return isCustom(object) || isA(object, 'Pod') || /^(gateway\.networking|snapshot\.storage)\./.test(object.apiVersion);
}

/** The first rule that fits decides. A custom resource with no status is current, since many never get one. */
export function statusOf(live: KubeObject | undefined): ObjectStatus {
  if (!live) return { state: 'in-progress', reason: 'it does not exist' };
  const { deletionTimestamp, generation } = live.metadata;
  if (deletionTimestamp) return { state: 'in-progress', reason: 'it is being deleted' };
  const given = valueAt(live, ['status', 'conditions']);
  const conditions = (Array.isArray(given) ? given : []) as (Condition | null)[];
  const find = (type: string): Condition | undefined => conditions.find((each) => each?.type === type) ?? undefined;
  const [reconciling, stalled, ready] = [find('Reconciling'), find('Stalled'), find('Ready')];

  const observed = valueAt(live, ['status', 'observedGeneration']) ?? ready?.observedGeneration;
  if (typeof observed === 'number' && observed !== generation)
    return { state: 'in-progress', reason: 'its controller has not seen the change' };
  if (isA(live, 'Pod')) return statusOfPod(valueAt(live, ['status', 'phase']), ready);
  if (reconciling?.status === 'True') return because('in-progress', reconciling);
  if (stalled?.status === 'True') return because('failed', stalled);
  return ready && ready.status !== 'True' ? because('in-progress', ready) : CURRENT;
}

/** Unlike kstatus, a pod that has ended in failure has failed. */
function statusOfPod(phase: unknown, ready: Condition | undefined): ObjectStatus {
  if (phase === 'Succeeded' || ready?.status === 'True') return CURRENT;
  return { state: phase === 'Failed' ? 'failed' : 'in-progress', reason: `it is ${String(phase)}, and not ready` };
}

function because(
  state: 'in-progress' | 'failed',
  { type = '', status = '', reason, message }: Condition,
): ObjectStatus {
  return { state, reason: `its condition ${type} is ${status}${reason ? ` (${reason})` : ''}`, detail: message };
}
