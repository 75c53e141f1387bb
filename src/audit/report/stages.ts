import type { AuditRecord, AuditStage, ChildRun } from '../../model/audit.js';
import { eventsUntil } from './figures.js';
import { type Content, html, type Markup } from './html.js';
import { type Bar, lanes } from './lanes.js';
import type { Tone } from './outcome.js';
import { code, note, quiet, section, table } from './parts.js';
import { between, stamp } from './time.js';

export function toneOf(outcome: AuditStage['outcome']): Tone {
  if (outcome === 'succeeded' || outcome === 'unchanged') return 'good';
  if (outcome === null || outcome === 'skipped' || outcome === 'undone') return 'plain';
  return outcome === 'rolled-back' || outcome === 'aborted' || outcome === 'refused' ? 'warn' : 'bad';
}

const stateOf = ({ outcome, runs }: AuditStage): string => outcome ?? (runs.length > 0 ? 'open' : 'not started');
const titleOf = ({ name, cluster }: AuditStage, home: string | null): Content => [
  name,
  cluster !== home && quiet(` on ${cluster}`),
];

function tries(record: AuditRecord, all: AuditStage[], now?: string): Markup {
  const barOf = ({ undo, startedAt, endedAt, outcome }: ChildRun): Bar => ({
    from: startedAt,
    to: endedAt,
    tone: toneOf(outcome),
    dashed: undo,
  });
  const rows = all.map((stage) => ({
    title: titleOf(stage, record.cluster),
    bars: stage.runs.map(barOf),
    state: html`<b class="${toneOf(stage.outcome)}">${stateOf(stage)}</b>`,
  }));
  return lanes(rows, eventsUntil(record, now), 'A solid bar is a try, and a dashed one an undo.');
}

function runLine({ id, undo, startedAt, endedAt, outcome }: ChildRun): Markup {
  const ending = endedAt === null ? 'not seen to end' : `${outcome ?? ''} after ${between(startedAt, endedAt)}`;
  return html`<p class="quiet">${undo ? 'Undo' : 'Try'} at ${stamp(startedAt)}, ${ending}: ${code(id)}</p>`;
}

export function stages(record: AuditRecord, now?: string): Content {
  const all = record.stages;
  // A release may have nothing to do, or only something to prune.
  if (!all || (all.length === 0 && record.type === 'release' && record.endedAt !== null)) return null;
  if (all.length === 0) return section('Stages', note('No stage has started.'));
  const rows = all.map((stage) => [
    titleOf(stage, record.cluster),
    stateOf(stage),
    [stage.id === null && stage.message !== '' && quiet('Planned: '), stage.message, stage.runs.map(runLine)],
  ]);
  return section(
    'Stages',
    all.some(({ runs }) => runs.length > 0) && tries(record, all, now),
    html`<div class="details">${table(['Stage', 'Outcome', 'What happened'], rows)}</div>`,
  );
}
