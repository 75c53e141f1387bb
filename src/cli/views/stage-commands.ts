import { shellWord } from '../../client/shared/wording.js';
import type { StageStatus } from '../../model/pipeline.js';
import type { Status } from '../../model/result.js';

const MOST_COMMANDS = 10;

/** What a person can do for each stage of a pipeline that waits for one. */
export function stageCommands({ id, stages = [] }: Status): string[] {
  const lines = [...new Set(stages.flatMap((stage) => commandsFor(stage, shellWord(id ?? ''))))];
  if (lines.length <= MOST_COMMANDS) return lines;
  return [...lines.slice(0, MOST_COMMANDS), 'More stages wait for a person. See them all with -o json.'];
}

function commandsFor(stage: StageStatus, pipeline: string): string[] {
  const { name, outcome, waitingFor, gate, child } = stage;
  const childId = shellWord(stage.undoId ?? stage.id ?? '');
  if (child?.held) return [`Go on with: rollward resume ${childId}`];
  if (child?.gate) return [`Go on with: rollward approve ${childId} --step ${child.gate}`];
  if (gate && waitingFor === 'approval') return [`Go on with: rollward approve ${pipeline} --step ${gate}`];
  if (outcome === null || waitingFor !== 'resume') return [];
  return [
    `Try again with: rollward pipeline retry ${pipeline} ${name}`,
    `Go on without it: rollward pipeline skip ${pipeline} ${name}`,
  ];
}
