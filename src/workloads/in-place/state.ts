import type { KubeApi } from '../../kubernetes/api.js';
import type { Edit } from '../../manifests/edits.js';
import type { Finding } from '../../model/findings.js';
import type { ControllerRevision, InPlaceSet, UpdateStrategy } from '../../model/in-place.js';
import { annotate, type KubeObject, type Pod, type PodTemplate, withSpec } from '../../model/kubernetes.js';
import { formatTarget } from '../../model/target.js';
import type { IsNew, Lineup } from '../../planning/in-place/lineup.js';
import { FROZEN_PARTITION } from '../../planning/in-place/posture.js';
import type { Locked } from '../common.js';
import type { Limit, Session, Slip, TimedRequest } from '../driver.js';
import type { Versions } from '../twins.js';

/** A stored format: a StatefulSet's or a DaemonSet's part of the lock. */
export interface InPlaceState extends Locked, Versions {
  /** The version that a rollback returns to. */
  earlier?: { version: string; cause?: string };
  /** The workload's own `updateStrategy`. There are two, because a manifest may change it. */
  own: { finish?: UpdateStrategy; revert?: UpdateStrategy };
  /** What keeps the controller from replacing pods. Absent when none is replaced. A rollback always uses OnDelete. */
  hold?: 'partition' | 'OnDelete';
  /** This rollout, or one that it took over from, has set the partition. */
  lentPartition: boolean;
  /** The latest write was to lend the earlier template. Whether it is lent is on the workload. */
  lentTemplate?: boolean;
  /** While a StatefulSet waits: the indices of its new pods. */
  canaries?: number[];
  /** The size that was planned, for as long as a new workload has no status. */
  places: number;
  downNodes: string[];
  edits: Edit[];
  /** The size that a rollback shrank a StatefulSet from, if it borrowed `whenScaled` for that. */
  retainedFrom?: number;
  /** A rollback with a surge has begun. If it cannot finish, a strategy without one would stop pods that serve. */
  surgesBack?: boolean;
}

export type InPlaceSession = Session<InPlaceState>;

export interface Roster<S extends InPlaceSet> {
  set: S;
  pods: Pod[];
  isNew: IsNew;
}

/** What sets one in-place kind apart from the other. */
export interface InPlaceKind<S extends InPlaceSet = InPlaceSet> {
  kind: 'StatefulSet' | 'DaemonSet';
  perNode: boolean;
  immutableFields: string[];
  /** Throws if the kind cannot make this change. */
  checkChange(request: TimedRequest, live: S | undefined, changed: S): void;
  /** What stands against a change, short of making it impossible. */
  objections?(live: S, wanted: S, replacesPods: boolean): Finding[];
  /** A pod of this version, with what the controller adds. */
  podTemplate(set: S): { template: PodTemplate; ownClaims: string[] };
  /** For a kind whose places depend on the nodes. `places` is asked of a workload that does not exist yet. */
  readNodes?(api: KubeApi, wanted: S, pods: Pod[]): Promise<{ downNodes: string[]; places: number }>;
  lineUp(roster: Roster<S>, terms: { partition?: number; downNodes: string[] }): Lineup;
  findSlip(session: InPlaceSession, inventory: PodInventory, limit: Limit): Slip | undefined;
  /** For a kind that has a partition: whether it can pace these pods, and the one that moves none of them. */
  partition?: {
    suits(roster: Roster<S>): boolean;
    first(roster: Roster<S>): number;
    afterWait(inventory: PodInventory, state: InPlaceState): number | undefined;
  };
}

/** On a workload that has been lent its earlier template. It names the ControllerRevision with the one to return to. */
export const OWN_REVISION = 'rollward/own-revision';

export function ownRevisionOf({ metadata }: InPlaceSet): string | undefined {
  return metadata.annotations?.[OWN_REVISION];
}

export function unmarked<T extends KubeObject>(object: T): T {
  return annotate(object, { [OWN_REVISION]: undefined });
}

export const ON_DELETE: UpdateStrategy = { type: 'OnDelete' };

export function partitionedAt(partition: number): UpdateStrategy {
  return { type: 'RollingUpdate', rollingUpdate: { partition } };
}

export function withStrategy<S extends InPlaceSet>(set: S, updateStrategy: UpdateStrategy | undefined): S {
  return withSpec<InPlaceSet>(set, { updateStrategy }) as S;
}

/** The partition that paces the way to this version, unless someone has taken it away. */
export function partitionInUse({ spec }: InPlaceSet, state: InPlaceState): number | undefined {
  const partition = state.hold === 'partition' ? spec.updateStrategy?.rollingUpdate?.partition : undefined;
  return partition === FROZEN_PARTITION ? undefined : partition;
}

export function isHeld({ spec }: InPlaceSet, { lentPartition }: InPlaceState): boolean {
  return spec.updateStrategy?.type === 'OnDelete' || lentPartition;
}

/** Puts the workload's own strategy back, unless someone has set another since. */
export function giveBack<S extends InPlaceSet>(set: S, state: InPlaceState, which: 'finish' | 'revert'): S {
  return unmarked(isHeld(set, state) ? withStrategy(set, state.own[which]) : set);
}

/** The command that hands a held workload back to its controller, with no Rollward and no Temporal. */
export function releaseCommand(
  { kind, metadata }: Pick<InPlaceSet, 'kind' | 'metadata'>,
  own: UpdateStrategy | undefined,
): string {
  const patch = [{ op: 'replace', path: '/spec/updateStrategy', value: own ?? {} }];
  return `kubectl patch ${formatTarget({ kind, name: metadata.name })} -n ${metadata.namespace ?? ''} --type json -p '${JSON.stringify(patch)}'`;
}

export function wayOut(kind: string, { name, hold, own, lentTemplate }: InPlaceState, namespace: string): string[] {
  const subject = `${formatTarget({ kind, name })} -n ${namespace}`;
  return [
    // With the earlier template lent, the revision before the latest is the new version.
    ...(lentTemplate ? [`kubectl rollout undo ${subject}`, `kubectl annotate ${subject} ${OWN_REVISION}-`] : []),
    ...(hold ? [releaseCommand({ kind, metadata: { name, namespace } }, own.finish)] : []),
  ];
}

/** A workload with its pods and its revisions, oldest first, seen from one version. */
export interface PodInventory extends Roster<InPlaceSet> {
  revisions: ControllerRevision[];
  /** Absent until the controller has recorded the version. */
  revision?: ControllerRevision;
}
