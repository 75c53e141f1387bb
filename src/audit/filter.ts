import type { AuditRecord } from '../model/audit.js';
import type { Outcome } from '../model/outcomes.js';

/** What stands for the outcome of a run that has none yet. */
export const RUNNING = 'running';

/** Every part that is given must hold. */
export interface Filter {
  cluster?: string;
  namespace?: string;
  target?: string;
  /** In place of a target: the runs that changed this object, which is in `namespace`. As in `configmap/settings`. */
  object?: string;
  /** A release's children are listed too. */
  children?: boolean;
  outcomes?: (Outcome | typeof RUNNING)[];
  parentId?: string;
  actor?: string;
  approver?: string;
  labels?: [key: string, value: string][];
  /** Bounds on the start, in milliseconds, both included. */
  since?: number;
  until?: number;
}

export interface Selection {
  /** Newest first. */
  records: AuditRecord[];
  /** The limit left some out. */
  cut: boolean;
}

export const startOf = ({ startedAt }: AuditRecord): number => Date.parse(startedAt);
/** An open run counts as ending after every other. */
export const endOf = ({ endedAt }: AuditRecord): number => (endedAt ? Date.parse(endedAt) : Number.MAX_SAFE_INTEGER);

/** All but `object` and `children`, which `select` judges: they depend on other records. */
export function matches(record: AuditRecord, filter: Filter): boolean {
  const { target, outcomes, approver, labels = [], since = -Infinity, until = Infinity } = filter;
  return (
    (['cluster', 'namespace', 'actor', 'parentId'] as const).every((key) =>
      [undefined, record[key]].includes(filter[key]),
    ) &&
    (target === undefined || record.target === target || record.targets.includes(target)) &&
    (outcomes?.includes(record.outcome ?? RUNNING) ?? true) &&
    (approver === undefined ||
      record.approvals.some(({ actor, verified }) => [actor, verified?.email, verified?.subject].includes(approver))) &&
    labels.every(([key, value]) => record.labels[key] === value) &&
    startOf(record) >= since &&
    startOf(record) <= until
  );
}

/** A reset run has the start of the run that it was reset from, and ends later. */
export function newestFirst(a: AuditRecord, b: AuditRecord): number {
  return startOf(b) - startOf(a) || endOf(b) - endOf(a) || a.runId.localeCompare(b.runId);
}
