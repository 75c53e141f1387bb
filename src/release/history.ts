// A release's revisions: those that Rollward keeps, and those that Helm does, as one list.
import { digest } from '../model/digest.js';
import { error, type Finding, problem, warning } from '../model/findings.js';
import type { JsonObject } from '../model/json.js';
import type { ContentRef, ObjectRef, ReleaseName, Source } from '../model/release.js';
import type { WorkflowRef } from '../model/workflow-contract.js';
import { formatDuration } from '../model/duration.js';
import { isPending } from './helm-record.js';

export const KEPT_REVISIONS = 10;
/** A pending record of Helm's that is younger than this may have a live Helm behind it. */
const HELM_PATIENCE_MS = 15 * 60_000;

/** A stored format: what a release knows of itself between runs. */
export interface Ledger {
  version: 1;
  salt: string;
  /** Every object that the release may have written and not yet pruned. It grows before a run's first write. */
  inventory: ObjectRef[];
  /** Of files and Kustomize, oldest first. A chart's revisions are Helm's records. */
  revisions: (Omit<Revision, 'source'> & { content: ContentRef; fingerprint: string; after: number })[];
  open?: OpenRevision;
  /** The workloads whose pods may have started with other configuration than there is now, by `identityOf`. */
  stale?: string[];
  /** The bounds and deadlines of the latest deploy, for an undo. */
  pace?: { defaults: JsonObject; workloads: Record<string, JsonObject | undefined> };
  /** The latest revision that a pipeline's stage has made, and the one before it. */
  staged?: { key: string; number: number; previous: number | null };
}

/** The revision that a run is making. It stays if the run is terminated or superseded. */
export interface OpenRevision {
  number: number;
  /** The latest revision that Helm had. Helm knows of no others, and may use their numbers again. */
  after: number;
  workflow: WorkflowRef;
  source: Source;
  isChart: boolean;
  fingerprint: string;
  /** What the release has once it succeeds. */
  objects: ObjectRef[];
  /** An earlier run had stopped half way, and no rollback of this one goes further back than that. */
  beganHalfWay: boolean;
  /** `stale`, as it was before. */
  wasStale: string[];
  /** The first run id of the run that has superseded this one, and can undo its stages. */
  heir?: string;
  at: string;
}

export interface Revision {
  number: number;
  /** `failed` has left some of its changes in the cluster, and `rolled-back` none. */
  status: 'succeeded' | 'failed' | 'rolled-back' | 'removed';
  at: string;
  source: Source;
}

/** What the metadata of one of Helm's Secrets says. */
export interface HelmEntry {
  number: number;
  status: string;
  at: string;
  labels: Record<string, string>;
}

export interface History extends ReleaseName {
  ledger?: Ledger;
  /** Oldest first, and without Rollward's own pending record. */
  helm: HelmEntry[];
  /** The numbers of the pending records that runs of Rollward's have written. Each stands for an `open` revision. */
  ownPending: number[];
}

function statusOf({ status }: HelmEntry): Revision['status'] {
  if (status === 'deployed' || status === 'superseded') return 'succeeded';
  return status === 'uninstalled' ? 'removed' : 'failed';
}

/** Oldest first. */
export function revisionsOf({ name, namespace, ledger, helm }: History): Revision[] {
  const own = (ledger?.revisions ?? []).map(({ number, status, at, content, after }) => ({
    place: after + 0.5,
    number,
    status,
    at,
    source: { name, namespace, content },
  }));
  const helms = helm.map((entry) => ({
    place: entry.number,
    number: entry.number,
    status: statusOf(entry),
    at: entry.at,
    source: { name, namespace, helmRevision: entry.number },
  }));
  return [...own, ...helms].sort((a, b) => a.place - b.place || a.number - b.number);
}

function latestInEffect(history: History): Revision | undefined {
  return revisionsOf(history).findLast(({ status }) => status !== 'rolled-back');
}

/** The latest revision that succeeded, whatever has failed since. */
export function lastGood(history: History): Revision | undefined {
  const found = revisionsOf(history).findLast(({ status }) => status === 'succeeded' || status === 'removed');
  return found?.status === 'succeeded' ? found : undefined;
}

/** The cluster has parts of several revisions. */
export function isHalfWay(history: History): boolean {
  const latest = latestInEffect(history);
  // Helm may have made a revision since a run was terminated.
  return (history.ledger?.open?.number ?? 0) > (latest?.number ?? 0) || latest?.status === 'failed';
}

export function latestOfHelm({ helm }: History): number {
  return helm.at(-1)?.number ?? 0;
}

export function nextNumber(history: History, isChart: boolean): number {
  return 1 + (isChart ? latestOfHelm(history) : Math.max(0, ...revisionsOf(history).map(({ number }) => number)));
}

/** Changes when a revision is added or ends, and not when a run opens its own. A plan holds only for one value. */
export function stampOf(history: History): string {
  return digest(revisionsOf(history).map(({ number, status }) => [number, status]));
}

/** The revisions that an undo may restore, the best first. With 0, the caller skips those that equal what is serving. */
export function candidatesFor(history: History, toRevision: number): Revision[] {
  const revisions = revisionsOf(history).reverse();
  const good = revisions.filter(({ status }) => status === 'succeeded');
  if (toRevision === 0) return good;
  const named = revisions.find(({ number }) => number === toRevision);
  if (named?.status === 'succeeded') return [named];
  throw problem(
    'NoEarlierVersion',
    `Revision ${toRevision} of release ${history.name} ${named ? 'did not succeed' : 'is not kept'}.`,
    good.length > 0 ? `These did succeed: ${good.map(({ number }) => number).join(', ')}.` : 'Deploy what you want.',
  );
}

/** `since` is when the pending operation began. */
export function judgePending(entry: HelmEntry, since: number, now: number, force: boolean): Finding[] {
  if (!isPending(entry.status)) return [];
  const age = formatDuration(Math.max(1, Math.floor((now - since) / 1000)) * 1000);
  const message = `Helm's revision ${entry.number} has been ${entry.status} for ${age}`;
  if (force || now - since >= HELM_PATIENCE_MS)
    return [warning('TakenOver', `${message}. A deploy takes it for abandoned, and marks it failed.`)];
  const remedy = 'Wait for it. If that Helm has been killed, pass --force, or try again when it is 15 minutes old.';
  return [error('Busy', `${message}, so Helm may be changing the release now.`, remedy)];
}
