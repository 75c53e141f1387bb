import { formatDuration } from '../../model/duration.js';
import { groupBy } from '../../model/json.js';
import { runningChildOf, type StageStatus } from '../../model/pipeline.js';
import { newsOf, stateOf, toTheMinute } from '../../model/stage-state.js';
import { count, someOf } from '../../model/wording.js';

/** A long chain would otherwise run off the screen. */
const DEEPEST_INDENT = 6;
const WIDEST_TITLE = 48;
const MOST_NAMED = 3;

function isQueued({ outcome, waitingFor }: StageStatus): boolean {
  return outcome === null && (waitingFor === 'stage' || waitingFor === null);
}

/** Clusters are named only where there are several. */
export function titlesFor(stages: StageStatus[]): (stage: StageStatus) => string {
  const spansClusters = new Set(stages.map(({ cluster }) => cluster)).size > 1;
  return ({ name, cluster }) => (spansClusters ? `${name} on ${cluster}` : name);
}

const byName = (stages: StageStatus[]): Map<string, StageStatus[]> => groupBy(stages, ({ name }) => name);

/** Each stage hangs below the latest of those that it needs. */
function branches(groups: Map<string, StageStatus[]>): { stage: StageStatus; prefix: string }[] {
  const order = new Map([...groups.keys()].map((name, index) => [name, index]));
  const below = groupBy([...groups.values()].flat(), ({ needs }) =>
    needs.toSorted((a, b) => (order.get(a) ?? 0) - (order.get(b) ?? 0)).at(-1),
  );
  const rows: { stage: StageStatus; prefix: string }[] = [];
  const draw = (parent: string | undefined, indent: string): void => {
    const siblings = below.get(parent) ?? [];
    for (const stage of siblings) {
      const isLast = stage === siblings.at(-1);
      rows.push({ stage, prefix: parent === undefined ? '' : `${indent}${isLast ? '└' : '├'} ` });
      const deeper = parent === undefined ? '' : `${indent}${isLast ? '  ' : '│ '}`;
      if (stage === groups.get(stage.name)?.at(-1)) draw(stage.name, deeper.slice(0, 2 * DEEPEST_INDENT));
    }
  };
  draw(undefined, '');
  return rows;
}

const isDone = ({ outcome }: StageStatus): boolean => ['succeeded', 'unchanged', 'skipped'].includes(outcome ?? '');

/** The stages to show when not all fit: first those that run or need a person, then the latest to end and the next. */
function mostRelevant(stages: StageStatus[], room: number): Set<StageStatus> {
  const ended = stages.filter((stage) => stage.waitingFor === null && (isDone(stage) || stage.outcome === 'undone'));
  const queued = stages.filter(isQueued);
  const idle = new Set([...ended, ...queued]);
  const urgent = ({ outcome, gate, child }: StageStatus): number =>
    Number(Boolean(outcome ?? gate ?? child?.gate ?? child?.held));
  const active = stages.filter((stage) => !idle.has(stage)).sort((a, b) => urgent(b) - urgent(a));
  return new Set([...new Set([...active, ...ended.slice(-2), ...queued, ...ended.toReversed()])].slice(0, room));
}

function tally(stages: StageStatus[]): string {
  const groups = groupBy(stages, (stage) => stage.outcome ?? (runningChildOf(stage) ? 'running' : 'to come'));
  return [...groups].map(([word, { length }]) => `${length} ${word}`).join(', ');
}

function aligned(rows: [title: string, text: string][]): string[] {
  const width = Math.min(WIDEST_TITLE, Math.max(0, ...rows.map(([title]) => title.length)));
  return rows.map(([title, text]) => `${title.padEnd(width)}  ${text}`.trimEnd());
}

/** The stages as a tree, in at most `mostLines`. A last line counts those that do not fit. */
export function stageTree(stages: StageStatus[], mostLines = Infinity): string[] {
  const [groups, titleOf] = [byName(stages), titlesFor(stages)];
  const textOf = (stage: StageStatus): string => {
    if (stage.waitingFor !== 'stage') return [stateOf(stage), newsOf(stage)].filter(Boolean).join(': ');
    const unfinished = stage.needs.filter((name) => !groups.get(name)?.every(isDone));
    const earlier = groups.get(stage.name)?.find((other) => other.wave < stage.wave && !isDone(other));
    if (unfinished.length > 0) return `waits for ${someOf(unfinished, MOST_NAMED)}`;
    return earlier ? `waits for wave ${earlier.wave}` : stateOf(stage);
  };
  const shown = stages.length <= mostLines ? new Set(stages) : mostRelevant(stages, mostLines - 1);
  const hidden = stages.filter((stage) => !shown.has(stage));
  const rows = branches(groups).filter(({ stage }) => shown.has(stage));
  return [
    ...aligned(rows.map(({ stage, prefix }) => [prefix + titleOf(stage), textOf(stage)])),
    ...(hidden.length > 0 ? [`And ${count(hidden.length, 'more stage')}: ${tally(hidden)}.`] : []),
  ];
}

/** A plan's stages by level. Those of one level need only earlier levels, and may run side by side. */
export function orderLines(stages: StageStatus[], now: number): string[] {
  const [groups, titleOf] = [byName(stages), titlesFor(stages)];
  const levels = new Map<string, number>();
  for (const { name, needs } of stages)
    levels.set(name, 1 + Math.max(0, ...needs.map((need) => levels.get(need) ?? 0)));
  const levelOf = ({ name }: StageStatus): number => levels.get(name) ?? 0;
  return stages
    .toSorted((a, b) => levelOf(a) - levelOf(b))
    .flatMap((stage) => {
      const { type, needs, wave, gate, message, opensAt } = stage;
      const hasWaves = groups.get(stage.name)?.some((other) => other.wave !== wave);
      const terms = [
        type,
        needs.length > 0 && `after ${needs.join(', ')}`,
        hasWaves && `wave ${wave}`,
        gate && `approval ${gate}`,
      ].filter(Boolean);
      const details = [message, opensAt && openingLine(opensAt, now)].filter(Boolean);
      return [
        `${levelOf(stage)}. ${titleOf(stage)} (${terms.join('; ')})`,
        ...details.map((line) => `   ${line ?? ''}`),
      ];
    });
}

function openingLine(opensAt: string, now: number): string {
  const minutes = Math.ceil((Date.parse(opensAt) - now) / 60_000);
  if (minutes <= 0) return 'Its window is open now.';
  return `Its window next opens at ${toTheMinute(opensAt)}, in ${formatDuration(minutes * 60_000)}.`;
}
