// The rows of `rollward list`.
import { isObject, omit } from '../model/json.js';
import type { Need, OpenRun, Standing } from '../model/open-run.js';
import { WAITS } from '../model/outcomes.js';
import { clusterOf, type WorkflowType } from '../model/workflow-contract.js';
import { isMemo, type ListedRun } from './listing.js';

/** `person` is any run that needs one. */
export const WAITING_NAMES = [...WAITS, 'person'] as const;

/** All that are given must hold. */
export interface OpenFilter {
  cluster?: string;
  namespace?: string;
  waiting?: (typeof WAITING_NAMES)[number];
}

const URGENCY: (Need | null)[] = ['held', 'approval', 'paused', null];

export function isStanding(value: unknown): value is Standing {
  return isObject(value) && value.version === 1;
}

/** In place of a standing, it takes the reason why there is none. */
export function openRunOf(run: ListedRun, standing: Standing | string): OpenRun {
  const memo = isMemo(run.memo) ? run.memo : undefined;
  const startedAt = new Date(run.start).toISOString();
  const stands = typeof standing === 'string' ? unknownStanding(standing, startedAt) : standing;
  return {
    id: run.workflowId,
    runId: run.runId,
    parentId: run.parentId ?? null,
    type: run.type as WorkflowType,
    cluster: clusterOf(run.taskQueue),
    namespace: memo?.namespace ?? null,
    target: memo?.target ?? null,
    startedAt,
    needs: needOf(stands),
    known: typeof standing !== 'string',
    ...(omit(stands, 'version') as Omit<Standing, 'version'>),
  };
}

function unknownStanding(message: string, since: string): Standing {
  const unknown = { actor: null, change: null, progress: null, weight: null, waitingFor: null, code: null };
  return { version: 1, ...unknown, namespaces: [], gates: [], held: false, since, message };
}

/** A pause goes before a gate, since an approval would not move the run. */
export function needOf({
  held,
  gates,
  waitingFor,
}: Pick<Standing, 'held' | 'waitingFor'> & { gates: unknown[] }): Need | null {
  if (held) return 'held';
  if (waitingFor === 'resume') return 'paused';
  return gates.length > 0 ? 'approval' : null;
}

export function matchesOpen(run: OpenRun, { cluster, namespace, waiting }: OpenFilter): boolean {
  if (cluster !== undefined && run.cluster !== cluster) return false;
  if (namespace !== undefined && run.namespace !== namespace && !run.namespaces.includes(namespace)) return false;
  if (waiting === 'person') return run.needs !== null;
  if (waiting === 'approval') return run.gates.length > 0;
  return waiting === undefined || run.waitingFor === waiting;
}

/** What needs a person comes first, the nearest deadline and then the longest wait on top. The rest keep their places. */
export function byUrgency(a: OpenRun, b: OpenRun): number {
  const deadline = ({ gates }: OpenRun): number =>
    Math.min(Number.MAX_SAFE_INTEGER, ...gates.flatMap((gate) => (gate.deadline ? Date.parse(gate.deadline) : [])));
  const age = ({ needs, since, startedAt }: OpenRun): number => (needs ? Date.parse(since) : -Date.parse(startedAt));
  return (
    URGENCY.indexOf(a.needs) - URGENCY.indexOf(b.needs) ||
    deadline(a) - deadline(b) ||
    age(a) - age(b) ||
    a.id.localeCompare(b.id)
  );
}

/** Leaves out each stage that its parent's row speaks for. A stage that needs a person for a reason of its own stays. */
export function withoutQuietStages(runs: OpenRun[]): OpenRun[] {
  const byId = new Map(runs.map((run) => [run.id, run]));
  return runs.filter(({ parentId, needs }) => {
    const parent = byId.get(parentId ?? '');
    return !parent || (needs !== null && !(needs === 'paused' && parent.needs === 'paused'));
  });
}
