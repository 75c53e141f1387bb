export function median(values: number[]) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[Math.floor((sorted.length - 1) / 2)]! + sorted[Math.floor(sorted.length / 2)]!) / 2;
}

function spread(values: number[], unit: string) {
  const format = (value: number) => value.toFixed(unit === 's' ? 2 : 0);
  const range = values.length > 1 ? ` (${format(Math.min(...values))}-${format(Math.max(...values))})` : '';
  return `${format(median(values))} ${unit}${range}`;
}

export interface Row {
  work: string;
  unit: 's' | 'MB' | 'histories' | 'events';
  ours: number[];
  peer: string;
  theirs: number[];
  /** A ratio of medians, or a ceiling on the worst run, or one on the median. */
  limit: { ratio: number } | { worst: number } | { median: number };
}

export const HEADER = '| Work | Rollward | Peer | Ratio | Limit | Met |\n|---|---|---|---|---|---|';

export function formatRow({ work, unit, ours, peer, theirs, limit }: Row) {
  const ratio = median(ours) / median(theirs);
  const [text, met] =
    'ratio' in limit
      ? [`${limit.ratio.toFixed(2)}x`, ratio <= limit.ratio]
      : 'worst' in limit
        ? [`${limit.worst} ${unit} at worst`, Math.max(...ours) <= limit.worst]
        : [`${limit.median} ${unit}`, median(ours) <= limit.median];
  return `| ${work} | ${spread(ours, unit)} | ${peer}: ${spread(theirs, unit)} | ${ratio.toFixed(2)}x | ${text} | ${met ? 'yes' : 'NO'} |`;
}
