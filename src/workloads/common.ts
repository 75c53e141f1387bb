import type { KubeApi } from '../kubernetes/api.js';
import { unless } from '../kubernetes/api-error.js';
import type { Permissions } from '../kubernetes/cluster-check.js';
import type { Source } from '../kubernetes/source.js';
import { Superseded, Undone } from '../lock/interruptions.js';
import { notedVersion } from '../lock/stamps.js';
import { templateDigest } from '../manifests/change.js';
import { sameValue } from '../model/digest.js';
import { invalidInput, type Problem } from '../model/findings.js';
import { valueAt } from '../model/json.js';
import type { Controller, KubeObject, Pod, Workload } from '../model/kubernetes.js';
import { formatTarget, type Target } from '../model/target.js';
import { nearMatch } from '../model/wording.js';
import { hasSeen, type Side } from '../planning/scaling/observation.js';
import type { Session } from './driver.js';
import { isStandIn, withoutStandIns } from '../manifests/stand-ins.js';
import type { Kind } from '../kubernetes/resources.js';

export const READ = ['get', 'list', 'watch'];

export const COMMON_PERMISSIONS: Permissions = {
  Pod: ['list', 'watch'],
  Lease: [...READ, 'create', 'update', 'delete'],
};

const digests = new WeakMap<Workload, string>();

/** The digest of a workload's template. Remembered, because a wait asks again at every change of a pod. */
export function versionOf(workload: Workload): string {
  const version = digests.get(workload) ?? templateDigest(workload.spec.template);
  digests.set(workload, version);
  return version;
}

export function hasVersion(workload: Workload, versions: (string | undefined)[]): boolean {
  return versions.includes(versionOf(workload)) || versions.includes(notedVersion(workload) ?? versionOf(workload));
}

/** A drain's stand-ins are left out: they are not meant to start. */
export async function sideOf(source: Source, controller: Controller): Promise<Side> {
  const pods = await source.ownedBy<Pod>('Pod', controller);
  return { controller: withoutStandIns(controller), pods: pods.filter((pod) => !isStandIn(pod)) };
}

/** Waits briefly for an object's controller to have seen it as it was written. */
export async function untilSeen(session: Session, written: Workload | undefined): Promise<void> {
  if (!written) return;
  await session.briefly(async (source) => {
    const seen = await source.get<Workload>(written.kind as Kind, written.metadata.name);
    return !seen || hasSeen({ ...seen, metadata: written.metadata });
  });
}

export function oldestFirst(a: KubeObject, b: KubeObject): number {
  const key = ({ metadata }: KubeObject): string => `${metadata.creationTimestamp ?? ''} ${metadata.name}`;
  return key(a) < key(b) ? -1 : 1;
}

export async function missingWorkload(
  api: KubeApi,
  namespace: string,
  target: Target,
  field = 'target',
): Promise<Problem> {
  const list = await unless([403], api.list({ kind: target.kind, namespace }));
  const names = list?.items.map(({ metadata }) => metadata.name) ?? [];
  const meant = nearMatch(target.name, names) ?? names.find((name) => name.startsWith(`${target.name}-`));
  return invalidInput(
    `${field}: there is no ${formatTarget(target)} in namespace ${namespace}.`,
    meant
      ? `Did you mean ${formatTarget({ ...target, name: meant })}?`
      : 'Check the name and the namespace (-n), or give a manifest to create it.',
  );
}

export function checkNotDeleted({ kind, metadata }: KubeObject): void {
  if (!metadata.deletionTimestamp) return;
  throw invalidInput(`${formatTarget({ kind, name: metadata.name })} is being deleted.`, 'Wait until it has gone.');
}

/** Managers whose writes only follow someone else's. */
const FOLLOWERS = ['rollward', 'kube-controller-manager'];

/** The field manager that last changed one of these fields. Watches drop this, but bad news is always read afresh. */
export function writerOf({ metadata }: KubeObject, ...paths: string[][]): string | undefined {
  const managedPaths = paths.map((path) => path.map((key) => `f:${key}`));
  const writers = (metadata.managedFields ?? [])
    // An autoscaler writes as the controller manager, but through the scale subresource.
    .filter(({ manager = '', subresource }) => !FOLLOWERS.includes(manager) || subresource === 'scale')
    .filter(({ fieldsV1 }) => managedPaths.some((path) => valueAt(fieldsV1, path)))
    .sort((a, b) => (a.time ?? '').localeCompare(b.time ?? ''));
  // Times are whole seconds. Of two in the same one, the writer with fewer fields is the one that made an edit.
  const latest = writers.filter(({ time }) => time === writers.at(-1)?.time);
  return latest.sort((a, b) => JSON.stringify(a.fieldsV1).length - JSON.stringify(b.fieldsV1).length)[0]?.manager;
}

export function templateWriter(workload: KubeObject): string {
  const manager = writerOf(workload, ['spec', 'template']);
  return manager ? `Field manager ${manager}` : 'Someone';
}

/** What a lock knows of a workload that keeps its name from one version to the next. */
export interface Locked {
  name: string;
  /** Absent when the rollout creates the workload. */
  uid?: string;
  earlier?: { version: string };
}

export function isTheOneLocked<T extends Workload>(workload: T | undefined, { uid }: Locked): workload is T {
  return workload !== undefined && (uid ?? workload.metadata.uid) === workload.metadata.uid;
}

/** Throws `Superseded` unless this is the workload that was locked, and it is not being deleted. */
export function expectLocked<T extends Workload>(kind: string, workload: T | undefined, state: Locked): T {
  if (isTheOneLocked(workload, state) && !workload.metadata.deletionTimestamp) return workload;
  throw new Superseded(`Someone deleted ${formatTarget({ kind, name: state.name })} during the rollout.`);
}

export function triedVersion({ wanted, earlier }: Locked & { wanted: string }): string | undefined {
  return wanted === earlier?.version ? undefined : wanted;
}

/** Throws `Superseded` unless this is the workload that was locked, and it has one of these versions. */
export function expectVersionOf<T extends Workload>(
  kind: string,
  found: T | undefined,
  state: Locked,
  versions: (string | undefined)[],
): T {
  const subject = formatTarget({ kind, name: state.name });
  const workload = expectLocked(kind, found, state);
  if (hasVersion(workload, versions)) return workload;
  if (versionOf(workload) === state.earlier?.version)
    throw new Undone(`${templateWriter(workload)} put the earlier template of ${subject} back.`);
  throw new Superseded(`${templateWriter(workload)} changed the template of ${subject} during the rollout.`);
}

/** Writes the lock only if its state changes. */
export async function amendState<State>(session: Session<State>, change: (state: State) => State): Promise<void> {
  if (sameValue(change(session.record.state), session.record.state)) return;
  session.record = await session.fence.amendOnCourse((lock) => ({ ...lock, state: change(lock.state) }));
}
