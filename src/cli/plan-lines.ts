import type { PlanReport } from '../model/plan.js';

const MOST_STEPS_SHOWN = 30;

export function planLines({
  unchanged,
  change,
  replicas,
  minAvailable,
  maxTotal,
  start,
  steps,
  hooks,
}: PlanReport): string[] {
  if (replicas === null || start === null) return [];
  if (unchanged) return ['Change   none: it is already as requested, and every pod is ready'];
  const changes = [
    ...change.images.map(
      ({ container, from, to }) => `container ${container}: ${from === null ? '' : `${from} -> `}${to}`,
    ),
    ...change.fields,
  ];
  const rows = [start, ...steps].map(
    (sizes, index) =>
      `${(index === 0 ? 'now' : String(index)).padStart(4)}${String(sizes.old).padStart(6)}${String(sizes.new).padStart(6)}`,
  );
  const shown =
    rows.length > MOST_STEPS_SHOWN
      ? [...rows.slice(0, MOST_STEPS_SHOWN - 3), '   ... -o json has every step', ...rows.slice(-2)]
      : rows;
  const section = (title: string, lines: string[]): string[] =>
    lines.map((line, index) => `${(index === 0 ? title : '').padEnd(9)}${line}`);
  return [
    ...section('Change', changes.length > 0 ? changes : ['none to the workload itself']),
    ...section('Bounds', [
      `${replicas} at the end, at least ${minAvailable ?? 0} ready, at most ${maxTotal ?? 0} in all`,
    ]),
    ...section('Hooks', hooks.length > 0 ? [hooks.join(', ')] : []),
    ...section('Steps', ['       old   new', ...shown]),
  ];
}
