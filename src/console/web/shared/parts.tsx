import { type ReactNode, useId } from 'react';
import { findingCard, type Tone } from '../../../audit/report/outcome.js';
import type { Finding } from '../../../model/findings.js';
import { ReportPart } from './report-part.js';

/** The report's tones, and one for work that is under way. */
export type Look = Tone | 'busy';
export type State = [label: string, look: Look];

/** `loud` is for what needs a person, and for nothing else. */
export function Badge({ state: [label, look], loud }: { state: State; loud?: boolean }): ReactNode {
  return <span className={`badge ${look}${loud ? ' loud' : ''}`}>{label}</span>;
}

export function Section({ title, children }: { title: string; children: ReactNode }): ReactNode {
  const id = useId();
  return (
    <section aria-labelledby={id}>
      <h2 id={id}>{title}</h2>
      {children}
    </section>
  );
}

/** Terms with no value are left out. */
export function Facts({ of }: { of: Record<string, ReactNode> }): ReactNode {
  return (
    <dl className="facts">
      {Object.entries(of)
        .filter(([, value]) => value !== null && value !== undefined && value !== false)
        .map(([term, value]) => (
          <div key={term}>
            <dt>{term}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}

export function Findings({ of }: { of: Finding[] }): ReactNode {
  return (
    of.length > 0 && (
      <Section title="Take note">
        <ReportPart of={of.map(findingCard)} />
      </Section>
    )
  );
}
