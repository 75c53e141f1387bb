import { type ReactNode, useEffect, useRef, useState } from 'react';
import { Link } from 'wouter';
import { cause, incompleteness, otherFindings } from '../../../audit/report/outcome.js';
import { runPath } from '../../../model/console-link.js';
import { groupBy } from '../../../model/json.js';
import type { Action, ActionAnswer, RunView, Session } from '../../api.js';
import { ActionButtons } from '../actions/action-buttons.js';
import { type Choice, Confirmation } from '../actions/confirmation.js';
import { runStream } from '../data/address.js';
import { type Followed, useLive } from '../data/live.js';
import { Section } from '../shared/parts.js';
import { ReportPart } from '../shared/report-part.js';
import { Failure, StaleNotice, Waiting } from '../shared/states.js';
import { useTitle } from '../shared/title.js';
import { StageGraph } from '../stages/stage-graph.js';
import { GateCard } from './gate-card.js';
import { RunDetails } from './run-details.js';
import { RunHead } from './run-head.js';

/** It takes the focus, since the button that was pressed is usually gone. */
function Answer({ answer: { message, pending, started } }: { answer: ActionAnswer }): ReactNode {
  const notice = useRef<HTMLParagraphElement>(null);
  useEffect(() => notice.current?.focus(), [message]);
  return (
    <p ref={notice} className={`notice ${pending ? 'warn' : 'busy'}`} role="status" tabIndex={-1}>
      <span>
        {message} {started && <Link href={runPath(started.id, started.runId)}>Follow the undo</Link>}
      </span>
    </p>
  );
}

function Run({ view, readAt, session }: { view: RunView; readAt: string | null; session: Session }): ReactNode {
  const { status, record, gates, actions } = view;
  const [choice, setChoice] = useState<Choice>();
  const [answer, setAnswer] = useState<ActionAnswer>();
  const choose = (action: Action): void => {
    setAnswer(undefined);
    setChoice({ action, view });
  };
  const close = (answered?: ActionAnswer): void => {
    setChoice(undefined);
    if (answered) setAnswer(answered);
  };
  const gatesByName = groupBy(gates, ({ name }) => name);
  return (
    <>
      {answer && <Answer answer={answer} />}
      <RunHead view={view}>
        <ActionButtons
          actions={actions.filter(({ gate }) => gate === undefined || !gatesByName.has(gate))}
          onChoose={choose}
        />
      </RunHead>
      <ReportPart of={[incompleteness(record), cause(status)]} />
      {[...gatesByName].map(([name, waiting]) => (
        <GateCard key={name} view={view} name={name} gates={waiting} onChoose={choose} />
      ))}
      {status.stages && status.stages.length > 0 && (
        <Section title="Order of the stages">
          <StageGraph stages={status.stages} />
        </Section>
      )}
      <ReportPart of={otherFindings(status)} />
      <RunDetails view={view} readAt={readAt} />
      {choice && <Confirmation choice={choice} offered={actions} session={session} onClose={close} />}
    </>
  );
}

function NoRun({ refusal, fault }: Followed<RunView>): ReactNode {
  const title = refusal ? 'This run cannot be shown' : 'Run';
  useTitle(title);
  return (
    <>
      <h1 className={refusal ? undefined : 'unseen'}>{title}</h1>
      {refusal ? (
        <Failure of={refusal}>
          <Link href="/history">Look in the history</Link>
        </Failure>
      ) : (
        <Waiting what="the run" fault={fault} />
      )}
    </>
  );
}

export function RunPage({ id, runId, session }: { id: string; runId: string | null; session: Session }): ReactNode {
  const run = useLive<RunView>(runStream(id, runId));
  if (!run.value || run.refusal) return <NoRun {...run} />;
  return (
    <>
      <StaleNotice {...run} />
      <Run view={run.value} readAt={run.readAt} session={session} />
    </>
  );
}
