import type { AuditRecord } from '../../model/audit.js';
import { eventsUntil, marksOf, readyIn, requestedIn } from './figures.js';
import { grouped, type PodAxis, type Point, percent, podAxis, stepArea, stepLine } from './geometry.js';
import { type Content, html, type Markup } from './html.js';
import { roughly } from './time.js';
import { type TimeAxis, timeAxis } from './time-axis.js';

/** In percent of the width: what a mark's number needs on a phone. */
const MARK_ROOM = 8;

function podAxisOf({ samples, bounds }: AuditRecord): PodAxis {
  const counts = [...samples.map(readyIn), ...samples.map(requestedIn), ...bounds.map(({ maxTotal }) => maxTotal)];
  return podAxis(counts.reduce((most, pods) => Math.max(most, pods), 0));
}

/**
 * The axis starts at the first count or mark, since an empty stretch before that would look like an outage.
 * It ends at the last, or for a page that is live, at `now`.
 */
export function timeAxisOf(record: AuditRecord, now?: string): TimeAxis {
  const timesOf = (items: { at: string }[]): number[] => items.map(({ at }) => Date.parse(at));
  const start = Math.min(...timesOf([...record.samples.slice(0, 1), ...marksOf(record).keys()]));
  return timeAxis(
    timesOf([...record.samples, ...record.bounds, ...eventsUntil(record, now)]).filter((time) => time >= start),
  );
}

export function grid(time: TimeAxis, pods: PodAxis): Content {
  return [
    pods.ticks.map((tick) => {
      const y = percent(pods.y(tick));
      return html`<line class="grid" x2="100%" y1="${y}" y2="${y}"/><text class="end" x="-8" y="${y}" dy="4">${tick}</text>`;
    }),
    time.ticks.map(
      ({ x, label }, index) =>
        html`<svg x="${percent(x)}" y="100%"><line class="axis" y2="5"/>
        <text class="middle${index % 2 === 1 && ' wide-only'}" y="19">${label}</text></svg>`,
    ),
  ];
}

function cuts({ cuts: waits, x }: TimeAxis): Content {
  return waits.map(
    ({ from, to }) =>
      html`<svg x="${percent((x(from) + x(to)) / 2)}"><rect class="cut" x="-4" width="8" height="100%"/>
      <svg y="100%"><path class="axis" d="M-7 6l6-12M1 6l6-12"/></svg>
      <text class="middle halo" y="50%">${roughly(to - from)}</text></svg>`,
  );
}

function marks(record: AuditRecord, time: TimeAxis): Content {
  const placed = [...marksOf(record)].map(([{ at }, number]) => ({ number, x: time.x(Date.parse(at)) }));
  return grouped(placed, MARK_ROOM).map((group) => {
    const [first] = group;
    const last = group.at(-1) ?? first;
    const label = first === last ? String(first.number) : `${first.number}–${last.number}`;
    const width = 12 + 7 * label.length;
    return html`${group.map(({ x }) => html`<line class="mark" x1="${percent(x)}" x2="${percent(x)}" y1="-7" y2="100%"/>`)}
      <line class="mark" x1="${percent(first.x)}" x2="${percent(last.x)}" y1="-7" y2="-7"/>
      <svg x="${percent(first.x)}" y="-26"><rect class="pin" x="${-width / 2}" width="${width}" height="19" rx="9.5"/>
      <text class="middle pin-text" y="14">${label}</text></svg>`;
  });
}

/** A bound's last value, at the end of its line. The two lean apart, since they can be close or equal. */
function boundLabels({ bounds }: AuditRecord, pods: PodAxis): Content {
  const last = bounds.at(-1);
  if (!last) return null;
  const label = (text: string, value: number, lean: number): Markup =>
    html`<text class="bound wide-only" x="100%" dx="8" y="${percent(pods.y(value))}" dy="${4 + lean}">${text} ${value}</text>`;
  const lean = pods.y(last.minAvailable) - pods.y(last.maxTotal) < 6 ? 7 : 0;
  return [label('ceiling', last.maxTotal, -lean), label('floor', last.minAvailable, lean)];
}

/**
 * Only the inner drawing is stretched to the page's width. Text and hatching are placed by percentages outside it, and
 * so keep their size on a phone.
 */
export function chart(record: AuditRecord, description: string, now?: string): Markup {
  const time = timeAxisOf(record, now);
  const pods = podAxisOf(record);
  const series = <T extends { at: string }>(items: T[], count: (item: T) => number): Point[] =>
    items.map((item) => ({ x: time.x(Date.parse(item.at)), y: pods.y(count(item)) }));
  const ready = series(record.samples, readyIn);
  const lines = {
    requested: series(record.samples, requestedIn),
    ready,
    ceiling: series(record.bounds, ({ maxTotal }) => maxTotal),
    floor: series(record.bounds, ({ minAvailable }) => minAvailable),
  };

  // The ready pods are painted over this, so what stays visible is the shortfall.
  const underFloor = lines.floor.map(({ x, y }) => ({ x: Math.max(x, ready[0]?.x ?? 0), y }));

  return html`<div class="plot"><svg role="img" aria-label="${description}" width="100%" height="250"><g aria-hidden="true">
    <defs>
      <pattern id="hatch" width="7" height="7" patternUnits="userSpaceOnUse" patternTransform="rotate(45)">
        <rect class="old-ground" width="7" height="7"/><rect class="old-hatch" width="1.5" height="7"/>
      </pattern>
      <clipPath id="ready" clipPathUnits="objectBoundingBox"><path transform="scale(.01)" d="${stepArea(ready)}"/></clipPath>
    </defs>
    <svg viewBox="0 0 100 100" preserveAspectRatio="none"><path class="shortfall" d="${stepArea(underFloor)}"/></svg>
    ${grid(time, pods)}
    <rect class="old" width="100%" height="100%" clip-path="url(#ready)"/>
    <svg viewBox="0 0 100 100" preserveAspectRatio="none">
      <path class="new" d="${stepArea(series(record.samples, (sample) => sample.new.ready))}"/>
      ${Object.entries(lines).map(([name, points]) => html`<path class="line ${name}" d="${stepLine(points)}"/>`)}
    </svg>
    <line class="axis" x2="100%" y1="100%" y2="100%"/>
    ${marks(record, time)}${cuts(time)}${boundLabels(record, pods)}
  </g></svg></div>
  <p class="axis-title">Time in UTC${time.cuts.length > 0 && '. A break shortens a long wait, and gives its length.'}</p>`;
}
