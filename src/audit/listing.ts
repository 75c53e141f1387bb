import { isObject } from '../model/json.js';
import { clusterOf, isOurQueue, type Memo, OUR_RUNS, type SEARCH_ATTRIBUTES } from '../model/workflow-contract.js';
import { type Filter, RUNNING } from './filter.js';

/** What Temporal's list says of a run, without its history. */
export interface ListedRun {
  workflowId: string;
  runId: string;
  taskQueue: string;
  type?: string;
  /** An older server's list lacks it. */
  parentId?: string;
  state: 'open' | 'continued' | 'closed';
  /** In milliseconds. */
  start: number;
  /** Absent if no worker took the run, or if it cannot be decoded. */
  memo?: unknown;
  /** Its memo is encrypted with a key that the caller lacks. */
  isSealed?: boolean;
  /** Of an open run. */
  standing?: unknown;
}

/** How far the list's start time may be from that of the first event. */
export const START_SLACK_MS = 1000;

/** Only such a value is ever put into a query. Any other is left to `matches`, so nothing needs escaping. */
const PLAIN_KEYWORD = /^[a-z0-9./-]{1,255}$/;

/** A visibility query for at least the runs that match. */
export function queryFor(filter: Filter, withAttributes: boolean): string {
  const values: Record<keyof typeof SEARCH_ATTRIBUTES, string | undefined> = {
    RollwardCluster: filter.cluster,
    RollwardNamespace: filter.namespace,
    RollwardTargets: filter.target,
  };
  // A run from before the registration, or one that no worker took, lacks the attributes.
  const attributes = Object.entries(withAttributes ? values : {}).flatMap(([name, value]) =>
    typeof value === 'string' && PLAIN_KEYWORD.test(value) ? [`(${name} = '${value}' OR ${name} IS NULL)`] : [],
  );
  const earliest = (filter.since ?? 0) - START_SLACK_MS;
  const period = earliest > 0 ? [`StartTime >= '${new Date(earliest).toISOString()}'`] : [];
  return [OUR_RUNS, ...attributes, ...period].join(' AND ');
}

/** The last run of each chain whose record may match, newest first. Only their histories need to be fetched. */
export function candidates(listed: ListedRun[], filter: Filter): ListedRun[] {
  const latest = (filter.until ?? Infinity) + START_SLACK_MS;
  // A run that was continued or reset is listed with that time, and its record has the start of the run before it.
  const inTime = new Set(listed.filter(({ start }) => start <= latest).map((run) => lineOf(run)));
  return listed
    .filter(({ state, taskQueue }) => state !== 'continued' && isOurQueue(taskQueue))
    .filter((run) => inTime.has(lineOf(run)) || inTime.has(lineOf({ workflowId: run.workflowId })))
    .filter((run) => mayMatch(run, filter))
    .sort((a, b) => b.start - a.start);
}

/** Equal for runs that may stem from one another: they have one id and one request. */
function lineOf({ workflowId, memo }: Pick<ListedRun, 'workflowId' | 'memo'>): string {
  return JSON.stringify([workflowId, isMemo(memo) ? memo.digest : null]);
}

function mayMatch({ state, taskQueue, memo }: ListedRun, { cluster, namespace, target, outcomes }: Filter): boolean {
  if (cluster !== undefined && clusterOf(taskQueue) !== cluster) return false;
  // The list trails an open run: it may have ended, or gained a second controller.
  if (state === 'open') return true;
  if (outcomes?.every((outcome) => outcome === RUNNING)) return false;
  if (!isMemo(memo)) return true;
  return (
    (namespace === undefined || memo.namespace === null || memo.namespace === namespace) &&
    (target === undefined || memo.targets.length === 0 || memo.targets.includes(target)) &&
    (outcomes === undefined || memo.outcome === null || outcomes.includes(memo.outcome))
  );
}

export function isMemo(memo: unknown): memo is Memo {
  return isObject(memo) && memo.version === 1 && Array.isArray(memo.targets);
}
