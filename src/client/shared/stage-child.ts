import type { StageStatus } from '../../model/pipeline.js';

/** The id of the child that is at work, on the stage or on its undo. */
export function runningChildOf({ id, undoId, outcome, waitingFor }: StageStatus): string | undefined {
  if (waitingFor !== 'pods') return undefined;
  return outcome === null ? (id ?? undefined) : undoId;
}
