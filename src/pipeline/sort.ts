import type { StageSpec } from '../model/pipeline.js';
import { nearMatch } from '../model/wording.js';
import type { Faults } from './faults.js';

const MOST_LISTED = 20;

/** The stages in the file's order, except that each comes after those that it needs. */
export function sortStages(stages: StageSpec[], faults: Faults): StageSpec[] {
  const byName = new Map(stages.map((stage) => [stage.name, stage]));
  const sorted = new Set<StageSpec>();
  const trail: string[] = [];

  const visit = (stage: StageSpec): void => {
    if (sorted.has(stage)) return;
    trail.push(stage.name);
    for (const [place, name] of stage.needs.entries()) {
      const path = ['stages', stage.index, 'needs', place];
      const needed = byName.get(name);
      if (!needed) {
        const remedy = suggestion(name, [...byName.keys()]);
        faults.add(path, `Stage ${stage.name} needs ${JSON.stringify(name.slice(0, 80))}, which is no stage.`, remedy);
      } else if (trail.includes(name)) {
        const cycle = [...trail.slice(trail.indexOf(name)), name].join(' -> ');
        faults.add(path, `The stages need each other in a cycle: ${cycle}.`, 'Remove one of these needs.');
      } else visit(needed);
    }
    trail.pop();
    sorted.add(stage);
  };

  for (const stage of stages) visit(stage);
  return [...sorted];
}

function suggestion(name: string, names: string[]): string {
  const meant = nearMatch(name, names);
  if (meant) return `Did you mean ${meant}?`;
  return names.length <= MOST_LISTED ? `The stages are ${names.join(', ')}.` : 'Name a stage of this pipeline.';
}
