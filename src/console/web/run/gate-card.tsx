import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { describeApprovers } from '../../../model/approvals.js';
import { runPath } from '../../../model/console-link.js';
import type { Action, GateView, RunView } from '../../api.js';
import { ActionButtons } from '../actions/action-buttons.js';
import { Facts } from '../shared/parts.js';
import { ReportPart } from '../shared/report-part.js';
import { Deadline, inUtc } from '../shared/time.js';
import { changeAtStake } from './change.js';

interface Props {
  view: RunView;
  name: string;
  /** Several stages may wait at gates of one name. */
  gates: GateView[];
  onChoose: (action: Action) => void;
}

function GateFacts({ gate, view }: { gate: GateView; view: RunView }): ReactNode {
  const { id, target, deadline, approvers, approvedBy = [] } = gate;
  return (
    <Facts
      of={{
        'In stage': id !== view.record.id && <Link href={runPath(id)}>{target}</Link>,
        Deadline: deadline ? (
          <>
            <Deadline at={deadline} /> <span className="quiet">({inUtc(deadline)} UTC), then the run fails</span>
          </>
        ) : (
          'none'
        ),
        Approvers: approvers ? describeApprovers(approvers) : 'not restricted',
        'Approved so far': approvers && (approvedBy.map(({ name }) => name).join(', ') || 'nobody'),
      }}
    />
  );
}

export function GateCard({ view, name, gates, onChoose }: Props): ReactNode {
  return (
    <section className="gate warn" aria-label={`Gate ${name}`}>
      <h2>Gate {name} is waiting</h2>
      <div>
        {gates.map((gate) => (
          <GateFacts key={gate.id} gate={gate} view={view} />
        ))}
      </div>
      <ReportPart of={changeAtStake(view, name)} />
      <ActionButtons actions={view.actions.filter(({ gate }) => gate === name)} onChoose={onChoose} />
    </section>
  );
}
