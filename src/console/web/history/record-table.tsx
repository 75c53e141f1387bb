import type { ReactNode } from 'react';
import { isCause, verdictOf } from '../../../audit/report/outcome.js';
import { between } from '../../../audit/report/time.js';
import type { HistoryRow } from '../../api.js';
import { Badge } from '../shared/parts.js';
import { ChangeCell, Headings, RunName } from '../shared/run-cells.js';
import { inUtc } from '../shared/time.js';

const HEADINGS = {
  state: 'Outcome',
  name: 'Run and namespace',
  change: 'Change',
  news: 'What happened',
  started: 'Started, UTC',
};

function Row({ row }: { row: HistoryRow }): ReactNode {
  const { change, message, actor, reason, startedAt, endedAt, incomplete, findings } = row;
  // That a stage failed says less than why it did.
  const causes = row.outcome === 'succeeded' ? [] : findings.filter(isCause);
  const cause = causes.find(({ code }) => code !== 'StageFailed') ?? causes[0];
  return (
    <tr>
      <td className="state">
        <Badge state={verdictOf(row)} />
        {incomplete !== undefined && <small title={incomplete}>incomplete record</small>}
      </td>
      <RunName run={row} />
      <ChangeCell change={change} />
      <td className="news">
        <span className="clipped" title={message}>
          {cause && <strong>{cause.code}. </strong>}
          {cause?.message ?? message}
        </span>
        <small className="clipped">
          {actor && (
            <>
              asked by <bdi>{actor}</bdi>
            </>
          )}
          {actor && reason && ': '}
          <bdi>{reason}</bdi>
        </small>
      </td>
      <td className="started">
        {startedAt && <time dateTime={startedAt}>{inUtc(startedAt)}</time>}
        {startedAt && endedAt && <small>took {between(startedAt, endedAt)}</small>}
      </td>
    </tr>
  );
}

export function RecordTable({ rows }: { rows: HistoryRow[] }): ReactNode {
  return (
    <table className="runs">
      <Headings of={HEADINGS} />
      <tbody>
        {rows.map((row) => (
          <Row key={row.runId} row={row} />
        ))}
      </tbody>
    </table>
  );
}
