import type { StageStatus } from '../../model/pipeline.js';
import { newsOf, stateOf } from '../../model/stage-state.js';
import type { Output } from './output.js';
import { stageTree, titlesFor } from './stages.js';

const FIRST_TREE_ROWS = 40;
const GATES: StageStatus['waitingFor'][] = ['approval', 'window', 'delay'];

/** Shows a pipeline's stages while it is followed: as a live tree on a terminal, and elsewhere as they change. */
export function stagePrinter(output: Output): (stages: StageStatus[], headline: string) => void {
  let shown: string[] | undefined;
  return (stages, headline) => {
    if (output.isLive)
      return output.panel([...stageTree(stages, Math.max(3, (process.stderr.rows || 24) - 4)), headline]);
    const titleOf = titlesFor(stages);
    const lines = stages.map((stage) => `${titleOf(stage)}: ${stateOf(stage)}. ${newsOf(stage)}`.trim());
    // The journal already tells of each stage that starts or ends.
    const isNews = ({ child, waitingFor }: StageStatus): boolean => child !== undefined || GATES.includes(waitingFor);
    const changed = stages.flatMap((stage, index) =>
      isNews(stage) && lines[index] !== shown?.[index] ? (lines[index] ?? []) : [],
    );
    output.say(...(shown ? changed : stageTree(stages, FIRST_TREE_ROWS)));
    shown = lines;
  };
}
