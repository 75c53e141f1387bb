import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { visible } from '../../../audit/report/html.js';
import { contextOf, verdictOf } from '../../../audit/report/outcome.js';
import { runPath } from '../../../model/console-link.js';
import type { Need } from '../../../model/open-run.js';
import type { RunView } from '../../api.js';
import { historyPath } from '../data/address.js';
import { nameOfRun } from '../shared/names.js';
import { openState } from '../shared/open-state.js';
import { Badge, type State } from '../shared/parts.js';
import { withShortTimes } from '../shared/time.js';
import { useTitle } from '../shared/title.js';

function needOf({ status: { held, waitingFor, stages = [] }, gates }: RunView): Need | null {
  if (held || stages.some(({ child }) => child?.held)) return 'held';
  if (gates.length > 0) return 'approval';
  return waitingFor === 'resume' ? 'paused' : null;
}

function stateOfRun(view: RunView): State {
  const { status, record, goingBack } = view;
  if (record.endedAt !== null) return verdictOf(record);
  return openState(needOf(view), status.waitingFor, goingBack);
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
