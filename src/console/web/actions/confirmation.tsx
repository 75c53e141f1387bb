import { useMutation } from '@tanstack/react-query';
import { type ReactNode, type SubmitEvent, useEffect, useId, useRef, useState } from 'react';
import { contextOf } from '../../../audit/report/outcome.js';
import {
  type Action,
  type ActionAnswer,
  type ActionRequest,
  LONGEST_REASON,
  PATHS,
  type RunView,
  type Session,
} from '../../api.js';
import { post } from '../data/http.js';
import { changeAtStake } from '../run/change.js';
import { nameOfRun } from '../shared/names.js';
import { ReportPart } from '../shared/report-part.js';
import { Failure } from '../shared/states.js';
import { BUTTON_LOOKS } from './action-buttons.js';

/** An action, and the run as it was on the screen when that was chosen. Later news changes neither. */
export interface Choice {
  action: Action;
  view: RunView;
}

interface Props {
  choice: Choice;
  /** Those that the run has now. */
  offered: Action[];
  session: Session;
  onClose: (answer?: ActionAnswer) => void;
}

const OVERTAKEN = {
  message: 'The run has moved on since you opened this.',
  remedy: 'Nothing was sent. Close this, and look at the run again.',
};
const MAYBE_SENT = 'It may have been carried out all the same. Look at the run before you try again.';

export function Confirmation({ choice: { action, view }, offered, session, onClose }: Props): ReactNode {
  const { id, runId } = view.record;
  const { kind, seen, label, effect } = action;
  const dialog = useRef<HTMLDialogElement>(null);
  const ids = useId();
  const [reason, setReason] = useState('');
  const act = useMutation({
    mutationFn: (request: ActionRequest) => post<ActionAnswer>(PATHS.act, request),
    onSuccess: (answer) => {
      dialog.current?.close();
      onClose(answer);
    },
  });
  useEffect(() => dialog.current?.showModal(), []);

  const isOffered = offered.some((other) => other.kind === kind && other.seen === seen);
  const maySend = isOffered && !act.isPending;
  const submit = (event: SubmitEvent): void => {
    event.preventDefault();
    if (maySend) act.mutate({ id, runId, kind, seen, reason: reason.trim() });
  };

  return (
    <dialog
      ref={dialog}
      aria-labelledby={`${ids}title`}
      aria-describedby={`${ids}effect`}
      onClose={() => onClose()}
      // It stays until the answer is there, or a refusal would go unseen.
      closedby={act.isPending ? 'none' : 'closerequest'}
      onCancel={(event) => act.isPending && event.preventDefault()}
    >
      <form onSubmit={submit}>
        <h2 id={`${ids}title`}>{label}?</h2>
        <p className="context">
          <strong>{nameOfRun(view.record)}</strong> · {contextOf(view.record)}
        </p>
        <p id={`${ids}effect`}>{effect}</p>
        {action.gate !== undefined && <ReportPart of={changeAtStake(view, action.gate)} />}
        <label>
          Reason
          <input
            required
            pattern=".*\S.*"
            title="Say why, in a few words."
            maxLength={LONGEST_REASON}
            autoComplete="off"
            value={reason}
            onChange={(event) => setReason(event.target.value)}
          />
        </label>
        <p className="note">
          The run's record keeps this, with your name: <bdi>{session.name}</bdi>
          {!session.verified && ', as a claim'}.
        </p>
        {act.error && (
          <Failure
            of={{ message: act.error.message, remedy: act.error.status === 0 ? MAYBE_SENT : act.error.remedy }}
          />
        )}
        {act.isIdle && !isOffered && <Failure of={OVERTAKEN} />}
        <div className="buttons">
          <button type="submit" className={`solid ${BUTTON_LOOKS[kind]}`} aria-disabled={!maySend}>
            {act.isPending ? 'Sending…' : label}
          </button>
          <button type="button" disabled={act.isPending} onClick={() => dialog.current?.close()}>
            Cancel
          </button>
        </div>
      </form>
    </dialog>
  );
}
