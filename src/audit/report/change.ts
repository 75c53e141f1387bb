import type { AuditRecord } from '../../model/audit.js';
import type { ChangeSummary } from '../../model/plan.js';
import type { SchedulerReport, WeightChange } from '../../model/scheduler.js';
import { hasStages } from '../../model/workflow-contract.js';
import { type Content, html, type Markup } from './html.js';
import { code, note, quiet, section, table, terms } from './parts.js';
import { objectChanges } from './release.js';

const NO_PLAN = 'The record has no plan, so the change is not known.';

function list(title: string, items: string[]): Content {
  return (
    items.length > 0 &&
    html`<h3>${title}</h3><ul class="paths">${items.map((item) => html`<li>${code(item)}</li>`)}</ul>`
  );
}

/** If the name is too long for a line, it breaks after its registry and path. */
function image(name: string): Markup {
  const [, path, rest] = /^([\w.:/-]+\/)([\w.:@-]+)$/.exec(name) ?? [];
  return path ? html`<code>${path}<wbr/>${rest}</code>` : code(name);
}

function imageChanges({ images }: ChangeSummary): Content {
  // One below the other, since real names are long, and differ only at their end.
  const rows = images.map(({ container, from, to }) => [
    container,
    terms('images', [
      ['from', from === null ? quiet('none') : quiet(image(from))],
      ['to', image(to)],
    ]),
  ]);
  return rows.length > 0 && table(['Container', 'Image'], rows);
}

function workloadChange(summary: ChangeSummary): Content {
  const { images, fields } = summary;
  if (images.length + fields.length === 0) return note('None to the workload itself.');
  return [imageChanges(summary), list(images.length > 0 ? 'Other fields' : 'Fields', fields)];
}

function weights({ name, before, after }: WeightChange): Markup {
  const rows = Object.keys({ ...before, ...after })
    .sort()
    .map((plugin) => {
      const cells = [plugin, before[plugin] ?? 'off', after[plugin] ?? 'off'];
      return before[plugin] === after[plugin]
        ? [...cells.map(quiet), quiet('same')]
        : [...cells, 'changed'].map((cell) => html`<strong>${cell}</strong>`);
    });
  return html`<h3>Score weights of ${code(name)}</h3>${table(['Plugin', 'Before', 'After', 'Weight'], rows, 'numbers')}`;
}

function schedulerChange({ from, to, configMap, fullStop, flags, profiles }: SchedulerReport): Content {
  return [
    html`<h3>Scheduler</h3><p>From ${from} to ${to}${configMap && html`, with its file in the ConfigMap ${code(configMap)}`}.${fullStop && ' Every old pod stops before a new one starts, since the two would not share a leader lock.'}</p>`,
    list('Flags removed', flags.removed),
    list('Flags added', flags.added),
    profiles.map(weights),
  ];
}

/** What a run changes. A pipeline has no change of its own. */
export function changeOf({
  type,
  change: summary,
  scheduler,
}: Pick<AuditRecord, 'type' | 'change' | 'scheduler'>): Content {
  if (summary && type === 'release')
    return [objectChanges(summary), summary.images.length > 0 && html`<h3>Images</h3>${imageChanges(summary)}`];
  return [summary ? workloadChange(summary) : note(NO_PLAN), scheduler && schedulerChange(scheduler)];
}

/** It comes early on the page, since a release's timeline is long and says little of what changed. */
export function releaseChange(record: AuditRecord): Content {
  return record.type === 'release' && section('Requested change', changeOf(record));
}

export function change(record: AuditRecord): Content {
  if (hasStages(record.type) || (record.type === 'apply' && !record.change?.fields.length)) return null;
  return section('Requested change', changeOf(record));
}
