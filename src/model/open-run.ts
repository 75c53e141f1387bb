import type { GateState } from './approvals.js';
import type { WaitingFor } from './outcomes.js';
import type { ChangeSummary } from './plan.js';
import type { WorkflowType } from './workflow-contract.js';

/** How far a run has come. In a rollback, the pods are those of the earlier version. */
export interface RunProgress {
  done: number;
  total: number;
  unit: 'pods' | 'stages';
  goingBack: boolean;
}

export const STANDING_KEY = 'rollwardStanding';

/** A stored format: where an open run stands. It is a field of the memo, so a list has it with no worker running. */
export interface Standing {
  version: 1;
  /** Who asked, by their own account. */
  actor: string | null;
  /** The first few images and fields. `more` counts those that were left out. */
  change: (ChangeSummary & { more: number }) | null;
  progress: RunProgress | null;
  /** Behind a route: the new version's share of the requests. */
  weight: number | null;
  waitingFor: WaitingFor | null;
  /** When this wait began. */
  since: string;
  held: boolean;
  /** The gates that wait. */
  gates: GateState['waiting'];
  message: string;
}

/** What a person has to do before a run goes on. */
export type Need = 'approval' | 'held' | 'paused';

/** A row of `rollward list`. */
export interface OpenRun extends Omit<Standing, 'version'> {
  id: string;
  runId: string;
  /** The pipeline or release of which this is a stage. */
  parentId: string | null;
  type: WorkflowType;
  cluster: string;
  namespace: string | null;
  target: string | null;
  startedAt: string;
  needs: Need | null;
}
