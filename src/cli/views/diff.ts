import { structuredPatch } from 'diff';
import { stringify } from 'safe-stable-stringify';
import { writeYaml } from '../../manifests/yaml-schema.js';
import { groupBy } from '../../model/json.js';
import type { KubeObject } from '../../model/kubernetes.js';
import type { PlanReport } from '../../model/plan.js';
import { describeChange, masked, type ObjectChange } from '../../release/change.js';
import { planLines } from './plan.js';

/** Past this, finding the shortest diff takes minutes. */
const MOST_EDITS = 2000;

export interface ObjectDiff extends ObjectChange {
  /** Unified, and empty where the object's text stays the same. */
  diff: string;
}

export function withDiff({
  live,
  wanted,
  ...change
}: ObjectChange & Partial<Record<'live' | 'wanted', KubeObject>>): ObjectDiff {
  // With its keys in order, a merged object compares well with the server's.
  const [before = '', after = ''] = masked(live, wanted).map(
    (side) => side && writeYaml([JSON.parse(stringify(side))]),
  );
  if (before === after) return { ...change, diff: '' };
  const linesOf = (text: string, sign: string): string[] =>
    text
      .split('\n')
      .slice(0, -1)
      .map((line) => sign + line);
  const [removed, added] = [linesOf(before, '-'), linesOf(after, '+')];
  const whole = {
    oldStart: 1,
    oldLines: removed.length,
    newStart: 1,
    newLines: added.length,
    lines: [...removed, ...added],
  };
  const { hunks = [whole] } =
    structuredPatch('', '', before, after, '', '', { context: 3, maxEditLength: MOST_EDITS }) ?? {};
  const path = [change.namespace, change.object].filter(Boolean).join('/');
  const range = (start: number, lines: number): string => `${lines === 0 ? start - 1 : start},${lines}`;
  const lines = [
    `--- ${live ? `live/${path}` : '/dev/null'}`,
    `+++ ${wanted ? `release/${path}` : '/dev/null'}`,
    ...hunks.flatMap((hunk) => [
      `@@ -${range(hunk.oldStart, hunk.oldLines)} +${range(hunk.newStart, hunk.newLines)} @@`,
      ...hunk.lines,
    ]),
  ];
  return { ...change, diff: `${lines.join('\n')}\n` };
}

interface Diff {
  namespace: string;
  revision: number | null;
  objects: ObjectDiff[];
  workloads: (PlanReport & { target: string })[];
}

export function diffLines({ namespace, revision, objects, workloads }: Diff): string[] {
  const tally = [...groupBy(objects, ({ action }) => action)].map(
    ([action, { length }]) => `${length} to ${action === 'wait' ? 'wait for' : action}`,
  );
  return [
    ...objects.flatMap(({ diff }) => (diff ? diff.split('\n') : [])),
    ...workloads.flatMap((plan) => [plan.target, ...planLines(plan).map((line) => `  ${line}`)]),
    ...(workloads.length > 0 ? [''] : []),
    ...objects.map((change) => describeChange(change, namespace)),
    objects.length === 0 ? 'No object would change.' : `Revision ${revision ?? ''}: ${tally.join(', ')}.`,
  ];
}
