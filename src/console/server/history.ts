// The answers of the history's screens.
import type { Client } from '@temporalio/client';
import type { Filter } from '../../audit/filter.js';
import { type Serving, servingAt } from '../../audit/serving.js';
import { statsOf } from '../../audit/stats.js';
import { checkRetention } from '../../client/list.js';
import type { AuditRecord } from '../../model/audit.js';
import type { Finding } from '../../model/findings.js';
import type { History, HistoryRow, Statistics, Versions } from '../api.js';
import type { Rights } from './access.js';
import { Cache, every } from './cache.js';
import { Search } from './search.js';

const MINUTE_MS = 60_000;

export class Histories {
  readonly #client: Client;
  readonly #search: Search;
  readonly #retention = new Cache<Finding[]>(2 ** 16);

  constructor(client: Client, search = new Search(client)) {
    this.#client = client;
    this.#search = search;
  }

  async list({ filter, limit }: { filter: Filter; limit: number }, rights: Rights): Promise<History> {
    const { records, cut, findings } = await this.#search.find(filter, limit, rights);
    const forgotten = await this.#checkRetention(filter.since ?? filter.until);
    return { rows: records.map(rowOf), cut, findings: [...findings, ...forgotten] };
  }

  async statistics(filter: Filter, rights: Rights): Promise<Statistics> {
    const { records, findings, horizon } = await this.#search.find(filter, Infinity, rights);
    // The rate is for the period that was read.
    const period = { since: horizon ?? filter.since, until: Math.min(filter.until ?? Infinity, Date.now()) };
    const forgotten = await this.#checkRetention(filter.since ?? filter.until);
    return { stats: statsOf(records, period), findings: [...findings, ...forgotten] };
  }

  async versions({ filter, at }: { filter: Filter; at: number | undefined }, rights: Rights): Promise<Versions> {
    const { records, findings } = await this.#search.find(filter, Infinity, rights);
    return {
      timeline: timelineOf(records),
      serving: servingAt(records, at ?? Date.now()),
      findings: [...findings, ...(await this.#checkRetention(at))],
    };
  }

  async #checkRetention(earliest: number | undefined): Promise<Finding[]> {
    if (earliest === undefined) return [];
    const minute = String(Math.floor(earliest / MINUTE_MS));
    return this.#retention.get(minute, every(MINUTE_MS), () => checkRetention(this.#client, earliest));
  }
}

function rowOf(record: AuditRecord): HistoryRow {
  const { id, runId, parentId, type, outcome, cluster, namespace, target, message } = record;
  const { actor, reason, labels, startedAt, endedAt, change, approvals, dryRun, incomplete } = record;
  const what = { id, runId, parentId, type, outcome, cluster, namespace, target, message };
  return { ...what, actor, reason, labels, startedAt, endedAt, change, approvals, dryRun, incomplete };
}

/** Two entries for each rollout that saw the pods: when it first did, and its end, or where it stands now. */
function timelineOf(records: AuditRecord[]): Serving[] {
  return records
    .flatMap((record) => {
      const { dryRun, samples, endedAt } = record;
      const times = dryRun || samples.length === 0 ? [] : [samples[0]?.at, endedAt ?? samples.at(-1)?.at];
      return [...new Set(times)].map((time = '') => servingAt([record], Date.parse(time)));
    })
    .sort((a, b) => a.at.localeCompare(b.at));
}
