import type { AuditRecord } from '../../model/audit.js';
import type { Measurement } from '../../model/steps.js';
import { type Content, html, type Markup } from './html.js';
import { section, table } from './parts.js';
import { stamp } from './time.js';

const TONES = { passed: 'good', failed: 'bad', inconclusive: 'warn', collecting: 'warn' } as const;
const VERDICTS = Object.keys(TONES) as Measurement['verdict'][];

function card(name: string, all: Measurement[], most: number): Markup {
  const taken = all.filter(({ check }) => check === name);
  const tally = VERDICTS.flatMap((wanted) => {
    const { length } = taken.filter(({ verdict }) => verdict === wanted);
    return length > 0 ? `${length} ${wanted}` : [];
  });
  const tone = TONES[taken.at(-1)?.verdict ?? 'inconclusive'];
  const rows = taken.map(({ at, verdict, message }) => [stamp(at), html`<b>${verdict}</b>`, message]);
  const tableOf = (some: Content[][]): Markup => table(['Measured, UTC', 'Verdict', 'Seen'], some);
  const earlier = rows.slice(0, -most);
  return html`<article class="card ${tone}"><h3>${name}: ${tally.join(', ')}</h3>
    ${earlier.length > 0 && html`<details><summary>${earlier.length} earlier</summary>${tableOf(earlier)}</details>`}${tableOf(rows.slice(-most))}</article>`;
}

/** All but the last `most` measurements of a check are folded away. */
export function checks({ measurements = [] }: AuditRecord, most = Infinity): Content {
  const cards = [...new Set(measurements.map(({ check }) => check))].map((name) => card(name, measurements, most));
  return cards.length > 0 && section('Checks', cards);
}
