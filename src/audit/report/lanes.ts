// A chart with a row of bars for each thing, on one time axis.
import { percent } from './geometry.js';
import { type Content, html, type Markup } from './html.js';
import type { Tone } from './outcome.js';
import { roughly } from './time.js';
import { type TimeAxis, timeAxis } from './time-axis.js';

export interface Bar {
  from: string;
  /** `null` reaches the right edge. */
  to: string | null;
  tone: Tone;
  dashed: boolean;
}

export interface Lane {
  title: Content;
  bars: Bar[];
  state: Content;
}

/** In percent of the width, so that a bar of a moment still shows. */
const NARROWEST_BAR = 0.5;

function bar({ from, to, tone, dashed }: Bar, { x }: TimeAxis): Markup {
  const left = x(Date.parse(from));
  const width = Math.max(NARROWEST_BAR, (to === null ? 100 : x(Date.parse(to))) - left);
  return html`<rect class="bar ${tone}${dashed && ' undo'}" x="${percent(left)}" width="${percent(width)}" y="22%" height="56%" rx="2"/>`;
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

/** The axis spans `moments`. `key` says what the bars mean. */
export function lanes(all: Lane[], moments: { at: string }[], key: string): Markup {
  const time = timeAxis(moments.map(({ at }) => Date.parse(at)));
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
  const rows = all.map(({ title, bars, state }) =>
    row(title, [backdrop(time), bars.map((each) => bar(each, time))], state),
  );
  return html`<ol class="lanes">${waits.length > 0 && row('', waits, '')}${rows}${row('', labels, '')}</ol>
  <p class="axis-title">Time in UTC. ${key}${waits.length > 0 && ' A shaded band shortens a long wait.'}</p>`;
}
