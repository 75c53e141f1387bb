// A stage's state in words, for the terminal and the console.
import type { StageStatus } from './pipeline.js';

export function stateOf(stage: StageStatus): string {
  const { outcome, waitingFor, gate, child, opensAt } = stage;
  if (child?.held) return 'held';
  if (gate ?? child?.gate) return `waits for approval ${gate ?? child?.gate ?? ''}`;
  if (outcome !== null && waitingFor === 'resume') return `${outcome}, waits for retry or skip`;
  if (outcome !== null) return waitingFor === 'pods' ? 'undoing' : outcome;
  if (waitingFor === null) return 'not started';
  if (waitingFor === 'window') return `waits for its window${opensAt ? `, at ${toTheMinute(opensAt)}` : ''}`;
  if (waitingFor === 'stage') return 'waits its turn';
  if (child?.waitingFor === 'resume') return 'paused';
  return waitingFor === 'delay' ? 'waits for the soak' : 'running';
}

/** What a stage is doing now. Before it starts its message is only a plan, and during its undo an old result. */
export function newsOf({ id, waitingFor, message, child }: StageStatus): string {
  if (child) return child.gate ? '' : message;
  return id === null || waitingFor === 'pods' ? '' : message;
}

export const toTheMinute = (time: string): string => `${time.slice(0, 16)}Z`;
