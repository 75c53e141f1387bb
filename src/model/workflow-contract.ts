import type { Outcome } from './outcomes.js';

export const DEFAULT_CLUSTER = 'default';
const QUEUE = 'rollward';

export function taskQueueOf(cluster: string): string {
  return cluster === DEFAULT_CLUSTER ? QUEUE : `${QUEUE}-${cluster}`;
}

export function clusterOf(taskQueue: string): string {
  return taskQueue === QUEUE ? DEFAULT_CLUSTER : taskQueue.slice(QUEUE.length + 1);
}

/** Another application may call a workflow `rollout` too, but its workers poll another queue. */
export function isOurQueue(taskQueue: string): boolean {
  return taskQueue === QUEUE || taskQueue.startsWith(`${QUEUE}-`);
}

export const WORKFLOW_TYPES = ['rollout', 'schedulerUpgrade', 'apply', 'pipeline', 'release'] as const;
export type WorkflowType = (typeof WORKFLOW_TYPES)[number];

/** These workflows do their work in child workflows, one for each stage. */
export function hasStages(type: string): boolean {
  return type === 'pipeline' || type === 'release';
}

export function isOurs(type: unknown): type is WorkflowType {
  return WORKFLOW_TYPES.some((ours) => ours === type);
}

/** A visibility query for every run of Rollward's. */
export const OUR_RUNS = `WorkflowType IN (${WORKFLOW_TYPES.map((type) => `'${type}'`).join(', ')})`;

/** A pipeline may span namespaces, so its id has none. */
export function usualId(type: WorkflowType, cluster: string, namespace: string | null, subject: string): string {
  if (type === 'pipeline') return `${type}/${cluster}/${subject.replace(/^pipeline\//, '')}`;
  return `${type}/${cluster}/${namespace ?? 'default'}/${subject.replace(/^release\//, '')}`;
}

/** Begins the id of a `pipeline plan`, which is never the run that `pipeline/NAME` means. */
export const PLAN_ID_PREFIX = 'pipeline-plan/';

export type SignalName = 'pause' | 'resume' | 'approve' | 'abort' | 'retry' | 'skip';

export interface Sender {
  actor?: string;
  reason?: string;
}

export const MEMO_KEY = 'rollward';

/** Optional. A run sets those that its Temporal namespace had registered when it began. */
export const SEARCH_ATTRIBUTES = {
  RollwardCluster: 'Keyword',
  RollwardNamespace: 'Keyword',
  RollwardTargets: 'KeywordList',
} as const;

/** Stored with every run, so that it can be found by its workload under any id, with no worker running. */
export interface Memo {
  version: 1;
  type: WorkflowType;
  cluster: string;
  namespace: string | null;
  target: string | null;
  /** Every name that the rollout answers to: both controllers, for a bare pair. */
  targets: string[];
  digest: string | null;
  /** It took the workload's lock, unlike a run that waits, follows another or was refused. */
  owner: boolean;
  /** Of a pipeline that holds a lock. One that release 0.1.0 began has none. */
  reserves?: true;
  outcome: Outcome | null;
}

export function newMemo(type: WorkflowType, cluster: string): Memo {
  const unknown = { namespace: null, target: null, digest: null, outcome: null };
  return { version: 1, type, cluster, ...unknown, targets: [], owner: false };
}

/** Identifies a workflow across resets and continue-as-new. */
export interface WorkflowRef {
  workflowId: string;
  firstRunId: string;
}
