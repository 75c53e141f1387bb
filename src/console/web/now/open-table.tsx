import { memo, type ReactNode } from 'react';
import type { OpenRun } from '../../../model/open-run.js';
import { openState } from '../shared/open-state.js';
import { Badge, type State } from '../shared/parts.js';
import { ChangeCell, Headings, RunName } from '../shared/run-cells.js';
import { Age, Deadline, withShortTimes } from '../shared/time.js';

const HEADINGS = {
  state: 'State',
  name: 'Run and namespace',
  change: 'Change',
  progress: 'Progress',
  news: 'Waits for',
  actor: 'Asked by',
  since: 'Since',
};

function Progress({ progress, weight }: Pick<OpenRun, 'progress' | 'weight'>): ReactNode {
  if (!progress) return null;
  const { done, total, unit, goingBack } = progress;
  return (
    <>
      {done}/{total} {goingBack && unit === 'pods' ? 'old pods' : unit}
      {weight !== null && <span className="quiet">, weight {weight}</span>}
      <progress aria-hidden="true" value={done} max={total} />
    </>
  );
}

function Wait({ run: { needs, gates, code, message } }: { run: OpenRun }): ReactNode {
  const gateNames = gates.map(({ name, approvers, approvedBy = [] }) =>
    approvers ? `${name} (${approvedBy.length} of ${approvers.count} approved)` : name,
  );
  return (
    <span className="clipped" title={message}>
      {needs === 'held' && code && <strong>{code}. </strong>}
      {needs === 'approval' ? <strong>Gate {gateNames.join(', ')}</strong> : withShortTimes(message)}
    </span>
  );
}

function stateOfRow({ known, needs, waitingFor, progress }: OpenRun, hasNeedyStage: boolean): State {
  if (!known) return ['Unknown', 'plain'];
  if (hasNeedyStage && !needs) return ['A stage waits', 'warn'];
  return openState(needs, waitingFor, progress?.goingBack ?? false);
}

const Row = memo(function Row({ run, hasNeedyStage }: { run: OpenRun; hasNeedyStage: boolean }): ReactNode {
  const { needs, gates, since, change, actor } = run;
  const state = stateOfRow(run, hasNeedyStage);
  const [deadline] = gates.flatMap((gate) => gate.deadline ?? []).sort();
  return (
    <tr className={`${state[1]}${needs ? ' needy' : ''}`}>
      <td className="state">
        <Badge state={state} loud={needs !== null} />
      </td>
      <RunName run={run} />
      <ChangeCell change={change} />
      <td className="progress">
        <Progress {...run} />
      </td>
      <td className="news">
        <Wait run={run} />
      </td>
      <td className="actor">{actor && <bdi className="clipped">{actor}</bdi>}</td>
      <td className="since">
        <Age since={since} />
        {deadline && (
          <small>
            <Deadline at={deadline} />
          </small>
        )}
      </td>
    </tr>
  );
});

/** `needyParents` has the ids of the runs in which a stage needs a person. */
export function OpenTable({ runs, needyParents }: { runs: OpenRun[]; needyParents: Set<string | null> }): ReactNode {
  return (
    <table className="runs">
      <Headings of={HEADINGS} />
      <tbody>
        {runs.map((run) => (
          <Row key={run.id} run={run} hasNeedyStage={needyParents.has(run.id)} />
        ))}
      </tbody>
    </table>
  );
}
