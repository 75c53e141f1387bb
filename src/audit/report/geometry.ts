/** In percent of the chart, from its top left corner. */
export interface Point {
  x: number;
  y: number;
}

export interface PodAxis {
  y: (pods: number) => number;
  ticks: number[];
}

const MOST_TICKS = 6;
/** Keeps the highest line off the chart's edge, with room for its label. */
const HEADROOM = 1.12;

const rounded = (value: number): number => Math.round(value * 100) / 100;
export const percent = (value: number): string => `${rounded(value)}%`;

/** An axis from 0, whose ticks are round and whole numbers. */
export function podAxis(most: number): PodAxis {
  const top = Math.max(most, 1) * HEADROOM;
  const power = 10 ** Math.max(0, Math.floor(Math.log10(top / MOST_TICKS)));
  const step = ([1, 2, 5].find((factor) => top / (factor * power) <= MOST_TICKS) ?? 10) * power;
  return {
    y: (pods) => 100 - (pods / top) * 100,
    ticks: Array.from({ length: Math.floor(top / step) + 1 }, (_, index) => index * step),
  };
}

/** Each value holds until the next, and the last until the right edge. */
export function stepLine([first, ...rest]: Point[]): string {
  if (!first) return '';
  const steps = rest
    .filter(({ y }, index) => y !== (rest[index - 1] ?? first).y)
    .map(({ x, y }) => `H${rounded(x)}V${rounded(y)}`);
  return `M${rounded(first.x)} ${rounded(first.y)}${steps.join('')}H100`;
}

export function stepArea(points: Point[]): string {
  return points[0] ? `${stepLine(points)}V100H${rounded(points[0].x)}Z` : '';
}

/** Joins items that are too close to the first of their group to have a label of their own. */
export function grouped<T extends { x: number }>(items: T[], room: number): [T, ...T[]][] {
  const groups: [T, ...T[]][] = [];
  for (const item of items) {
    const group = groups.at(-1);
    if (group && item.x - group[0].x < room) group.push(item);
    else groups.push([item]);
  }
  return groups;
}
