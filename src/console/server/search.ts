// Finds the records that `rollward history` would, among those that one person may see, within a bound.
import type { Client } from '@temporalio/client';
import pLimit from 'p-limit';
import { type Filter, type Selection, startOf } from '../../audit/filter.js';
import { candidates, isMemo, type ListedRun, START_SLACK_MS } from '../../audit/listing.js';
import { isCause } from '../../audit/report/outcome.js';
import { foldedReleases, select } from '../../audit/rows.js';
import type { AuditRecord } from '../../model/audit.js';
import { type Finding, findingsOf, warning } from '../../model/findings.js';
import { may, type Rights, seesAll } from './access.js';
import { Cache, every } from './cache.js';
import { homeOf } from './namespaces.js';
import { fetchGuarded, type Guarded } from './records.js';
import { RunIndex } from './run-index.js';

/** One search reads no more histories than this. */
const MOST_READ = 1000;
const READ_AT_ONCE = 10;
const KEPT_CHARACTERS = 12 * 2 ** 20;
/** For an open run whose memo does not show when it moves. */
const OPEN_KEPT_MS = 5000;

export interface Searcher {
  rights: Rights;
  /** Stops the search when its page has been left. */
  signal?: AbortSignal;
}

export interface Found extends Selection {
  findings: Finding[];
  /** If the bound was reached: no run that started before this was read. */
  horizon?: number;
}

type Summary = Guarded | { unreadable: Finding[] } | undefined;

export class Search {
  readonly #client: Client;
  readonly #mostRead: number;
  readonly #index: RunIndex;
  readonly #summaries = new Cache<Summary>(KEPT_CHARACTERS);
  readonly #pool = pLimit(READ_AT_ONCE);

  constructor(client: Client, mostRead = MOST_READ) {
    this.#client = client;
    this.#mostRead = mostRead;
    this.#index = new RunIndex(client);
  }

  async find(filter: Filter, limit: number, { rights, signal }: Searcher): Promise<Found> {
    const listed = (await this.#index.runs()).filter((run) => mayBeSeen(run, rights));
    const reading = new Reading(filter, rights, foldingReleases(listed, filter), (run) => this.#summaryOf(run));
    const due = dueFor(listed, filter);
    for (let next = due[0]; next && !reading.hasEnough(limit, next); next = due[0]) {
      signal?.throwIfAborted();
      const room = Math.min(READ_AT_ONCE, this.#mostRead - reading.count);
      if (room === 0) {
        const { records, findings } = reading.found(limit);
        return { records, cut: true, findings: [boundReached(reading.count, next), ...findings], horizon: next.start };
      }
      await Promise.all(due.splice(0, room).map((run) => reading.add(run)));
    }
    return reading.found(limit);
  }

  #summaryOf(run: ListedRun): Promise<Summary> {
    const stamp = run.state === 'open' ? JSON.stringify([run.memo, run.standing ?? every(OPEN_KEPT_MS)]) : '';
    return this.#summaries.get(run.runId, stamp, () =>
      this.#pool(() => fetchGuarded(this.#client, run)).then(
        (found) => found && { ...found, record: abridged(found.record) },
        (thrown: unknown) => ({ unreadable: findingsOf(thrown) }),
      ),
    );
  }
}

/** What one search has read so far. */
class Reading {
  /** Of the histories that it has read for rows. */
  count = 0;
  readonly #filter: Filter;
  readonly #rights: Rights;
  readonly #releases: Map<string, ListedRun>;
  readonly #summaryOf: (run: ListedRun) => Promise<Summary>;
  /** By the last run's id, since a workflow that has just continued as new is reached twice. */
  readonly #records = new Map<string, AuditRecord>();
  readonly #folded = new Set<string>();
  readonly #unreadable = new Map<string, Finding>();

  constructor(
    filter: Filter,
    rights: Rights,
    releases: Map<string, ListedRun>,
    summaryOf: (run: ListedRun) => Promise<Summary>,
  ) {
    this.#filter = filter;
    this.#rights = rights;
    this.#releases = releases;
    this.#summaryOf = summaryOf;
  }

  async add(run: ListedRun): Promise<void> {
    // A search for an object needs the stages, since a release has changed what they have.
    if ((await this.#fold(run.parentId)) && this.#filter.object === undefined) return;
    this.count++;
    const record = await this.#read(run);
    if (!record) return;
    this.#records.set(record.runId, record);
    // An older server's list does not name the parent.
    await this.#fold(record.parentId);
  }

  /** Neither this run nor an older one can be among the first rows. A record starts no later than its listed run. */
  hasEnough(limit: number, { start }: ListedRun): boolean {
    if (this.#records.size <= limit) return false;
    const { records, cut } = this.found(limit);
    return cut && records.every((record) => startOf(record) > start + START_SLACK_MS);
  }

  found(limit: number): Found {
    // Nobody knows the namespaces of a run that cannot be read.
    const findings = seesAll(this.#rights) ? [...this.#unreadable.values()] : [];
    return { ...select([...this.#records.values()], this.#filter, limit, this.#folded), findings };
  }

  /** A release stands for its stages only if this person may see it. */
  async #fold(parentId: string | null | undefined): Promise<boolean> {
    const release = this.#releases.get(parentId ?? '');
    if (!release || !(seesAll(this.#rights) || (await this.#read(release)))) return false;
    this.#folded.add(release.workflowId);
    return true;
  }

  async #read(run: ListedRun): Promise<AuditRecord | undefined> {
    const summary = await this.#summaryOf(run);
    if (summary && 'record' in summary)
      return may(this.#rights, 'view', summary.namespaces) ? summary.record : undefined;
    for (const { code, message, remedy } of summary?.unreadable ?? [])
      this.#unreadable.set(message, warning(code, `Some runs are left out. ${message}`, remedy));
    return undefined;
  }
}

/** By the memo alone. A run that passes may still write to another namespace. */
function mayBeSeen({ type, memo, isSealed }: ListedRun, rights: Rights): boolean {
  if (seesAll(rights)) return true;
  const home = isMemo(memo) ? homeOf({ type, namespace: memo.namespace }) : null;
  return !isSealed && (home === null || rights.view.includes(home));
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
  const findings = record.findings.filter(isCause).map((cause) => ({ ...cause, evidence: [], remedy: '' }));
  return { ...record, events, findings, measurements: [], bounds: [], trafficWeights: undefined };
}
