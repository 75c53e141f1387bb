import { changeOf } from '../../../audit/report/change.js';
import { type Content, html } from '../../../audit/report/html.js';
import { code, table } from '../../../audit/report/parts.js';
import type { RunView } from '../../api.js';

/** What an approval of this gate lets happen. A pipeline has no change of its own: its stages have. */
export function changeAtStake({ record, status }: RunView, gate: string): Content {
  if (record.type !== 'pipeline') return html`<div class="at-stake">${changeOf(record)}</div>`;
  const unfinished = (status.stages ?? []).filter(({ outcome }) => outcome === null);
  const gated = unfinished.filter((stage) => (stage.gate ?? stage.child?.gate) === gate);
  // A policy's gate stands before the whole pipeline.
  const rows = (gated.length > 0 ? gated : unfinished).map(({ name, cluster, message }) => [
    code(name),
    cluster,
    message,
  ]);
  return rows.length > 0 && html`<div class="at-stake details">${table(['Stage', 'Cluster', 'Change'], rows)}</div>`;
}
