import type { AuditRecord } from '../../model/audit.js';
import { hasStages } from '../../model/workflow-contract.js';
import { chart } from './chart.js';
import { boundsAt, marksOf, requestedIn, summaryOf, timeBelowFloor } from './figures.js';
import { type Content, html, type Markup } from './html.js';
import { code, note, quiet, said, section, table } from './parts.js';
import { person } from './people.js';
import { clock, dateOf, stamp } from './time.js';

/** The rest are in the timeline. */
const MOST_MARKS_LISTED = 8;

function legend(record: AuditRecord): Markup {
  const { samples, bounds } = record;
  const entry = (swatch: Markup, text: Content): Markup =>
    html`<li><svg aria-hidden="true" width="26" height="12">${swatch}</svg><span>${text}</span></li>`;
  const area = (side: 'old' | 'new', text: string): Markup => {
    const images = samples.findLast((sample) => sample[side].images.length > 0)?.[side].images ?? [];
    return entry(html`<rect class="${side} swatch" width="26" height="12"/>`, [text, ' ', code(images.join(', '))]);
  };
  const line = (name: string, text: string): Markup => entry(html`<path class="line ${name}" d="M0 6H26"/>`, text);
  return html`<ul class="legend">
    ${area('old', 'Old, ready')}${area('new', 'New, ready')}${line('requested', 'Requested')}
    ${bounds.length > 0 && [line('floor', 'Floor on ready'), line('ceiling', 'Ceiling on requested')]}
    ${timeBelowFloor(record) > 0 && entry(html`<rect class="shortfall swatch" width="26" height="12"/>`, 'Below the floor')}
  </ul>`;
}

function markList(record: AuditRecord): Content {
  const marks = [...marksOf(record)];
  if (marks.length === 0) return null;
  const items = marks
    .slice(0, MOST_MARKS_LISTED)
    .map(
      ([{ at, message, actor, verified }, number]) =>
        html`<li><span class="number">${number}</span>${dateOf(at) === record.startedAt.slice(0, 10) ? clock(at) : stamp(at)}<span>${message} ${verified ? quiet(['Verified person: ', person(verified)]) : actor && quiet(['Claimed actor: ', said(actor)])}</span></li>`,
    );
  return html`<ol class="marks">${items}</ol>${marks.length > items.length && note('The other marks are in the timeline.')}`;
}

function sampleTable(record: AuditRecord): Markup {
  const rows = record.samples.map((sample) => {
    const { minAvailable = '–', maxTotal = '–' } = boundsAt(record, sample) ?? {};
    return [stamp(sample.at), sample.old.ready, sample.new.ready, minAvailable, requestedIn(sample), maxTotal];
  });
  return html`<details><summary>The chart as a table</summary>
    ${table(['UTC', 'Old ready', 'New ready', 'Floor', 'Requested', 'Ceiling'], rows, 'numbers')}
  </details>`;
}

function whyNoChart({ dryRun, outcome, incomplete }: AuditRecord): string {
  if (incomplete !== undefined) return 'What is left of this record has no pod counts.';
  if (dryRun) return 'A dry run moves no pods.';
  if (outcome === 'refused' || outcome === 'unchanged') return 'No pods were moved.';
  return outcome === null ? 'No pod counts have been recorded yet.' : 'No pod counts were recorded.';
}

export function pods(record: AuditRecord, now?: string): Content {
  if (hasStages(record.type) || record.type === 'apply') return null;
  if (record.samples.length === 0) return section('Pods', note(whyNoChart(record)));
  const summary = summaryOf(record);
  const drawing = chart(record, `Old and new ready pods over time, stacked. ${summary}`, now);
  return section(
    'Pods',
    html`<figure><figcaption>${summary}</figcaption>${legend(record)}${drawing}</figure>`,
    markList(record),
    sampleTable(record),
  );
}
