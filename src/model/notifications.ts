// What runs tell people, and what is kept of it until a receiver has it. No address or secret is among these types.
import type { Verified, WaitingGate } from './approvals.js';
import type { Finding } from './findings.js';
import type { Outcome } from './outcomes.js';
import type { ChangeSummary } from './plan.js';
import { isPolicyGate } from './policy.js';
import type { WorkflowRef, WorkflowType } from './workflow-contract.js';

export const NOTIFICATION_EVENTS = [
  'started',
  'gate-waiting',
  'approved',
  'held',
  'succeeded',
  'rolled-back',
  'failed',
] as const;
export type NotificationEvent = (typeof NOTIFICATION_EVENTS)[number];

/** A run as a notification names it. */
export interface NamedRun {
  workflowId: string;
  runId: string;
  type: WorkflowType;
  cluster: string;
  namespace: string | null;
  target: string | null;
}

/** The field of a stage's memo in which its pipeline or release gives it their `Story`. */
export const STORY_KEY = 'rollwardStory';

/** A stored format: the run that someone asked for. The stages of a pipeline or a release speak in its name. */
export interface Story extends NamedRun, WorkflowRef {
  version: 1;
  /** Those that it acts in, which a receiver's `namespaces` are matched against. */
  namespaces: string[];
  actor: string | null;
  reason: string | null;
  /** Its worker has receivers. A stage's worker, on another cluster, may have none. */
  notifies: boolean;
  /** In the words of a release's stage: that release, which may itself be a stage of the story. */
  release?: NamedRun & Pick<Notification, 'change'>;
}

export type Cause = Pick<Finding, 'code' | 'message' | 'remedy'>;

/** A stored format: one event, before it is put into a receiver's format. */
export interface Notification {
  version: 1;
  id: string;
  event: NotificationEvent;
  at: string;
  story: Story;
  /** The stage's own run, if the event is a stage's. */
  stage?: NamedRun;
  message: string;
  /** The first few images and fields. `more` counts those that were left out. */
  change: (ChangeSummary & { more: number }) | null;
  /** The first few stages of a pipeline. */
  stageNames?: string[];
  /** Those that a held pipeline or release can retry. */
  failedStages?: string[];
  gate?: Pick<WaitingGate, 'name' | 'deadline' | 'approvers'>;
  approval?: { actor?: string; reason?: string; verified?: Verified };
  causes: Cause[];
  outcome?: Outcome;
}

/** The release that takes the approvals for this gate of one of its workloads. It passes on none for a policy's. */
export function releaseAtGate({ story, gate }: Notification): Story['release'] {
  return gate && !isPolicyGate(gate.name) ? story.release : undefined;
}

/** The workflow that delivers one story's notifications. It is not among `WORKFLOW_TYPES`, so no list has it. */
export const OUTBOX_TYPE = 'outbox';
export const OUTBOX_SIGNAL = 'deliver';
/** Whether it has anything to send. An outbox that has not may still be open, and wait for more. */
export const OUTBOX_QUERY = 'hasUnsent';

export function outboxId({ firstRunId }: WorkflowRef): string {
  return `${OUTBOX_TYPE}/${firstRunId}`;
}

/** Why a receiver has not taken a notification. */
export interface Refusal {
  /** The rest of a sentence about the receiver. It quotes nothing that was sent or received. */
  why: string;
  status?: number;
  retryAfterMs?: number;
}

export const DELIVERIES_KEY = 'rollwardDeliveries';

/** A stored format: the field of an outbox's memo that `doctor` reads. */
export interface Deliveries {
  version: 1;
  /** Of the story. */
  workflowId: string;
  failing: FailingDelivery[];
}

export interface FailingDelivery {
  receiver: string;
  why: string;
  since: string;
  /** How many notifications are still being tried, and how many were given up. */
  waiting: number;
  lost: number;
}
