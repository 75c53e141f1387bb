import { sum } from '../../model/json.js';
import { clockOf, DAY, dateOf, HOUR, MINUTE, SECOND } from './time.js';

export interface Span {
  from: number;
  to: number;
}

/** Positions are percentages of the chart's width. */
export interface TimeAxis {
  x: (time: number) => number;
  /** Waits that are drawn shorter than they were. */
  cuts: Span[];
  ticks: { x: number; label: string }[];
}

const CUT_WIDTH = 10;
const MOST_CUTS = 4;
const SHORTEST_CUT = 2 * MINUTE;
/** A wait is cut if it is this many times as long as all that stays to scale. */
const CUT_RATIO = 3;
const TICK_ROOM = 12;
const TICK_STEPS = [
  ...[SECOND, MINUTE].flatMap((unit) => [1, 2, 5, 10, 15, 30].map((count) => count * unit)),
  ...[1, 2, 3, 6, 12].map((count) => count * HOUR),
];

const lengthOf = ({ from, to }: Span): number => to - from;
const total = (spans: Span[]): number => sum(spans.map(lengthOf));
const spansOf = (times: number[]): Span[] => times.slice(1).map((to, index) => ({ from: times[index] ?? to, to }));

/** Drawn to scale, a pause over a weekend would squeeze every step into one pixel. */
function longWaits(times: number[]): Span[] {
  const gaps = spansOf(times).sort((a, b) => lengthOf(b) - lengthOf(a));
  const last = gaps.slice(0, MOST_CUTS).findLastIndex((gap, index) => {
    const rest = total(gaps.slice(index + 1));
    return rest > 0 && lengthOf(gap) >= Math.max(SHORTEST_CUT, CUT_RATIO * rest);
  });
  return gaps.slice(0, last + 1).sort((a, b) => a.from - b.from);
}

function tickLabel(time: number, step: number): string {
  if (step < MINUTE) return clockOf(time);
  return time % DAY === 0 ? dateOf(time).slice(5) : clockOf(time).slice(0, 5);
}

function ticksOf(stretches: Span[], x: TimeAxis['x'], leastStep: number): TimeAxis['ticks'] {
  const step = TICK_STEPS.find((candidate) => candidate >= leastStep) ?? Math.ceil(leastStep / DAY) * DAY;
  const ticks: TimeAxis['ticks'] = [];
  for (const { from, to } of stretches) {
    for (let time = Math.ceil(from / step) * step; time <= to; time += step) {
      const hasRoom = x(time) - (ticks.at(-1)?.x ?? -Infinity) > TICK_ROOM - 0.01;
      if (hasRoom) ticks.push({ x: x(time), label: tickLabel(time, step) });
    }
  }
  return ticks;
}

/** An axis from the first to the last of the times at which something happened. */
export function timeAxis(moments: number[]): TimeAxis {
  const times = [...new Set(moments)].sort((a, b) => a - b);
  const from = times[0] ?? 0;
  const to = Math.max(times.at(-1) ?? 0, from + SECOND);
  const cuts = longWaits(times);
  const edges = [from, ...cuts.flatMap((cut) => [cut.from, cut.to]), to];
  const stretches = spansOf(edges).filter((_, index) => index % 2 === 0);
  const perMillisecond = (100 - CUT_WIDTH * cuts.length) / total(stretches);

  const x = (time: number): number => {
    const passed = (span: Span): number => Math.max(0, Math.min(time, span.to) - span.from);
    return (
      sum(stretches.map((stretch) => passed(stretch) * perMillisecond)) +
      sum(cuts.map((cut) => (passed(cut) / lengthOf(cut)) * CUT_WIDTH))
    );
  };
  return { x, cuts, ticks: ticksOf(stretches, x, TICK_ROOM / perMillisecond) };
}
