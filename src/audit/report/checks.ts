import type { AuditRecord } from '../../model/audit.js';
import type { Measurement } from '../../model/steps.js';
import { type Content, html, type Markup } from './html.js';
import { section, table } from './parts.js';
import { stamp } from './time.js';

const TONES = { passed: 'good', failed: 'bad', inconclusive: 'warn', collecting: 'warn' } as const;
const VERDICTS = Object.keys(TONES) as Measurement['verdict'][];

function card(name: string, all: Measurement[]): Markup {
  const taken = all.filter(({ check }) => check === name);
  const tally = VERDICTS.flatMap((wanted) => {
    const { length } = taken.filter(({ verdict }) => verdict === wanted);
    return length > 0 ? `${length} ${wanted}` : [];
  });
  const tone = TONES[taken.at(-1)?.verdict ?? 'inconclusive'];
  const rows = taken.map(({ at, verdict, message }) => [stamp(at), html`<b>${verdict}</b>`, message]);
  return html`<article class="card ${tone}"><h3>${name}: ${tally.join(', ')}</h3>
    ${table(['Measured, UTC', 'Verdict', 'Seen'], rows)}</article>`;
}

export function checks({ measurements = [] }: AuditRecord): Content {
  const cards = [...new Set(measurements.map(({ check }) => check))].map((name) => card(name, measurements));
  return cards.length > 0 && section('Checks', cards);
}
