import type { AuditEvent, AuditRecord } from '../../model/audit.js';
import { marksOf } from './figures.js';
import { type Content, html, type Markup } from './html.js';
import { code, said, section, terms } from './parts.js';
import { person } from './people.js';
import { between, clock, dateOf } from './time.js';

function details({ actor, verified, identity, reason }: AuditEvent): Content {
  if (!actor && !identity && !reason) return null;
  return terms('inline', [
    verified ? ['Verified person', person(verified)] : ['Claimed actor', actor && said(actor)],
    ['Identity', identity && code(identity)],
    ['Reason', reason && said(reason)],
  ]);
}

function podCounts({ counts }: AuditEvent): Content {
  return (
    counts && html`<div class="counts">ready: <b>${counts.old.ready}</b> old, <b>${counts.new.ready}</b> new</div>`
  );
}

function entry(event: AuditEvent, startedAt: string, mark: number | undefined): Markup {
  return html`<li class="${event.type}">
    <div class="when">${clock(event.at)} <span>+${between(startedAt, event.at)}</span></div>
    <div class="rail">${mark === undefined ? html`<span class="dot"></span>` : html`<span class="number">${mark}</span>`}</div>
    <div class="what"><p>${event.message}</p>${details(event)}</div>${podCounts(event)}
  </li>`;
}

export function timeline(record: AuditRecord): Content {
  const marks = marksOf(record);
  // There may be thousands of measurements, and they have a section of their own.
  const shown = record.events.filter(({ type }) => type !== 'measurement');
  const days = [...new Set(shown.map(({ at }) => dateOf(at)))].map((day) => {
    const events = shown.filter(({ at }) => dateOf(at) === day);
    return html`<h3>${day}, UTC</h3>
      <ol class="timeline">${events.map((event) => entry(event, record.startedAt || (record.events[0] ?? event).at, marks.get(event)))}</ol>`;
  });
  return days.length > 0 && section('Timeline', days);
}
