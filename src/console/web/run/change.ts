import { changeOf } from '../../../audit/report/change.js';
import { type Content, html } from '../../../audit/report/html.js';
import { code, quiet, table } from '../../../audit/report/parts.js';
import type { GateView, RunView } from '../../api.js';

/** A pipeline has no change of its own. The message of a stage that has not started is its plan. */
function plansBehind({ status: { stages = [] } }: RunView, gate: string): Content {
  const unfinished = stages.filter(({ outcome }) => outcome !== 'succeeded' && outcome !== 'unchanged');
  const gated = unfinished.filter((stage) => stage.gate === gate);
  // A policy's gate stands before the whole pipeline.
  const rows = (gated.length > 0 ? gated : unfinished).map(({ name, cluster, message }) => [
    code(name),
    cluster,
    message,
  ]);
  return rows.length > 0 && html`<div class="details">${table(['Stage', 'Cluster', 'Change'], rows)}</div>`;
}

function changeBehind(view: RunView, { id, name, target, cluster, summary }: GateView): Content {
  const { record } = view;
  if (id === record.id) return record.type === 'pipeline' ? plansBehind(view, name) : changeOf(record);
  const type = target?.startsWith('release/') ? 'release' : 'rollout';
  return [html`<h3>${target} ${quiet(['on cluster ', cluster])}</h3>`, changeOf({ type, change: summary })];
}

/** What an approval of the gates of this name lets happen, in the run itself or in its stages. */
export function changeAtStake(view: RunView, name: string): Content {
  const gates = view.gates.filter((gate) => gate.name === name);
  return html`<div class="at-stake">${gates.map((gate) => changeBehind(view, gate))}</div>`;
}
