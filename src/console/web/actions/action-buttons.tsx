import { type ReactNode, useId } from 'react';
import type { Action, ActionKind } from '../../api.js';

export const BUTTON_LOOKS: Record<ActionKind, 'primary' | 'danger' | 'neutral'> = {
  approve: 'primary',
  // After a failure, going on is not the obvious choice.
  resume: 'neutral',
  retry: 'neutral',
  pause: 'neutral',
  skip: 'neutral',
  reject: 'danger',
  abort: 'danger',
  undo: 'danger',
};

interface Props {
  actions: Action[];
  onChoose: (action: Action) => void;
}

/** An action that this person may not take stays in sight and in the tab order, with the reason. */
export function ActionButtons({ actions, onChoose }: Props): ReactNode {
  const id = useId();
  const denials = [...new Set(actions.flatMap(({ denied }) => denied ?? []))];
  if (actions.length === 0) return null;
  return (
    <div className="actions">
      <div className="buttons">
        {actions.map((action) => (
          <button
            key={action.label}
            type="button"
            className={BUTTON_LOOKS[action.kind]}
            aria-haspopup="dialog"
            aria-disabled={action.denied !== null}
            aria-describedby={action.denied === null ? undefined : `${id}${denials.indexOf(action.denied)}`}
            onClick={() => action.denied === null && onChoose(action)}
          >
            {action.label}
          </button>
        ))}
      </div>
      {denials.map((denial, index) => (
        <p key={denial} id={`${id}${index}`} className="note">
          {denial}
        </p>
      ))}
    </div>
  );
}
