import { formatDuration } from '../../model/duration.js';
import type { ChangeSummary, PlanReport } from '../../model/plan.js';
import { count } from '../../model/wording.js';

const MOST_STEPS_SHOWN = 30;

function section(title: string, lines: string[]): string[] {
  return lines.map((line, index) => `${(index === 0 ? title : '').padEnd(9)}${line}`);
}

export function changeLines({ images, fields }: ChangeSummary): string[] {
  const changes = [
    ...images.map(({ container, from, to }) => `container ${container}: ${from === null ? '' : `${from} -> `}${to}`),
    ...fields,
  ];
  return section('Change', changes.length > 0 ? changes : ['none to the workload itself']);
}

function stageLine({ stage, old, new: fresh, percent, weight }: PlanReport['course'][number]): string {
  return `${String(old).padStart(6)}${String(fresh).padStart(6)}${`${weight ?? percent}%`.padStart(8)}  ${stage}`;
}

export function planLines(plan: PlanReport): string[] {
  const { unchanged, change, replicas, minAvailable, maxTotal, start, steps, course, hooks, verifyForMs, drain } = plan;
  if (replicas === null || start === null) return [];
  if (unchanged) return ['Change   none: it is already as requested, and every pod is ready'];
  const rows = [start, ...steps].map(
    (sizes, index) =>
      `${(index === 0 ? 'now' : String(index)).padStart(4)}${String(sizes.old).padStart(6)}${String(sizes.new).padStart(6)}`,
  );
  const shown =
    rows.length > MOST_STEPS_SHOWN
      ? [...rows.slice(0, MOST_STEPS_SHOWN - 3), '   ... -o json has every step', ...rows.slice(-2)]
      : rows;
  return [
    ...changeLines(change),
    ...section('Bounds', [
      `${replicas} at the end, at least ${minAvailable ?? 0} ready, at most ${maxTotal ?? 0} in all`,
    ]),
    ...section(
      'Drain',
      drain
        ? [`each pod for ${formatDuration(drain.milliseconds)}, which adds up to ${count(drain.extraPods, 'pod')}`]
        : [],
    ),
    ...section('Hooks', hooks.length > 0 ? [hooks.join(', ')] : []),
    ...section('Verify', verifyForMs ? [`until the oldest new pod has run for ${formatDuration(verifyForMs)}`] : []),
    ...section('Steps', ['       old   new', ...shown]),
    ...section('Course', course.length > 0 ? ['   old   new   share', ...course.map(stageLine)] : []),
  ];
}
