import type { AuditRecord } from '../../model/audit.js';
import type { ChangeSummary } from '../../model/plan.js';
import { formatTarget } from '../../model/target.js';
import { readChangeLine } from '../change-lines.js';
import { type Content, html } from './html.js';
import { code, note, quiet, section, table, terms } from './parts.js';

export function revision({ release, outcome }: AuditRecord): Content {
  if (!release) return null;
  const madeNone = release.revision === release.previous;
  return section(
    'Revision',
    terms('facts', [
      [madeNone ? 'Serving' : 'This revision', release.revision],
      [
        outcome === 'succeeded' ? 'Replaces' : 'Last that had succeeded',
        !madeNone && (release.previous ?? quiet('none')),
      ],
      ['Restores', release.restores],
    ]),
  );
}

/** The plan's lines as a table. */
export function objectChanges({ fields }: ChangeSummary): Content {
  if (fields.length === 0) return note('No object had to change.');
  const lines = fields.flatMap((line) => readChangeLine(line) ?? []);
  const rows = lines.map(({ action, object, namespace, paths }) => [
    [code(object), namespace && quiet(` in ${namespace}`)],
    action,
    paths && code(paths),
  ]);
  return [
    html`<div class="details">${table(['Object', 'Action', 'Fields'], rows)}</div>`,
    fields.filter((line) => !readChangeLine(line)).map(note),
  ];
}

export function pruned(record: AuditRecord): Content {
  const items = record.pruned?.map(
    (ref) =>
      html`<li>${code(formatTarget(ref))}${ref.namespace && ref.namespace !== record.namespace && quiet(` in ${ref.namespace}`)}</li>`,
  );
  return items && section('Pruned', html`<ul class="paths">${items}</ul>`);
}
