import type { AuditRecord } from '../../model/audit.js';
import { stepArea, stepLine } from './geometry.js';
import { type Content, html } from './html.js';
import { section, table } from './parts.js';
import { stamp } from './time.js';
import { grid, timeAxisOf } from './chart.js';

/** The new version's share of a route's requests, on the time axis of the pods' chart. */
export function traffic(record: AuditRecord, now?: string): Content {
  const { trafficWeights: weights = [], samples } = record;
  if (weights.length === 0 || samples.length === 0) return null;
  const time = timeAxisOf(record, now);
  const points = weights.flatMap(({ at, weight }) =>
    weight === null ? [] : { x: time.x(Date.parse(at)), y: 100 - weight },
  );
  const summary = `The new version's share of the requests: ${weights.flatMap(({ weight }) => (weight === null ? [] : `${weight}%`)).join(', ')}.`;
  const shares = { ticks: [0, 50, 100], y: (weight: number) => 100 - weight };
  const rows = weights.map(({ at, weight }) => [stamp(at), weight === null ? 'route restored' : `${weight}%`]);
  return section(
    'Traffic',
    html`<figure><figcaption>${summary}</figcaption>
      <div class="plot"><svg role="img" aria-label="${summary}" width="100%" height="120"><g aria-hidden="true">
        ${grid(time, shares)}
        <svg viewBox="0 0 100 100" preserveAspectRatio="none">
          <path class="new" d="${stepArea(points)}"/><path class="line ready" d="${stepLine(points)}"/>
        </svg>
      </g></svg></div>
      <p class="axis-title">Time in UTC</p></figure>`,
    html`<details><summary>The chart as a table</summary>${table(['UTC', 'Weight'], rows, 'numbers')}</details>`,
  );
}
