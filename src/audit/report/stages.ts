import type { AuditRecord, AuditStage, ChildRun } from '../../model/audit.js';
import { percent } from './geometry.js';
import { type Content, html, type Markup } from './html.js';
import type { Tone } from './outcome.js';
import { code, note, quiet, section, table } from './parts.js';
import { between, roughly, stamp } from './time.js';
import { type TimeAxis, timeAxis } from './time-axis.js';

/** In percent of the width, so that a stage of a moment still shows. */
const NARROWEST_BAR = 0.5;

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

function bar({ undo, startedAt, endedAt, outcome }: ChildRun, { x }: TimeAxis): Markup {
  const from = x(Date.parse(startedAt));
  const width = Math.max(NARROWEST_BAR, (endedAt === null ? 100 : x(Date.parse(endedAt))) - from);
  return html`<rect class="bar ${toneOf(outcome)}${undo && ' undo'}" x="${percent(from)}" width="${percent(width)}" y="22%" height="56%" rx="2"/>`;
}

function backdrop({ ticks, cuts, x }: TimeAxis): Content {
  return [
    cuts.map(
      ({ from, to }) =>
        html`<rect class="gap" x="${percent(x(from))}" width="${percent(x(to) - x(from))}" height="100%"/>`,
    ),
    ticks.map((tick) => html`<line class="grid" x1="${percent(tick.x)}" x2="${percent(tick.x)}" y2="100%"/>`),
  ];
}

function row(title: Content, drawing: Content, state: Content): Markup {
  return html`<li><span>${title}</span><svg aria-hidden="true" width="100%" height="24">${drawing}</svg><span>${state}</span></li>\n`;
}

function lanes(record: AuditRecord, all: AuditStage[]): Markup {
  const time = timeAxis(record.events.map(({ at }) => Date.parse(at)));
  const waits = time.cuts.map(
    ({ from, to }) =>
      html`<text class="middle" x="${percent((time.x(from) + time.x(to)) / 2)}" y="16">${roughly(to - from)}</text>`,
  );
  const labels = time.ticks
    .filter((_, index) => index % 2 === 0)
    .map(
      ({ x, label }, index) =>
        html`<text class="middle${index % 2 === 1 && ' wide-only'}" x="${percent(x)}" y="16">${label}</text>`,
    );
  const rows = all.map((stage) =>
    row(
      titleOf(stage, record.cluster),
      [backdrop(time), stage.runs.map((run) => bar(run, time))],
      html`<b class="${toneOf(stage.outcome)}">${stateOf(stage)}</b>`,
    ),
  );
  return html`<ol class="lanes">${waits.length > 0 && row('', waits, '')}${rows}${row('', labels, '')}</ol>
  <p class="axis-title">Time in UTC. A solid bar is a try, and a dashed one an undo.${waits.length > 0 && ' A shaded band shortens a long wait.'}</p>`;
}

function runLine({ id, undo, startedAt, endedAt, outcome }: ChildRun): Markup {
  const ending = endedAt === null ? 'not seen to end' : `${outcome ?? ''} after ${between(startedAt, endedAt)}`;
  return html`<p class="quiet">${undo ? 'Undo' : 'Try'} at ${stamp(startedAt)}, ${ending}: ${code(id)}</p>`;
}

export function stages(record: AuditRecord): Content {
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
    all.some(({ runs }) => runs.length > 0) && lanes(record, all),
    html`<div class="details">${table(['Stage', 'Outcome', 'What happened'], rows)}</div>`,
  );
}
