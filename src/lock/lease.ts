import type { KubeApi } from '../kubernetes/api.js';
import { unless } from '../kubernetes/api-error.js';
import { MANAGED_BY_ROLLWARD } from '../kubernetes/resources.js';
import { liveSource, type Source } from '../kubernetes/source.js';
import { createOrTakeBack } from '../kubernetes/take-back.js';
import type { ContainerEdit } from '../manifests/container-edit.js';
import { digest } from '../model/digest.js';
import type { LockExtras, ResolutionExtras } from '../model/extensions.js';
import { type Finding, invalidInput, problem } from '../model/findings.js';
import type { HookPolicies } from '../model/hooks.js';
import { annotate, type KubeObject } from '../model/kubernetes.js';
import type { Bounds, ChangeSummary, Pace, Sizes, Timing } from '../model/plan.js';
import type { Routing } from '../model/traffic.js';
import type { RolloutStep } from '../model/steps.js';
import { formatTarget, type Target } from '../model/target.js';
import type { WorkflowRef } from '../model/workflow-contract.js';
import type { Stand } from '../planning/scaling/stand.js';
import { LockLost } from './interruptions.js';
import type { Routed } from '../planning/routing/weights.js';

const LOCK_ANNOTATION = 'rollward/lock';
const LOCK_LABELS = { 'app.kubernetes.io/managed-by': 'rollward' };
const LARGEST_RECORD_BYTES = 250 * 1024;

export type LockOwner = ({ type: 'workflow' } & WorkflowRef) | { type: 'recover'; user: string; aliveUntil: string };

/** Which of the workload's own settings come back: the request's, the earlier ones, or whichever fit what is there. */
export type Ending = 'finish' | 'revert' | 'leave';

/** A stored format. It holds all that `recover` needs without Temporal. */
export interface LockRecord<State = unknown> extends LockExtras {
  version: 1;
  /** Stays the same through takeovers, and tells this lock's tokens from those of an earlier one. */
  id: string;
  /** Rises with each takeover. */
  epoch: number;
  owner: LockOwner;
  /** The latest step that changed course. No earlier one may change `state` or `stand` any more. */
  course?: { epoch: number; step: number };
  /** Set when the lock is closed: the pods are settled, and only tidying up is left. */
  ending?: Ending;
  /** Every workload that is locked. The first one's Lease holds this record; the others' point to it. */
  targets: [Target, ...Target[]];
  requestDigest: string;
  resolution: Resolution;
  /** Disruption budgets that it shares with other workloads, and has locked too. */
  budgets: string[];
  change: ChangeSummary;
  pace: Pace;
  bounds: Bounds;
  start: Sizes;
  /** The old side's controllers at the start, for the history's sake. */
  oldName: string;
  timing: Timing;
  canRollBack: boolean;
  /** Found as a rollback began. From then on, no pod that serves is stopped before its replacement is ready. */
  earlierCannotStart?: boolean;
  /** Digests of templates that have not succeeded, whatever becomes of this rollout's own: it took over, or undoes them. */
  givenUp?: string[];
  stages: RolloutStep[];
  hooks: HookPolicies;
  hookRun?: HookRun;
  checkRuns?: CheckRun[];
  made?: Made[];
  /** Set while the rollout waits, and `null` once it has gone on. */
  stand?: Stand | null;
  /** Set once a rollout has begun to split a route. */
  routed?: Routed;
  /** Pods that started in the place of drained ones, and that a scale-down then had to stop. */
  undrained?: string[];
  findings: Finding[];
  /** The record that was taken over, until its owner has been fenced off and the plan made again. */
  replaced?: LockRecord;
  /** The driver's own: the earlier version, the controllers and the borrowed fields. */
  state: State;
}

/** An earlier owner of the lock may have drained, although this one does not. */
export function mayHaveDrained({ resolution, epoch }: LockRecord): boolean {
  return resolution.drain !== undefined || epoch > 1;
}

/** What the request meant when it was planned. */
export interface Resolution extends Routing, ResolutionExtras<ContainerEdit> {
  /** The time that `restart` writes. */
  requestedAt: string;
  /** The HorizontalPodAutoscaler that owns the size. */
  autoscaler?: string;
  /** The controller whose template `toRevision` asks for. */
  revision?: string;
  /** Two versions must never run together. Whoever takes the lock over inherits this. */
  fullStop?: boolean;
}

/** An object that the rollout created beside its workload. */
export interface Made {
  kind: 'ConfigMap' | 'Pod';
  name: string;
}

/** A workload, or a disruption budget. */
export interface Lockable {
  kind: string;
  name: string;
}

export function budgetLock(name: string): Lockable {
  return { kind: 'PodDisruptionBudget', name };
}

function othersOf({ targets: [, ...others], budgets }: LockRecord): Lockable[] {
  return [...others, ...budgets.map(budgetLock)];
}

/** The latest try of a hook. It is recorded so that a pod that has been deleted is not quietly run a second time. */
export interface HookRun {
  pod: string;
  /** Absent until the pod is known to exist. */
  uid?: string;
  family: string;
  epoch: number;
  step: number;
  startedAt: string;
}

/** The latest pod of a `job` check, recorded for the same reason. */
export interface CheckRun extends Omit<HookRun, 'step'> {
  check: string;
  number: number;
}

interface Pointer {
  version: 1;
  id: string;
  primary: Target;
}

interface Lease extends KubeObject {
  spec: { holderIdentity: string };
}

export interface Lock<State = unknown> {
  lease: Lease;
  record: LockRecord<State>;
}

/** Proof of ownership. It is all of the lock that travels in a workflow's history. */
export interface LockRef {
  namespace: string;
  target: Target;
  id: string;
  epoch: number;
}

export function leaseName({ kind, name }: Lockable): string {
  const whole = `rollward-${kind.toLowerCase()}-${name}`;
  return whole.length <= 253 ? whole : `rollward-${kind.toLowerCase()}-${digest(name)}`;
}

export function leasesOf(record: LockRecord): string[] {
  return [record.targets[0], ...othersOf(record)].map(leaseName);
}

export function refOf({ lease, record }: Lock): LockRef {
  return { namespace: lease.metadata.namespace ?? '', target: record.targets[0], id: record.id, epoch: record.epoch };
}

export function describeOwner(owner: LockOwner): string {
  return owner.type === 'workflow' ? `workflow ${owner.workflowId}` : `rollward recover, run by ${owner.user}`;
}

function contentOf(lease: Lease): LockRecord | Pointer {
  const { name, namespace = '', annotations } = lease.metadata;
  let content: { version?: unknown } | null = null;
  try {
    content = JSON.parse(annotations?.[LOCK_ANNOTATION] ?? '') as { version?: unknown } | null;
  } catch {
    // Reported below, with the Lease's name.
  }
  if (content?.version === 1) return content as LockRecord | Pointer;
  throw problem(
    'Busy',
    `Lease ${name} in namespace ${namespace} is not a lock that this version of Rollward can read.`,
    'If a later version wrote it, use that version. Otherwise delete the Lease.',
  );
}

/** The lock that covers a target. A pointer that has outlived its lock covers nothing. */
export async function findLock(source: Source, target: Lockable): Promise<Lock | undefined> {
  const own = await source.get<Lease>('Lease', leaseName(target));
  if (!own) return undefined;
  const content = contentOf(own);
  if (!('primary' in content)) return { lease: own, record: content };
  const lease = await source.get<Lease>('Lease', leaseName(content.primary));
  const record = lease && contentOf(lease);
  return lease && record?.id === content.id && !('primary' in record) ? { lease, record } : undefined;
}

export async function listLocks(api: KubeApi, namespace: string): Promise<LockRecord[]> {
  const { items } = await api.list<Lease>({ kind: 'Lease', namespace, labelSelector: MANAGED_BY_ROLLWARD });
  return items.map(contentOf).filter((content) => 'owner' in content);
}

function fill(lease: Lease, content: LockRecord | Pointer, holderIdentity: string): Lease {
  const text = JSON.stringify(content);
  if (Buffer.byteLength(text) > LARGEST_RECORD_BYTES) {
    throw invalidInput(
      `What a rollback would have to restore exceeds the ${LARGEST_RECORD_BYTES / 1024} KiB that a lock can hold.`,
      "Make the workload's annotations smaller.",
    );
  }
  return { ...annotate(lease, { [LOCK_ANNOTATION]: text }), spec: { holderIdentity } };
}

/** Writes a Lease where there is none, or only a dead pointer. Gives `undefined` if someone else got there first. */
async function claim(
  api: KubeApi,
  namespace: string,
  target: Lockable,
  content: LockRecord | Pointer,
  holder: string,
): Promise<Lease | undefined> {
  const metadata = { name: leaseName(target), namespace, labels: LOCK_LABELS };
  const blank = { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', metadata, spec: { holderIdentity: holder } };
  const created = await unless([409], api.create(fill(blank, content, holder)));
  if (created) return created;
  const existing = await api.get<Lease>('Lease', namespace, metadata.name);
  if (!existing || (await findLock(liveSource(api, namespace), target))) return undefined;
  return unless([404, 409], api.replace(fill(existing, content, holder)));
}

/** Whether a record leaves room for the one that it replaces. */
export function hasRoomFor(record: LockRecord, replaced: LockRecord): boolean {
  return Buffer.byteLength(JSON.stringify({ ...record, replaced })) <= LARGEST_RECORD_BYTES;
}

export async function createLock(api: KubeApi, namespace: string, record: LockRecord): Promise<Lock | undefined> {
  const lease = await claim(api, namespace, record.targets[0], record, describeOwner(record.owner));
  return lease && { lease, record };
}

/** Compare-and-set: gives `undefined` if the lock has changed since it was read. */
export async function rewriteLock<State>(
  api: KubeApi,
  { lease }: Lock,
  record: LockRecord<State>,
): Promise<Lock<State> | undefined> {
  const written = await unless([404, 409], api.replace(fill(lease, record, describeOwner(record.owner))));
  return written && { lease: written, record };
}

/** Extends a lock to its other targets. Gives false if another lock has one of them. */
export async function claimOtherTargets(api: KubeApi, lock: Lock): Promise<boolean> {
  const { namespace, target: primary, id } = refOf(lock);
  for (const target of othersOf(lock.record)) {
    const { created: claimed, late } = await createOrTakeBack(
      api,
      (api) => claim(api, namespace, target, { version: 1, id, primary }, `the lock of ${formatTarget(primary)}`),
      async (api, created) => {
        const record = (await findLock(liveSource(api, namespace), primary))?.record;
        if (record?.id === id && !(created && record.ending)) return false;
        await deletePointer(api, namespace, target, id);
        return true;
      },
    );
    if (late) throw new LockLost('This rollout has ended.');
    if (!claimed && (await findLock(liveSource(api, namespace), target))?.record.id !== id) return false;
  }
  return true;
}

async function deletePointer(api: KubeApi, namespace: string, target: Lockable, id: string): Promise<void> {
  const lease = await api.get<Lease>('Lease', namespace, leaseName(target));
  if (lease && contentOf(lease).id === id) await api.delete(lease);
}

/** The record goes last, so that an interrupted deletion can still find the pointers. */
export async function deleteLock(api: KubeApi, lock: Lock): Promise<void> {
  const { namespace, id } = refOf(lock);
  for (const target of othersOf(lock.record)) await deletePointer(api, namespace, target, id);
  await api.delete(lock.lease);
}
