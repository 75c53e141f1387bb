// The answers of the history's screens.
import type { Client } from '@temporalio/client';
import type { Filter } from '../../audit/filter.js';
import { type Serving, servingAt } from '../../audit/serving.js';
import { statsOf } from '../../audit/stats.js';
import { checkRetention } from '../../client/list.js';
import type { AuditRecord } from '../../model/audit.js';
import type { Finding } from '../../model/findings.js';
import type { Sample } from '../../model/plan.js';
import type { History, HistoryRow, Statistics, Versions } from '../api.js';
import { Cache, every } from './cache.js';
import { Search, type Searcher } from './search.js';

const MINUTE_MS = 60_000;

export class Histories {
  readonly #client: Client;
  readonly #search: Search;
  readonly #retention = new Cache<Finding[]>(2 ** 16);

  constructor(client: Client, search = new Search(client)) {
    this.#client = client;
    this.#search = search;
  }

  async list({ filter, limit }: { filter: Filter; limit: number }, searcher: Searcher): Promise<History> {
    const { records, cut, findings } = await this.#search.find(filter, limit, searcher);
    const forgotten = await this.#checkRetention(filter.since ?? filter.until);
    return { rows: records.map(rowOf), cut, findings: [...findings, ...forgotten] };
  }

  async statistics(filter: Filter, searcher: Searcher): Promise<Statistics> {
    const { records, findings, horizon } = await this.#search.find(filter, Infinity, searcher);
    // The rate is for the period that was read.
    const period = { since: horizon ?? filter.since, until: Math.min(filter.until ?? Infinity, Date.now()) };
    const forgotten = await this.#checkRetention(filter.since ?? filter.until);
    return { stats: statsOf(records, period), findings: [...findings, ...forgotten] };
  }

  async versions({ filter, at }: { filter: Filter; at: number | undefined }, searcher: Searcher): Promise<Versions> {
    const { records, findings } = await this.#search.find(filter, Infinity, searcher);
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
  const { id, runId, parentId, type, outcome, cluster, namespace, target, message, findings } = record;
  const { actor, reason, labels, startedAt, endedAt, change, approvals, dryRun, incomplete } = record;
  const what = { id, runId, parentId, type, outcome, cluster, namespace, target, message, findings };
  return { ...what, actor, reason, labels, startedAt, endedAt, change, approvals, dryRun, incomplete };
}

/** For each rollout: when it first saw the pods, each time that a version began or ceased to serve, and its end. */
export function timelineOf(records: AuditRecord[]): Serving[] {
  const sidesIn = (sample: Sample | undefined): unknown =>
    sample && [sample.old.ready > 0, sample.new.ready > 0].join();
  return records
    .filter(({ dryRun, samples }) => !dryRun && samples.length > 0)
    .flatMap((record) => {
      const { samples, endedAt } = record;
      const turns = samples.filter((sample, index) => sidesIn(sample) !== sidesIn(samples[index - 1]));
      const times = new Set([...turns.map(({ at }) => at), ...(endedAt ? [endedAt] : [])]);
      return [...times].map((time) => servingAt([record], Date.parse(time)));
    })
    .sort((a, b) => a.at.localeCompare(b.at));
}
