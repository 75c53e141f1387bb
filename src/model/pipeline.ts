import type { Approvers, WaitingGate } from './approvals.js';
import { isObject, type JsonObject } from './json.js';
import type { Outcome, WaitingFor } from './outcomes.js';
import type { Permit } from './permit.js';
import type { Part } from './release.js';
import type { WorkflowRef } from './workflow-contract.js';

/** Temporal refuses a payload of 2 MB. A pipeline hands its input and its state on in one. */
export const LARGEST_STATE_BYTES = 1_800_000;

export const STAGE_TYPES = ['rollout', 'schedulerUpgrade', 'apply', 'release'] as const;
export type StageType = (typeof STAGE_TYPES)[number];

/** `days` are those on which it opens. With `to` before `from`, it closes on the next day. */
export interface Window {
  days?: string[];
  from: string;
  to: string;
  timeZone: string;
}

export interface StageSpec {
  name: string;
  /** Its place in the input's `stages`. */
  index: number;
  type: StageType;
  needs: string[];
  /** Those of its needs that it goes without if its workload does not exist yet. */
  needsIfExists?: string[];
  /** One child each. Without `clusters` there is one, on the pipeline's own cluster. */
  placements: { cluster: string; wave: number }[];
  soakMs: number;
  approval?: string;
  approvers?: Approvers;
  window?: Window;
  irreversible: boolean;
  restartOnConfig?: true;
  /** It creates what others may be waiting for, so `concurrency` does not hold it back. */
  takesNoRoom?: true;
  /** Of a release's stage. */
  part?: Part;
}

/** The name of a pipeline that was given none. It says nothing about which application that is. */
export const UNNAMED = 'unnamed';

/** A pipeline's input, checked. The stages' own inputs stay in the input, so that history holds them once. */
export interface Pipeline {
  name: string;
  concurrency: number;
  onFailure: 'hold' | 'rollback';
  /** Absent in a run that release 0.1.0 began, which has no lock and goes on by that release's rules. */
  onConflict?: 'refuse' | 'wait' | 'replace';
  /** A failure also deletes a first version that has failed, which a pipeline leaves for a person to look at. */
  allOrNothing?: true;
  dryRun: boolean;
  digest: string;
  /** Each comes after those that it needs. */
  stages: StageSpec[];
}

/** One stage on one cluster, as a pipeline's status and result show it. */
export interface StageStatus {
  name: string;
  cluster: string;
  type: StageType;
  needs: string[];
  wave: number;
  /** Of its latest child workflow, if it has had one. */
  id: string | null;
  outcome: Outcome | 'skipped' | 'undone' | 'undo-failed' | null;
  /** `stage`: for those that it needs, for an earlier wave, or for room under `concurrency`. */
  waitingFor: WaitingFor | 'stage' | null;
  message: string;
  /** Of the child workflow that undid it. */
  undoId?: string;
  /** When its window next opens, or now if it is open. */
  opensAt?: string;
  /** Its own approval, while it waits for that, and in a plan. */
  gate?: string;
  /** The command adds this for a stage whose child is at work, from that child's own status. */
  child?: { waitingFor: WaitingFor | null; gate?: string; held: boolean } & Pick<WaitingGate, 'approvers' | 'link'>;
}

/** Where a stage keeps what it replaced. See `activities/shared/undo-snapshot.ts`. */
export interface SnapshotRef {
  namespace: string;
  key: string;
}

/** A stored format: what a pipeline asks of a child beyond its input. It is the child's third argument. */
export interface ParentContext {
  version: 1;
  /** Remember what is replaced under this key; or with `undo`, put back what is remembered there. */
  key: string;
  undo?: boolean;
  /** With `undo`: the workload is a scheduler, which goes back to this version. */
  scheduler?: string;
  /** With `undo`: the upgrade was a full stop. */
  fullStop?: true;
  /** Finished `apply` stages, latest first, whose ConfigMaps and Secrets go back before a failed rollout does. */
  configs?: SnapshotRef[];
  /** They also go back when a person turns the rollout back. */
  configsAlways?: boolean;
  /** An `apply` stage writes only these of its objects, by `identityOf`. */
  only?: string[];
  /** A rollout replaces its pods if `configs` have changed what those read as they start. */
  restartOnConfig?: true;
  part?: Part;
  permit?: Permit;
}

/** Tells a run's children and snapshots from those of an earlier one under the same id. Their keys begin with it. */
export function runToken({ firstRunId }: Pick<WorkflowRef, 'firstRunId'>): string {
  return firstRunId.slice(-12);
}

/** The objects that a run writes in one namespace, or with none, on the whole cluster. Each is a digest of its name. */
export interface Scope {
  namespace?: string;
  objects: string[];
}

/** Maps are merged key by key, `null` removes a key, and anything else replaces. */
export function mergeOver(base: unknown, changes: unknown): unknown {
  if (!isObject(changes)) return changes === undefined ? base : changes;
  const merged = new Map(Object.entries(isObject(base) ? base : {}));
  for (const [key, value] of Object.entries(changes)) {
    if (value === null) merged.delete(key);
    else merged.set(key, mergeOver(merged.get(key), value));
  }
  return Object.fromEntries(merged);
}

/** The input of a stage's child on one cluster. The pipeline's `namespace` is a default for stages that name none. */
export function childInput(
  pipeline: JsonObject,
  { index, type }: Pick<StageSpec, 'index' | 'type'>,
  cluster: string,
): JsonObject {
  const stage = (pipeline.stages as JsonObject[])[index] ?? {};
  const own = stage[type] as JsonObject;
  const placement = (Array.isArray(stage.clusters) ? stage.clusters : [])
    .filter(isObject)
    .find(({ name }) => name === cluster);
  const { actor, reason, labels, namespace } = pipeline;
  const namesOne = isObject(own.manifest) && isObject(own.manifest.metadata) && own.manifest.metadata.namespace;
  const handed = Object.fromEntries(
    fieldsHandedTo(type, mergeOver(own, placement?.with)).map((field) => [field, pipeline[field]]),
  );
  const inherited = Object.entries({ ...handed, actor, reason, labels, namespace: namesOne ? undefined : namespace });
  const defaults = Object.fromEntries(inherited.filter(([, value]) => value !== undefined));
  return mergeOver({ ...defaults, ...own }, placement?.with) as JsonObject;
}

/** The settings of a pipeline that are a stage's defaults. A scheduler stage that only verifies would refuse them. */
export function fieldsHandedTo(type: StageType, input: unknown): string[] {
  if (type === 'apply') return ['force'];
  if (type === 'release') return ['force', 'onConflict', 'verifyFor'];
  const changes = type === 'rollout' || (isObject(input) && (input.to ?? input.image) !== undefined);
  return changes ? ['force', 'onConflict', 'verifyFor'] : [];
}

/** The id of the child that is at work, on the stage or on its undo. */
export function runningChildOf({ id, undoId, outcome, waitingFor }: StageStatus): string | undefined {
  if (waitingFor !== 'pods') return undefined;
  return outcome === null ? (id ?? undefined) : undoId;
}
