import type { OpenFilter } from '../../audit/open-runs.js';
import { formatDuration } from '../../model/duration.js';
import type { OpenRun } from '../../model/open-run.js';
import { count, shortImage } from '../../model/wording.js';
import { type Cell, type Columns, rowsOf, shortened, type View } from './formats.js';

const SHEET: Columns<OpenRun> = {
  ...Object.fromEntries(
    (
      ['needs', 'type', 'cluster', 'namespace', 'target', 'waitingFor', 'since', 'code', 'actor', 'startedAt'] as const
    ).map((name) => [name, (run: OpenRun): Cell => run[name]]),
  ),
  change: changeOf,
  progress: progressOf,
  gates: ({ gates }) => gates.map(({ name }) => name).join('; '),
  deadline: deadlineOf,
  message: ({ message }) => message,
  id: ({ id }) => id,
  runId: ({ runId }) => runId,
  parentId: ({ parentId }) => parentId,
};

export function openRunsView(runs: OpenRun[], now: number): View {
  const table: Columns<OpenRun> = {
    CLUSTER: ({ cluster }) => cluster,
    NAMESPACE: ({ namespace }) => namespace,
    TARGET: ({ target, type }) => target ?? type,
    CHANGE: (run) => shortened(changeOf(run), 40),
    PROGRESS: progressOf,
    'WAITS FOR': (run) => shortened(waitOf(run)),
    SINCE: ({ since }) => coarsely(now - Date.parse(since)),
    DEADLINE: (run) => {
      const left = Date.parse(deadlineOf(run) ?? '') - now;
      return Number.isNaN(left) ? null : left > 0 ? `in ${coarsely(left)}` : 'passed';
    },
    ACTOR: ({ actor }) => shortened(actor, 30),
    ID: ({ id }) => id,
  };
  if (runs.every(({ cluster }) => cluster === runs[0]?.cluster)) delete table.CLUSTER;
  return { document: runs, table: runs.length > 0 ? rowsOf(table, runs) : [], sheet: rowsOf(SHEET, runs) };
}

/** "3 open runs in namespace shop. 1 needs a person." */
export function tallyLine(runs: OpenRun[], { cluster, namespace, waiting }: OpenFilter): string {
  const clusters = [...new Set(runs.map((run) => run.cluster))];
  const only = cluster ?? (clusters.length === 1 ? clusters[0] : undefined);
  const scope = [
    only && ` on cluster ${only}`,
    namespace && ` in namespace ${namespace}`,
    waiting && `, waiting for ${waiting}`,
  ];
  const needy = runs.filter(({ needs }) => needs).length;
  const people = needy === 0 ? '' : ` ${needy} need${needy === 1 ? 's' : ''} a person.`;
  return `${runs.length === 0 ? 'No open run' : count(runs.length, 'open run')}${scope.filter(Boolean).join('')}.${people}`;
}

function waitOf({ known, needs, gates, code, waitingFor, message }: OpenRun): string {
  if (!known) return `unknown: ${message}`;
  if (needs === 'held') return `HELD${code ? `: ${code}` : ''}`;
  if (needs === 'approval') return `APPROVAL: ${gates.map(({ name }) => name).join(', ')}`;
  return needs === 'paused' ? 'RESUME' : (waitingFor ?? '');
}

function changeOf({ change }: OpenRun): string {
  const { images = [], fields = [], more = 0 } = change ?? {};
  return [...images.map(({ to }) => shortImage(to)), ...fields, ...(more > 0 ? [`${more} more`] : [])].join(', ');
}

function progressOf({ progress, weight }: OpenRun): string {
  if (!progress) return '';
  const { done, total, unit, goingBack } = progress;
  return `${goingBack ? 'going back, ' : ''}${done}/${total} ${unit}${weight === null ? '' : `, weight ${weight}`}`;
}

function deadlineOf({ gates }: OpenRun): string | undefined {
  return gates.flatMap(({ deadline }) => deadline ?? []).sort()[0];
}

/** The two largest units, as in "1d23h". */
function coarsely(milliseconds: number): string {
  return /^(\d+[a-z]){1,2}/.exec(formatDuration(Math.max(0, Math.floor(milliseconds / 1000) * 1000)))?.[0] ?? '';
}
