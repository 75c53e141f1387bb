import type { ReactNode } from 'react';

export type Figure = [value: string, detail: string];

/** A row of large numbers, each under its name. */
export function Figures({ of }: { of: Record<string, Figure> }): ReactNode {
  return (
    <dl className="figures">
      {Object.entries(of).map(([name, [value, detail]]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>
            <b>{value}</b> <small>{detail}</small>
          </dd>
        </div>
      ))}
    </dl>
  );
}
