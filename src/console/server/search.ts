// Finds the records that `rollward history` would, among those that one person may see, within a bound.
import type { Client } from '@temporalio/client';
import pLimit from 'p-limit';
import { type Filter, type Selection, startOf } from '../../audit/filter.js';
import { candidates, isMemo, type ListedRun, START_SLACK_MS } from '../../audit/listing.js';
import { foldedReleases, select } from '../../audit/rows.js';
import type { AuditRecord } from '../../model/audit.js';
import { type Finding, findingsOf, warning } from '../../model/findings.js';
import { may, type Rights, seesAll } from './access.js';
import { Cache, every } from './cache.js';
import { fetchGuarded, type Guarded } from './records.js';
import { RunIndex } from './run-index.js';

/** One search reads no more histories than this. */
const MOST_READ = 1000;
const READ_AT_ONCE = 10;
const KEPT_CHARACTERS = 12 * 2 ** 20;
/** For an open run whose memo does not show when it moves. */
const OPEN_KEPT_MS = 5000;

export interface Found extends Selection {
  findings: Finding[];
  /** If the bound was reached: no run that started before this was read. */
  horizon?: number;
}

export class Search {
  readonly #client: Client;
  readonly #mostRead: number;
  readonly #index: RunIndex;
  readonly #summaries = new Cache<Guarded | { unreadable: Finding[] } | undefined>(KEPT_CHARACTERS);
  readonly #pool = pLimit(READ_AT_ONCE);

  constructor(client: Client, mostRead = MOST_READ) {
    this.#client = client;
    this.#mostRead = mostRead;
    this.#index = new RunIndex(client);
  }

  async find(filter: Filter, limit: number, rights: Rights): Promise<Found> {
    const listed = (await this.#index.runs()).filter((run) => mayBeSeen(run, rights));
    const unreadable = new Map<string, Finding>();
    const read = async (run: ListedRun): Promise<AuditRecord | undefined> => {
      const found = await this.#summaryOf(run);
      if (found && 'record' in found) return may(rights, 'view', found.namespaces) ? found.record : undefined;
      for (const cause of found?.unreadable ?? [])
        unreadable.set(cause.message, warning(cause.code, `Some runs are left out. ${cause.message}`, cause.remedy));
      return undefined;
    };

    // A release stands for its stages only if this person may see it.
    const releases = foldingReleases(listed, filter);
    const folded = new Set<string>();
    const isFolded = async (parentId: string | null = null): Promise<boolean> => {
      const release = releases.get(parentId ?? '');
      if (release && (seesAll(rights) || (await read(release)))) folded.add(release.workflowId);
      return folded.has(parentId ?? '');
    };

    const due = dueFor(listed, filter);
    // By the last run's id, since a workflow that has just continued as new is reached twice.
    const records = new Map<string, AuditRecord>();
    for (let position = 0, reads = 0; ; ) {
      const rows = select([...records.values()], filter, Infinity, folded).records;
      const next = due[position];
      const findings = seesAll(rights) ? [...unreadable.values()] : [];
      const found = { records: rows.slice(0, limit), cut: rows.length > limit, findings };
      if (!next || (found.cut && rows.filter((row) => startOf(row) > next.start + START_SLACK_MS).length >= limit))
        return found;
      if (reads >= this.#mostRead)
        return { ...found, cut: true, findings: [boundReached(reads, next), ...findings], horizon: next.start };

      const batch: ListedRun[] = [];
      for (
        const size = Math.min(READ_AT_ONCE, this.#mostRead - reads);
        position < due.length && batch.length < size;
      ) {
        const run = due[position++] as ListedRun;
        // A release has changed an object if one of its stages has.
        if (!(await isFolded(run.parentId)) || filter.object !== undefined) batch.push(run);
      }
      reads += batch.length;
      for (const record of await Promise.all(batch.map(read))) {
        if (!record) continue;
        records.set(record.runId, record);
        // An older server's list does not name the parent.
        await isFolded(record.parentId);
      }
    }
  }

  #summaryOf(run: ListedRun): Promise<Guarded | { unreadable: Finding[] } | undefined> {
    const stamp = run.state === 'open' ? JSON.stringify([run.memo, run.standing ?? every(OPEN_KEPT_MS)]) : '';
    return this.#summaries.get(run.runId, stamp, () =>
      this.#pool(() => fetchGuarded(this.#client, run)).then(
        (found) => found && { ...found, record: abridged(found.record) },
        (thrown: unknown) => ({ unreadable: findingsOf(thrown) }),
      ),
    );
  }
}

/** By the memo alone. A run that passes may still write to another namespace. */
function mayBeSeen({ memo, isSealed }: ListedRun, rights: Rights): boolean {
  if (seesAll(rights)) return true;
  return !isSealed && (!isMemo(memo) || memo.namespace === null || rights.view.includes(memo.namespace));
}

/** The runs whose records may match, newest first. No memo names the objects of a run. */
function dueFor(listed: ListedRun[], filter: Filter): ListedRun[] {
  const inPeriod = listed.filter(({ start }) => start >= (filter.since ?? 0) - START_SLACK_MS);
  if (filter.object === undefined) return candidates(inPeriod, filter);
  const { cluster, until } = filter;
  const writers = inPeriod.filter(({ type }) => type === 'apply' || type === 'release');
  // A release's stages start after it, maybe after the period.
  const latest = (run: ListedRun): boolean =>
    run.parentId !== undefined || run.start <= (until ?? Infinity) + START_SLACK_MS;
  return candidates(writers, { cluster }).filter(latest);
}

/** The latest run of each release that would stand for its stages, by workflow id. */
function foldingReleases(listed: ListedRun[], filter: Filter): Map<string, ListedRun> {
  const runs = listed.filter(({ type }) => type === 'release').sort((a, b) => a.start - b.start);
  const ids = foldedReleases(
    runs.map(({ workflowId: id, memo }) => ({ id, type: 'release', namespace: isMemo(memo) ? memo.namespace : null })),
    filter,
  );
  return new Map(runs.filter(({ workflowId }) => ids.has(workflowId)).map((run) => [run.workflowId, run]));
}

function boundReached(reads: number, { start }: ListedRun): Finding {
  return warning(
    'Unchecked',
    `Only the newest ${reads} runs were read, so those that started by ${new Date(start).toISOString()} are left out.`,
    'Narrow the period, the namespace or the target. The command rollward history reads every run.',
  );
}

/** All that the filters, the rows, the statistics and the versions use. */
function abridged(record: AuditRecord): AuditRecord {
  const events = record.events.filter(({ type }) => type === 'began' || type === 'applied');
  return { ...record, events, findings: [], measurements: [], bounds: [], trafficWeights: undefined };
}
