import { changeOf } from '../../../audit/report/change.js';
import { type Content, html } from '../../../audit/report/html.js';
import { code, quiet, table } from '../../../audit/report/parts.js';
import { isPolicyGate } from '../../../model/policy.js';
import type { GateView, RunView } from '../../api.js';

/** A pipeline has no change of its own. The message of a stage that has not started is its plan. */
function plansBehind({ status: { stages = [] } }: RunView, gate: string): Content {
  const rows = stages.flatMap(({ name, cluster, message, gate: own }) =>
    own === gate ? [[code(name), cluster, message]] : [],
  );
  return rows.length > 0 && html`<div class="details">${table(['Stage', 'Cluster', 'Change'], rows)}</div>`;
}

function changeBehind(view: RunView, { id, name, target, cluster, summary }: GateView): Content {
  const { record } = view;
  const signedFor = changeOf({ type: target?.startsWith('release/') ? 'release' : 'rollout', change: summary });
  if (id !== record.id) return [html`<h3>${target} ${quiet(['on cluster ', cluster])}</h3>`, signedFor];
  if (isPolicyGate(name)) return signedFor;
  return record.type === 'pipeline' ? plansBehind(view, name) : changeOf(record);
}

/** What an approval of the gates of this name lets happen, in the run itself or in its stages. */
export function changeAtStake(view: RunView, name: string): Content {
  const gates = view.gates.filter((gate) => gate.name === name);
  return html`<div class="at-stake">${gates.map((gate) => changeBehind(view, gate))}</div>`;
}
