import type { ReactNode } from 'react';
import type { RunView } from '../../api.js';
import { Section } from '../shared/parts.js';

/** Every rollout ends so, after the steps of its input. */
const LAST_STEP = 'all pods';

/** Where an open rollout is in its steps, and so what an approval lets happen next. */
export function Steps({ status: { outline, outcome, steerable } }: Pick<RunView, 'status'>): ReactNode {
  if (!outline || outline.steps.length === 0 || outcome !== null || !steerable) return null;
  const { steps, done } = outline;
  return (
    <Section title="Steps">
      <ol className="steps">
        {[...steps, LAST_STEP].map((step, index) => (
          <li key={index} className={index < done ? 'done' : undefined} aria-current={index === done && 'step'}>
            {step}
            {index < done && <span className="unseen">, done</span>}
          </li>
        ))}
      </ol>
    </Section>
  );
}
