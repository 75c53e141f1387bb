// Which of the seven events a run has to tell, from how it stands and what it has told already.
import type { GateState } from '../../model/approvals.js';
import { type Finding, isError } from '../../model/findings.js';
import type { Notification, NotificationEvent } from '../../model/notifications.js';
import type { Outcome } from '../../model/outcomes.js';
import type { StageStatus } from '../../model/pipeline.js';
import type { ChangeSummary } from '../../model/plan.js';
import type { Status } from '../../model/result.js';
import { someOf } from '../../model/wording.js';
import { abridge } from '../abridge.js';

const MOST = { changes: 5, stages: 20, causes: 3, characters: 1000 } as const;

/** A notification before it has its id, its time and its sender. */
export type Draft = Omit<Notification, 'version' | 'id' | 'at' | 'story' | 'stage'>;

/** A stored format: what a run has told, so that neither a later look nor a later run tells it again. */
export interface Told {
  started: boolean;
  /** The gates that wait. */
  names: string[];
  /** Absent unless it has told of a hold that still lasts. Empty if that is no stage's failure. */
  failedStages?: string[];
}

export interface Seen
  extends Pick<Status, 'type' | 'held' | 'message' | 'findings' | 'change' | 'stages' | 'decisions'> {
  /** It has its plan and its lock. */
  isPlanned: boolean;
  stagePlan?: Draft['change'];
  gates: GateState;
}

export function draftsIn(seen: Seen, told: Told): { drafts: Draft[]; told: Told } {
  const { gates, held, decisions = [] } = seen;
  const drafts: Draft[] = [];
  const add = (event: NotificationEvent, details: Partial<Draft>): void => {
    drafts.push({ event, message: '', causes: [], ...changeIn(seen), ...details });
  };

  const names = gates.waiting.map(({ name }) => name);
  for (const name of told.names.filter((each) => !names.includes(each) && gates.opened.includes(each))) {
    const { actor, reason, verified } = decisions.findLast(({ accepted, step }) => accepted && step === name) ?? {};
    add('approved', { gate: { name, deadline: null }, approval: { actor, reason, verified } });
  }

  // An apply takes no lock. It shows its change when its pre-flight is over, or to a policy's approvers.
  const isApplying = seen.type === 'apply' && seen.change !== undefined && names.length === 0;
  const started = told.started || seen.isPlanned || isApplying;
  if (started && !told.started) add('started', {});

  for (const { name, deadline, approvers } of gates.waiting.filter((gate) => !told.names.includes(gate.name))) {
    // A pipeline's gate is for the stages behind it.
    const behind = seen.stages?.filter(({ gate }) => gate === name) ?? [];
    add('gate-waiting', {
      gate: { name, deadline, approvers },
      ...(behind.length > 0 && { change: doingsOf(behind) }),
    });
  }

  // A failed stage needs a person at once, although its pipeline counts as held only when nothing else runs.
  const failed = failedStagesIn(seen);
  const fresh = failed.filter((name) => !told.failedStages?.includes(name));
  if (fresh.length > 0) {
    const isTheirs = ({ message }: Finding): boolean => fresh.some((name) => message.startsWith(`Stage ${name} on `));
    const message = `Stage ${someOf(fresh, MOST.stages)} failed, and waits for retry, skip or abort.`;
    add('held', { message, causes: causesIn(seen.findings.filter(isTheirs)), failedStages: fresh });
  } else if (held && !told.failedStages) add('held', { message: seen.message, causes: causesIn(seen.findings) });

  return { drafts, told: { started, names, failedStages: held || failed.length > 0 ? failed : undefined } };
}

/** `null` for a run that only followed another, which tells the story itself. */
const ENDINGS: Readonly<Record<Outcome, NotificationEvent | null>> = {
  succeeded: 'succeeded',
  unchanged: 'succeeded',
  'rolled-back': 'rolled-back',
  aborted: 'rolled-back',
  refused: 'failed',
  'rollback-failed': 'failed',
  failed: 'failed',
  superseded: 'failed',
  terminated: 'failed',
  'timed-out': 'failed',
  detached: null,
};

/** Their remedies say how to end a hold, which is no use once the run has ended. */
const OF_A_HOLD: readonly Finding['code'][] = ['StageFailed', 'CheckInconclusive'];

/** A run that found nothing to do has nothing to tell, unless it has said that it started. */
export function endingOf(seen: Seen, told: Told, outcome: Outcome, message: string): Draft[] {
  const event = ENDINGS[outcome];
  if (!event || (outcome === 'unchanged' && !told.started)) return [];
  const causes = causesIn(seen.findings).map((cause) =>
    OF_A_HOLD.includes(cause.code) ? { ...cause, remedy: '' } : cause,
  );
  return [{ event, outcome, message, causes, ...changeIn(seen) }];
}

/** A pipeline has no change of its own. */
export function planOf({ type, stages = [] }: Pick<Status, 'type' | 'stages'>): Seen['stagePlan'] {
  return type === 'pipeline' ? doingsOf(stages) : undefined;
}

function doingsOf(stages: StageStatus[]): Draft['change'] {
  const fields = stages.map(({ name, cluster, message }) => `stage ${name} on ${cluster}: ${message}`);
  return abridged({ images: [], fields });
}

function changeIn({ type, change, stagePlan, stages = [] }: Seen): Pick<Draft, 'change' | 'stageNames'> {
  const stageNames = [...new Set(stages.map(({ name }) => name))].slice(0, MOST.stages);
  const hasStages = type === 'pipeline' && stageNames.length > 0;
  return { change: change ? abridged(change) : (stagePlan ?? null), ...(hasStages && { stageNames }) };
}

export function abridged(change: ChangeSummary): Draft['change'] {
  return abridge(change, MOST);
}

function failedStagesIn({ stages = [] }: Seen): string[] {
  return [...new Set(stages.flatMap(({ name, waitingFor }) => (waitingFor === 'resume' ? name : [])))];
}

/** Never the evidence or the log, which may quote a container. `StageFailed` says only where, so it comes last. */
function causesIn(findings: Finding[]): Draft['causes'] {
  const rank = ({ code }: Finding): number => Number(code === 'StageFailed');
  return findings
    .filter(isError)
    .sort((a, b) => rank(a) - rank(b))
    .slice(0, MOST.causes)
    .map(({ code, message, remedy }) => ({ code, message, remedy }));
}
