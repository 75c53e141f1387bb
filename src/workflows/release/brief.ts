import type { ChangeSummary } from '../../model/plan.js';
import type { ReleaseReport, Source } from '../../model/release.js';
import type { PipelineRun } from '../pipeline/context.js';

/** A stored format: what a release keeps of its plan. It travels in the pipeline's input when the run continues as new. */
export interface Brief {
  version: 1;
  source: Source;
  /** The revision whose rollback hooks run after a failure. */
  fallback?: Source;
  report: ReleaseReport;
  change: ChangeSummary;
  prunes: boolean;
  progressDeadline: number;
  /** Where the release is a pipeline's stage: the key by which that asks for its undo. */
  stageKey?: string;
  /** A rollback hook has failed. */
  hookFailed?: true;
}

export function briefOf({ state }: PipelineRun): Brief {
  return state.input.brief as Brief;
}
