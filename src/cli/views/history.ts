import { readChangeLine } from '../../audit/change-lines.js';
import { type Filter, RUNNING, startOf } from '../../audit/filter.js';
import type { Serving } from '../../audit/serving.js';
import type { Spread, Stats } from '../../audit/stats.js';
import type { AuditRecord } from '../../model/audit.js';
import { formatDuration } from '../../model/duration.js';
import { groupBy, omit } from '../../model/json.js';
import { formatTarget } from '../../model/target.js';
import { count, shortImage } from '../../model/wording.js';
import { type Cell, type Columns, rowsOf, shortened, type View } from './formats.js';

const TABLE: Columns<AuditRecord> = {
  STARTED: (record) => record.startedAt.replace(/\.\d+Z$/, 'Z'),
  TOOK: (record) => roughly(secondsOf(record)),
  CLUSTER: ({ cluster }) => cluster,
  NAMESPACE: ({ namespace }) => namespace,
  TARGET: ({ target }) => target,
  REVISION: ({ release }) =>
    release && `${release.revision ?? ''}${release.restores === undefined ? '' : ` (restores ${release.restores})`}`,
  OUTCOME: ({ outcome, dryRun, incomplete }) =>
    [outcome ?? RUNNING, dryRun && '(dry run)', incomplete && '(incomplete)'].filter(Boolean).join(' '),
  CHANGE: (record) => shortened(changeOf(record)),
  ACTOR: ({ actor }) => shortened(actor),
  RUN: ({ runId }) => runId,
  REASON: ({ reason }) => shortened(reason),
  PARENT: ({ parentId }) => parentId,
};

const fields = (...names: (keyof AuditRecord)[]): Columns<AuditRecord> =>
  Object.fromEntries(names.map((name) => [name, (record: AuditRecord) => record[name] as Cell]));

const SHEET: Columns<AuditRecord> = {
  ...fields('startedAt', 'endedAt'),
  seconds: secondsOf,
  ...fields('type', 'cluster', 'namespace', 'target'),
  outcome: ({ outcome }) => outcome ?? RUNNING,
  dryRun: ({ dryRun }) => dryRun ?? false,
  images: (record) => imagesOf(record).join('; '),
  fields: ({ change }) => change?.fields.join('; '),
  ...fields('actor', 'identity', 'reason'),
  labels: ({ labels }) =>
    Object.entries(labels)
      .map((label) => label.join('='))
      .join('; '),
  approvers: ({ approvals }) => approvals.flatMap(({ actor }) => actor ?? []).join('; '),
  findings: ({ findings }) => findings.map(({ code }) => code).join('; '),
  ...fields('message', 'id', 'runId', 'parentId', 'incomplete'),
  revision: ({ release }) => release?.revision,
  restores: ({ release }) => release?.restores,
  pruned: ({ pruned }) => pruned?.map(formatTarget).join('; '),
  verifiedApprovers: ({ approvals }) =>
    approvals.flatMap(({ verified }) => verified?.email ?? verified?.subject ?? []).join('; '),
  claimedApprovers: ({ approvals }) =>
    approvals.flatMap(({ actor, verified }) => (verified ? [] : (actor ?? []))).join('; '),
};

export function scopeLine({ cluster, namespace, since, until }: Filter): string {
  return [
    cluster === undefined ? 'All clusters' : `Cluster ${cluster}`,
    namespace === undefined ? 'all namespaces' : `namespace ${namespace}`,
    ...(since === undefined ? [] : [`since ${new Date(since).toISOString()}`]),
    ...(until === undefined ? [] : [`until ${new Date(until).toISOString()}`]),
  ].join(', ');
}

export function recordsView(records: AuditRecord[], filter: Filter = {}): View {
  const table: Columns<AuditRecord> = { ...TABLE };
  if (filter.object) table.CHANGE = (record) => shortened(changeToObject(record, filter));
  if (!records.some(({ release }) => release)) delete table.REVISION;
  if (!records.some(({ parentId }) => parentId)) delete table.PARENT;
  return { document: records, table: records.length > 0 ? rowsOf(table, records) : [], sheet: rowsOf(SHEET, records) };
}

export function servingView(serving: Serving): View {
  const { at, state, seenAt, runId, message } = serving;
  const versions = serving.versions.map(
    ({ images, ready }) => `${images.join(', ')}${ready === null ? '' : ` (${ready} ready)`}`,
  );
  const nothing = state === 'unknown' ? 'unknown' : 'no pod';
  return {
    document: { schemaVersion: 1, ...serving },
    table: [
      ['At', at],
      ...(versions.length > 0 ? versions : [nothing]).map((version) => ['Serving', version]),
      ['State', `${state}: ${message}`],
      ...(seenAt === null ? [] : [['Seen', `${seenAt}, by run ${runId ?? ''}`]]),
    ],
    sheet: oneRow({ ...serving, versions: versions.join('; ') }),
  };
}

export function statsView(stats: Stats): View {
  const { rollouts, succeeded, failed, superseded, perDay, failureRate, duration, timeToRestore } = stats;
  return {
    document: { schemaVersion: 1, ...stats },
    table: [
      ['Period', stats.since && `${stats.since} to ${stats.until}`],
      ['Rollouts', `${rollouts}: ${succeeded} succeeded, ${failed} failed, ${superseded} superseded`],
      ['Frequency', perDay === null ? null : `${perDay.toFixed(2)} a day`],
      ['Failure rate', failureRate === null ? null : `${(failureRate * 100).toFixed(1)}%`],
      ['Duration', spreadText(duration)],
      ['Time to restore', spreadText(timeToRestore)],
      ['Not restored', stats.notRestored],
      ['Left out', `${stats.leftOut} that are open, changed nothing, or are a pipeline, a release or an apply`],
    ],
    sheet: oneRow({
      ...(omit(stats, 'duration', 'timeToRestore') as Omit<Stats, 'duration' | 'timeToRestore'>),
      durationMedianSeconds: duration.medianSeconds,
      durationP95Seconds: duration.p95Seconds,
      timeToRestoreMedianSeconds: timeToRestore.medianSeconds,
      timeToRestoreP95Seconds: timeToRestore.p95Seconds,
    }),
  };
}

function oneRow(row: Record<string, Cell>): Cell[][] {
  return [Object.keys(row), Object.values(row)];
}

function spreadText({ count: number, medianSeconds, p95Seconds }: Spread): Cell {
  if (number === 0) return null;
  return `median ${roughly(medianSeconds)}, 95th percentile ${roughly(p95Seconds)}, of ${count(number, 'rollout')}`;
}

function secondsOf(record: AuditRecord): number | null {
  return record.endedAt === null ? null : (Date.parse(record.endedAt) - startOf(record)) / 1000;
}

function roughly(seconds: number | null): string {
  if (seconds === null) return '';
  return formatDuration(seconds < 1 ? Math.round(seconds * 1000) : Math.round(seconds) * 1000);
}

function imagesOf({ change }: AuditRecord): string[] {
  return (change?.images ?? []).map(({ container, from, to }) => `${container}: ${from ?? 'none'} -> ${to}`);
}

function changeOf({ type, change, stages }: AuditRecord): string {
  if (stages && type !== 'release') return count(stages.length, 'stage');
  const images = (change?.images ?? []).map(({ from, to }) => `${shortImage(from ?? 'none')} -> ${shortImage(to)}`);
  const fields = change?.fields ?? [];
  const rest = type === 'release' && fields.length > 1 ? [tallyOf(fields)] : fields;
  return [...images, ...rest].join(', ');
}

/** "create 3, update 1", of a release's lines. */
function tallyOf(fields: string[]): string {
  const lines = fields.flatMap((line) => readChangeLine(line) ?? []);
  const tally = [...groupBy(lines, ({ action }) => action)].map(([action, { length }]) => `${action} ${length}`);
  return [...tally, ...fields.filter((line) => !readChangeLine(line))].join(', ');
}

/** A release's lines are cut, so the object may have none. */
function changeToObject(record: AuditRecord, { object, namespace }: Filter): string {
  const isItsLine = (text: string): boolean => {
    const line = readChangeLine(text);
    return line !== undefined && line.object === object && (line.namespace ?? record.namespace) === namespace;
  };
  return record.change?.fields.find(isItsLine) ?? object ?? '';
}
