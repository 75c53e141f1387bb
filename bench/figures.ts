export function median(values: number[]) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[Math.floor((sorted.length - 1) / 2)]! + sorted[Math.floor(sorted.length / 2)]!) / 2;
}

function spread(values: number[], unit: string) {
  const format = (value: number) => value.toFixed(unit === 's' ? 2 : 0);
  const range = values.length > 1 ? ` (${format(Math.min(...values))}-${format(Math.max(...values))})` : '';
  return `${format(median(values))} ${unit}${range}`;
}

/** For each rollout. The pairs are Rollward's and then the peer's. */
export interface Cost {
  writes: number;
  reads: number;
  cpuSeconds: number;
  events: number;
  clusterWrites: number[];
  reactionMs: number[];
  busyPercent: number[];
}

export interface Row {
  work: string;
  unit: 's' | 'MB' | 'histories' | 'events' | 'requests' | 'watches';
  ours: number[];
  peer: string;
  theirs: number[];
  /** A ratio of medians, or a ceiling on the worst run, or one on the median. */
  limit: { ratio: number; aim?: number } | { worst: number } | { median: number };
  cost?: Cost;
}

export const HEADER = '| Work | Rollward | Peer | Ratio | Limit | Met |\n|---|---|---|---|---|---|';

export function formatRow({ work, unit, ours, peer, theirs, limit }: Row) {
  const ratio = median(ours) / median(theirs);
  const [text, met] =
    'ratio' in limit
      ? [`${limit.ratio.toFixed(2)}x${limit.aim ? `, aim ${limit.aim.toFixed(2)}x` : ''}`, ratio <= limit.ratio]
      : 'worst' in limit
        ? [`${limit.worst} ${unit} at worst`, Math.max(...ours) <= limit.worst]
        : [`${limit.median} ${unit}`, median(ours) <= limit.median];
  return `| ${work} | ${spread(ours, unit)} | ${peer}: ${spread(theirs, unit)} | ${Number.isFinite(ratio) ? `${ratio.toFixed(2)}x` : ''} | ${text} | ${met ? 'yes' : 'NO'} |`;
}

export function formatCosts(rows: Row[]) {
  const pair = (values: number[], unit = '') => values.map((value) => value.toFixed(0) + unit).join(' / ');
  const lines = rows.flatMap(({ work, cost }) => {
    if (!cost) return [];
    const counts = [cost.writes, cost.reads, cost.events].map((value) => value.toFixed(0));
    const cells = [
      work,
      ...counts,
      `${cost.cpuSeconds.toFixed(2)} s`,
      pair(cost.clusterWrites),
      pair(cost.reactionMs, ' ms'),
      pair(cost.busyPercent, '%'),
    ];
    return `| ${cells.join(' | ')} |`;
  });
  const header = `| For each rollout | Writes | Reads | Temporal events | Worker's CPU | All writes, ours / peer's | Ready to write, ours / peer's | Cores busy, ours / peer's |`;
  return lines.length > 0 ? ['', header, '|---|---|---|---|---|---|---|---|', ...lines].join('\n') : '';
}
