import type { GateState } from './approvals.js';
import type { FindingCode } from './findings.js';
import type { WaitingFor } from './outcomes.js';
import type { ChangeSummary } from './plan.js';
import type { WorkflowType } from './workflow-contract.js';

/** How far a run has come. Pods count once they are asked for, and in a rollback they are the earlier version's. */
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
  /** Those that a pipeline's stages name. Empty for any other run. */
  namespaces: string[];
  /** The first few images and fields. `more` counts those that were left out. */
  change: (ChangeSummary & { more: number }) | null;
  progress: RunProgress | null;
  /** Behind a route: the new version's share of the requests. */
  weight: number | null;
  waitingFor: WaitingFor | null;
  /** When this wait began, or the pods last moved. */
  since: string;
  held: boolean;
  /** What has held it, or sent it back. Only the code, since a finding's text can quote other programs. */
  code: FindingCode | null;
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
  /** False if only its name and start are known. `message` then says why. */
  known: boolean;
}
