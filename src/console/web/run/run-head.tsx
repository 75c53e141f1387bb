import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { needOf } from '../../../audit/open-runs.js';
import { visible } from '../../../audit/report/html.js';
import { contextOf, verdictOf } from '../../../audit/report/outcome.js';
import { runPath } from '../../../model/console-link.js';
import type { RunView } from '../../api.js';
import { historyPath } from '../data/address.js';
import { nameOfRun } from '../shared/names.js';
import { openState } from '../shared/open-state.js';
import { Badge, type State } from '../shared/parts.js';
import { withShortTimes } from '../shared/time.js';
import { useTitle } from '../shared/title.js';

function stateOfRun(view: RunView): State {
  const { status, record, goingBack } = view;
  const held = status.held || (status.stages ?? []).some(({ child }) => child?.held);
  if (record.endedAt !== null) return verdictOf(record);
  return openState(needOf({ held, gates: view.gates, waitingFor: status.waitingFor }), status.waitingFor, goingBack);
}

export function RunHead({ view, children }: { view: RunView; children: ReactNode }): ReactNode {
  const { status, record } = view;
  const name = nameOfRun(record);
  const state = stateOfRun(view);
  useTitle(`${state[0]}: ${name}`);
  return (
    <header className="run-head">
      <div>
        <p className="context choices">
          <span>{contextOf(record)}</span>
          {record.parentId && <Link href={runPath(record.parentId)}>Stage of {visible(record.parentId)}</Link>}
          {status.attachedTo && <Link href={runPath(status.attachedTo)}>The run that this one follows</Link>}
          {record.target && <Link href={historyPath(record)}>Its history</Link>}
        </p>
        <h1>
          <span aria-live="polite">
            <Badge state={state} loud />
          </span>{' '}
          <span>{name}</span>
        </h1>
        <p className="lead">{withShortTimes(status.message)}</p>
      </div>
      {children}
    </header>
  );
}
