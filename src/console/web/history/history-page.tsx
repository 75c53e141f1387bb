import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { hasStages } from '../../../model/workflow-contract.js';
import { HISTORY_LIMIT, type History, type HistoryRow, PATHS, type Statistics } from '../../api.js';
import { historyPath, queryOf, useAddressQuery, withQuery } from '../data/address.js';
import { useAnswer } from '../data/queries.js';
import { Findings, Section } from '../shared/parts.js';
import { Answered, Empty } from '../shared/states.js';
import { Age } from '../shared/time.js';
import { useTitle } from '../shared/title.js';
import { FilterForm, refreshHistory } from './filter-form.js';
import { RecordTable } from './record-table.js';
import { StatisticsOf } from './statistics.js';
import { VersionsOf } from './versions.js';

/** One name can be a workload in several namespaces or clusters, each with versions of its own. */
function WorkloadVersions({ rows }: { rows: HistoryRow[] }): ReactNode {
  const rollouts = rows.filter(({ type, namespace }) => !hasStages(type) && type !== 'apply' && namespace !== null);
  const workloads = [...new Map(rollouts.map((row) => [JSON.stringify([row.cluster, row.namespace]), row])).values()];
  const [first] = workloads;
  if (!first) return null;
  return (
    <Section title="Versions over time">
      {workloads.length === 1 ? (
        <VersionsOf workload={first} />
      ) : (
        <p className="choices">
          Choose one:
          {workloads.map((workload) => (
            <Link key={workload.runId} href={historyPath(workload)}>
              {workload.namespace} on {workload.cluster}
            </Link>
          ))}
        </p>
      )}
    </Section>
  );
}

function Runs({ history: { rows, cut }, query }: { history: History; query: URLSearchParams }): ReactNode {
  if (rows.length === 0) {
    return query.size > 0 ? (
      <Empty title="No run matches these filters">
        Loosen one, or <Link href="/history">see every run</Link>.
      </Empty>
    ) : (
      <Empty title="No runs yet">Each run is listed here for as long as Temporal keeps it.</Empty>
    );
  }
  const more = new URLSearchParams(query);
  more.set('limit', String(Math.min(HISTORY_LIMIT.most, rows.length * 4)));
  return (
    <>
      <RecordTable rows={rows} />
      {cut && (
        <p className="note after-table">
          These are the latest {rows.length}.{' '}
          {rows.length < HISTORY_LIMIT.most ? (
            <Link href={withQuery('/history', more)}>Show more</Link>
          ) : (
            'For earlier runs, set Until.'
          )}
        </p>
      )}
    </>
  );
}

export function HistoryPage(): ReactNode {
  useTitle('History');
  const query = useAddressQuery();
  const history = useAnswer<History>(PATHS.history, query);
  const statistics = useAnswer<Statistics>(
    PATHS.statistics,
    queryOf([...query].filter(([name]) => name !== 'outcome' && name !== 'limit')),
  );
  const findings = [history, statistics].flatMap(({ data }) => data?.findings ?? []);
  return (
    <>
      <div className="page-head">
        <h1>History</h1>
        {history.isSuccess && (
          <p className="note buttons">
            {!history.isPlaceholderData && (
              <span>
                Read <Age since={new Date(history.dataUpdatedAt).toISOString()} /> ago
              </span>
            )}
            <button type="button" aria-disabled={history.isFetching} onClick={refreshHistory}>
              {history.isFetching ? 'Reading…' : 'Refresh'}
            </button>
          </p>
        )}
      </div>
      <FilterForm query={query} />
      <Findings of={[...new Map(findings.map((finding) => [finding.message, finding])).values()]} />
      {!history.isError && (
        <Section title="Statistics">
          <Answered query={statistics} what="the statistics">
            {({ stats }) => <StatisticsOf stats={stats} />}
          </Answered>
        </Section>
      )}
      {query.has('target') && history.isSuccess && <WorkloadVersions rows={history.data.rows} />}
      <Section title="Runs">
        <Answered query={history} what="the history">
          {(answer) => <Runs history={answer} query={query} />}
        </Answered>
      </Section>
    </>
  );
}
