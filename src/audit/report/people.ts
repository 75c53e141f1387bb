import type { Verified } from '../../model/approvals.js';
import type { AuditRecord } from '../../model/audit.js';
import { type Content, html, type Markup } from './html.js';
import { code, note, quiet, said, section, terms } from './parts.js';
import { between, stamp } from './time.js';

const ACTOR = 'Actor, as claimed';
const IDENTITY = 'Temporal identity';

const claimed = (text: string | null): Markup => (text ? said(text) : quiet('not given'));
const recorded = (identity: string | null): Markup => (identity ? code(identity) : quiet('not recorded'));

/** The name may be of the person's own choosing, so what identifies them comes with it. */
export function person({ name, email, subject, issuer }: Verified): Markup {
  return html`${said(name)} ${code(email ?? subject)} at ${code(issuer)}`;
}

export function request({ actor, identity, reason, labels, startedAt, endedAt }: AuditRecord): Markup {
  const tags = Object.entries(labels).map(([key, value]) => html`<code class="tag">${key}=${value}</code> `);
  return section(
    'Request',
    terms('facts', [
      [ACTOR, claimed(actor)],
      [IDENTITY, recorded(identity)],
      ['Started, UTC', startedAt ? stamp(startedAt) : quiet('not recorded')],
      ['Ended, UTC', endedAt ? stamp(endedAt) : quiet('not yet')],
      ['Took', startedAt && endedAt && between(startedAt, endedAt)],
    ]),
    terms('facts', [
      ['Reason', claimed(reason)],
      ['Labels', tags.length > 0 && tags],
    ]),
  );
}

export function approvals(record: AuditRecord): Content {
  const cards = record.approvals.map(({ step, actor, verified, missing, identity, reason, at, passedTo }) => {
    const facts = terms('facts', [
      verified ? ['Verified person', person(verified)] : [ACTOR, claimed(actor)],
      [IDENTITY, recorded(identity)],
      [passedTo ? 'Sent, UTC' : 'Approved, UTC', stamp(at)],
      ['Reason', claimed(reason)],
    ]);
    if (missing)
      return html`<article class="card plain"><h3>${step}</h3>${facts}${note(`Counted. The gate needed ${missing} more.`)}</article>`;
    if (!passedTo) return html`<article class="card good"><h3>${step}</h3>${facts}</article>`;
    const passed = note(`Passed on to ${passedTo.join(', ')}. A stage's own report says whether its gate opened.`);
    return html`<article class="card plain"><h3>${step || 'No gate named'}</h3>${facts}${passed}</article>`;
  });
  return cards.length > 0 && section('Approvals', cards);
}
